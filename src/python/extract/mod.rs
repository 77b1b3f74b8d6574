//! One pass over the syntax tree that writes the facts.

mod assignments;
mod builder;
mod definitions;
mod expressions;
mod imports;
mod nested;
mod scopes;
mod statements;
mod strings;

use builder::Builder;
use scopes::LocalScopes;

use super::MOST_TOKENS;
use super::facts::*;
use super::lex::statements_within;
use super::syntax::{NodeKind, SyntaxNode, SyntaxTree};
use crate::text::Lines;

pub fn extract(text: &str) -> Facts {
    let parsed = statements_within(text, MOST_TOKENS);
    let tree = SyntaxTree::parse(parsed);
    let mut extractor = Extractor {
        out: Builder::new(),
        scopes: LocalScopes::default(),
        result: None,
        defers_annotations: false,
    };
    extractor.static_body(tree.root(), Spot::default());
    let problem = if parsed.len() < text.len() {
        let reason = "passes a million tokens here, and from here on only its imports were read";
        Some((Lines::of(parsed).at(parsed.len()), reason))
    } else {
        tree.error_line().map(|line| (line, "has a syntax error"))
    };
    let problem = problem.map(|(line, reason)| {
        extractor.recover_imports(text);
        Problem { line, reason: reason.to_owned() }
    });
    let mut facts = extractor.out.finish();
    facts.symbols[0].lines.1 = tree.root().last_line().max(1);
    Facts { problem, ..facts }
}

struct Extractor {
    out: Builder,
    /// Empty in the body of a module or of a class in it.
    scopes: LocalScopes,
    /// What the function that is being read has returned or yielded so far.
    result: Option<Returned>,
    defers_annotations: bool,
}

#[derive(Clone, Copy)]
struct Returned {
    value: ExprId,
    yields: bool,
}

/// Where in the file a node is.
#[derive(Clone, Copy, Default)]
struct Spot {
    /// The symbol that uses found here belong to.
    owner: SymbolId,
    /// The module or class that names are bound in, outside functions.
    namespace: SymbolId,
    /// The class that the enclosing method belongs to, if it is a symbol.
    method_of: Option<SymbolId>,
    /// A digest of the branches taken to get here, outside functions.
    branch: u64,
    role: Role,
    setting: Setting,
    /// The code here may run again, after the code below it.
    repeats: bool,
    /// Strings here are labels, such as a logger's name, and refer to nothing.
    labels: bool,
}

impl Spot {
    fn with(self, setting: Setting) -> Self {
        Self { setting: self.setting | setting, ..self }
    }

    fn as_role(self, role: Role) -> Self {
        Self { role, ..self }
    }

    fn owned_by(self, owner: SymbolId) -> Self {
        Self { owner, ..self }
    }
}

/// Deeper code is read flat, so that no nesting can overflow the stack.
const MAX_DEPTH: u32 = 120;

impl Extractor {
    fn record(&mut self, expr: ExprId, line: u32, spot: Spot) {
        let Spot { owner, role, mut setting, .. } = spot;
        if role == Role::Annotation && self.defers_annotations {
            setting |= Setting::DEFERRED;
        }
        self.out.facts.uses.push(Use { owner, expr, line, role, setting });
    }

    /// Takes every name below `node` to be both a variable and an attribute, which loses
    /// precision and no link.
    fn read_flat(&mut self, node: SyntaxNode<'_>, spot: Spot) {
        let spot = spot.with(Setting::CONDITIONAL | Setting::GUARDED).as_role(Role::Value);
        let mut walk = node.walk();
        while let Some(node) = walk.next() {
            match node.kind() {
                NodeKind::ImportStatement | NodeKind::ImportFromStatement => {
                    self.import_statement(node, spot);
                    walk.skip_below(node);
                }
                NodeKind::Identifier => {
                    self.identifier(node, spot);
                    let name = self.out.identifier(node.text());
                    let attribute = self.out.expr(Expr::Attribute(ExprId::UNKNOWN, name));
                    self.record(attribute, node.line(), spot);
                }
                NodeKind::StringContent => {
                    self.string_literal(node.text(), node.line(), spot);
                }
                _ => {}
            }
        }
    }
}
