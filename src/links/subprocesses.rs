//! Subprocesses that run one of the project's modules, scripts or console scripts.

use super::{BlindSpot, Link, Links};
use crate::frameworks::expressions::positional;
use crate::graph::{FileId, Graph, Named, Target};
use crate::packet::{GapKind, Relation};
use crate::python::{self, Expr, ExprId};

const STARTERS: [&str; 11] = [
    "subprocess.run",
    "subprocess.call",
    "subprocess.check_call",
    "subprocess.check_output",
    "subprocess.Popen",
    "subprocess.getoutput",
    "subprocess.getstatusoutput",
    "os.system",
    "os.popen",
    "asyncio.create_subprocess_shell",
    "asyncio.create_subprocess_exec",
];

/// Stands for a word, or part of one, that is computed.
const COMPUTED: &str = "\u{fffc}";

/// How many constants deep a command is followed.
const MOST_CONSTANTS: u8 = 2;

enum Runs {
    Code(Vec<Named>),
    /// An interpreter, with something computed to run.
    Anything,
}

pub fn find(graph: &Graph<'_>, file: FileId, out: &mut Links) {
    let facts = graph.facts(file);
    for (site, callee, arguments) in facts.calls_to(&STARTERS) {
        let Some(starter) = STARTERS.iter().find(|it| facts.is_named(callee, it)) else { continue };
        let reader = CommandLineReader { graph, file };
        let commands: Vec<Vec<String>> = if starter.ends_with("_exec") {
            let items = positional(facts, arguments);
            vec![items.flat_map(|item| reader.item(item, MOST_CONSTANTS)).collect()]
        } else {
            let command = facts.argument(arguments, 0, "args").unwrap_or_default();
            let commands = facts.alternatives(command).into_iter();
            commands.map(|command| reader.words(command, MOST_CONSTANTS)).collect()
        };
        let elsewhere =
            facts.keyword(arguments, "cwd").or(facts.keyword(arguments, "env")).is_some();
        for words in commands
            .iter()
            .flat_map(|words| words.split(|word| matches!(&**word, "&&" | "|" | ";")))
        {
            match reader.runs(words) {
                Runs::Code(modules) => out.links.extend(modules.into_iter().map(|to| Link {
                    uncertain: elsewhere || words[0].contains(COMPUTED),
                    ..Link::at_use(graph, file, site, Relation::Subprocess, to)
                })),
                Runs::Anything => {
                    let reason = "starts an interpreter on computed code";
                    let spot = BlindSpot::new(GapKind::ComputedCommand, file, site, reason);
                    out.blind_spots.push(spot);
                }
            }
        }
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
                None => {
                    let line = self.text(command, fuel);
                    shlex::split(&line)
                        .unwrap_or_else(|| line.split_whitespace().map(str::to_owned).collect())
                }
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
        let text = |part: &python::Item| self.text(part.value, fuel);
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
                (None, [only]) => only.exact().unwrap_or(COMPUTED).to_owned(),
                (None, _) => COMPUTED.to_owned(),
            },
        }
    }

    fn constant(&self, expr: ExprId, fuel: u8) -> Option<(Self, ExprId)> {
        let Target::Symbol(sym) = self.graph.resolve(self.file, expr) else { return None };
        (fuel > 0).then_some((Self { file: sym.file, ..*self }, self.graph.symbol(sym).value))
    }

    fn runs(&self, mut words: &[String]) -> Runs {
        loop {
            let Some((first, rest)) = words.split_first() else { return Runs::Code(Vec::new()) };
            let program = first.rsplit('/').next().unwrap_or_default();
            let is_run = rest.first().is_some_and(|word| word == "run");
            words = match program {
                "uv" | "poetry" | "pdm" | "hatch" | "pipenv" if is_run => &rest[1..],
                "coverage" if is_run => return self.interpreter(&rest[1..]),
                _ if program == "env" || first.starts_with('-') || first.contains('=') => rest,
                _ if program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.')
                    == "python" =>
                {
                    return self.interpreter(rest);
                }
                // Whatever the program is, `-m shop` is an interpreter's way to name the project.
                COMPUTED
                    if rest.first().is_some_and(|word| word == "-m")
                        && rest.get(1).is_some_and(|word| !word.contains(COMPUTED)) =>
                {
                    return self.interpreter(rest);
                }
                _ => return Runs::Code(self.console_script(program)),
            };
        }
    }

    fn interpreter(&self, arguments: &[String]) -> Runs {
        let graph = self.graph;
        let mut words = arguments.iter().map(String::as_str);
        while let Some(word) = words.next() {
            let (option, subject) = match word {
                "-X" | "-W" => (word, words.next().unwrap_or_default()),
                // Flags may be run together, and so may the subject: `-Im shop`, `-mshop`.
                _ if word.starts_with('-') => {
                    let rest = word[1..].trim_start_matches(|flag| "bBdEiIOPqsSuvx".contains(flag));
                    match rest.split_at_checked(1) {
                        Some((option @ ("m" | "c"), "")) => {
                            (option, words.next().unwrap_or(COMPUTED))
                        }
                        Some((option @ ("m" | "c"), subject)) => (option, subject),
                        _ => continue,
                    }
                }
                _ => (
                    "script",
                    word.rsplit(COMPUTED)
                        .next()
                        .filter(|tail| tail.ends_with(".py"))
                        .unwrap_or(word),
                ),
            };
            return match option {
                "-X" | "-W" => continue,
                _ if subject.contains(COMPUTED) => Runs::Anything,
                "m" => {
                    let module = |name: &str| {
                        graph.named(self.file, name).filter(|named| named.hops.is_empty())
                    };
                    let main = module(&format!("{subject}.__main__"));
                    Runs::Code(Vec::from_iter(main.or_else(|| module(subject))))
                }
                "c" => {
                    let code = python::facts(subject.as_bytes());
                    let names = code.imports.iter().map(|import| match import.binds {
                        python::Binds::Member(_) => code.imported_name(import),
                        _ => code.name(import.module).to_owned(),
                    });
                    Runs::Code(names.filter_map(|name| graph.named(self.file, &name)).collect())
                }
                _ => Runs::Code(self.script(subject)),
            };
        }
        Runs::Anything
    }

    /// The one file that a path, or the end of one, can mean.
    fn script(&self, path: &str) -> Vec<Named> {
        let (graph, path) = (self.graph, path.trim_start_matches(['.', '/']));
        let tail = format!("/{path}");
        let mut ending_so = graph.file_ids().filter(|file| graph.path(*file).ends_with(&tail));
        let file =
            graph.file_at(path).or_else(|| ending_so.next().filter(|_| ending_so.next().is_none()));
        file.map(|file| graph.named_in(file, std::iter::empty())).into_iter().collect()
    }

    fn console_script(&self, program: &str) -> Vec<Named> {
        let entries = self.graph.project.entry_points.iter();
        let scripts =
            entries.filter(|entry| entry.name == program && entry.group.ends_with("_scripts"));
        scripts.filter_map(|entry| self.graph.entry_target(entry)).collect()
    }
}
