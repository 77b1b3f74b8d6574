//! The words of a command line that code puts together.

use super::origin::symbol_named;
use super::{FileId, Graph};
use crate::command_line::{self, COMPUTED};
use crate::python::{Expr, ExprId, Item};

/// How many constants deep a command is followed.
const MOST_CONSTANTS: u8 = 2;

impl Graph<'_> {
    /// The words of `["refund", value]` or `"refund 12"`, with [`COMPUTED`] for what is not known.
    pub fn command_words(&self, file: FileId, command: ExprId) -> Vec<String> {
        CommandLineReader { graph: self, file }.words(command, MOST_CONSTANTS)
    }

    /// The same, for a call that takes each word as an argument of its own.
    pub fn argument_words(
        &self,
        file: FileId,
        arguments: impl Iterator<Item = ExprId>,
    ) -> Vec<String> {
        let reader = CommandLineReader { graph: self, file };
        arguments.flat_map(|argument| reader.item(argument, MOST_CONSTANTS)).collect()
    }
}

struct CommandLineReader<'g, 'a> {
    graph: &'g Graph<'a>,
    file: FileId,
}

impl CommandLineReader<'_, '_> {
    /// A command, given as a list or as a line. `fuel` is how many constants may be followed.
    fn words(&self, command: ExprId, fuel: u8) -> Vec<String> {
        let facts = self.graph.facts(self.file);
        let is_list = |part| matches!(facts.expr(facts.through_constant(part)), Expr::Sequence(_));
        match facts.expr(command) {
            Expr::Sequence(items) => {
                facts.items(items).iter().flat_map(|item| self.item(item.value, fuel)).collect()
            }
            Expr::Join(parts)
                if facts.items(parts).iter().any(|part| {
                    is_list(part.value) || matches!(facts.expr(part.value), Expr::Join(_))
                }) =>
            {
                facts.items(parts).iter().flat_map(|part| self.words(part.value, fuel)).collect()
            }
            Expr::Call(callee, arguments) if facts.last_name(callee) == Some("split") => {
                match (facts.items(arguments).first(), facts.expr(callee)) {
                    (Some(line), _) if facts.is_named(callee, "shlex.split") => {
                        self.words(line.value, fuel)
                    }
                    (_, Expr::Attribute(line, _)) => self.words(line, fuel),
                    _ => vec![COMPUTED.to_owned()],
                }
            }
            _ => match self.constant(command, fuel) {
                Some((reader, value)) => reader.words(value, fuel - 1),
                None => command_line::split(&self.text(command, fuel)),
            },
        }
    }

    fn item(&self, item: ExprId, fuel: u8) -> Vec<String> {
        match self.graph.facts(self.file).expr(item) {
            Expr::Spread(list) => self.words(list, fuel),
            _ => vec![self.text(item, fuel)],
        }
    }

    fn text(&self, expr: ExprId, fuel: u8) -> String {
        let facts = self.graph.facts(self.file);
        let text = |part: &Item| self.text(part.value, fuel);
        let (callee, arguments) = facts.uncalled(expr);
        match (facts.expr(expr), facts.last_name(callee), arguments) {
            _ if facts.is_named(expr, "sys.executable") => "python".to_owned(),
            (Expr::Join(parts), ..) => facts.items(parts).iter().map(text).collect(),
            (Expr::Call(..), Some("which" | "str" | "fspath" | "quote"), [only]) => text(only),
            (Expr::Call(..), Some("joinpath" | "join"), [.., last]) => {
                format!("{COMPUTED}/{}", text(last))
            }
            _ => match (self.constant(expr, fuel), &self.graph.patterns(self.file, expr)[..]) {
                (Some((reader, value)), _) => reader.text(value, fuel - 1),
                (None, [only]) => only.literal().unwrap_or(COMPUTED).to_owned(),
                (None, _) => COMPUTED.to_owned(),
            },
        }
    }

    fn constant(&self, expr: ExprId, fuel: u8) -> Option<(Self, ExprId)> {
        let sym = symbol_named(self.graph, self.file, expr)?;
        (fuel > 0).then_some((Self { file: sym.file, ..*self }, self.graph.symbol(sym).value))
    }
}
