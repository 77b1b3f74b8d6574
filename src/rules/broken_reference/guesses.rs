//! Objects of unknown class that the code around them shows to be of a class which lost a member:
//! `member.is_regular()`, or `Member.objects.get(pk=1).is_regular()`.

use rustc_hash::FxHashMap;

use crate::evidence::Evidence;
use crate::packet::SymbolChange;
use crate::python::{Expr, ExprId, Facts};
use crate::semantic::builtins::{is_common, is_dunder};
use crate::semantic::{ClassId, FileId, Graph};

/// A shorter word ends too many names.
const LEAST_LETTERS: usize = 3;

/// By the name of a lost member: the one class that lost it, by its file and qualified name.
pub struct ClassGuesses<'a>(FxHashMap<&'a str, Option<(FileId, String)>>);

impl<'a> ClassGuesses<'a> {
    pub fn of(evidence: &Evidence<'a>) -> Self {
        let mut classes = FxHashMap::default();
        for diff in evidence.changed.symbols.iter().filter(|it| it.change <= SymbolChange::Renamed)
        {
            let Some((old, id)) = evidence.sources.old_facts(diff.file).zip(diff.before) else {
                continue;
            };
            let name = old.name(old.symbol(id).name);
            if let Some(class) = old.class_of(id).filter(|_| !is_common(name) && !is_dunder(name)) {
                let class = (diff.file, old.qualified_name(class));
                classes.entry(name).and_modify(|it| *it = None).or_insert(Some(class));
            }
        }
        Self(classes)
    }

    pub fn class_for(
        &self,
        graph: &Graph<'_>,
        facts: &Facts,
        object: ExprId,
        member: &str,
    ) -> Option<ClassId> {
        let (file, qualified) = self.0.get(member)?.as_ref()?;
        let class = graph.symbol_named(*file, qualified)?;
        let name = graph.name(class);
        let is_alike = is_named_after(facts, object, name) || comes_from(facts, object, name);
        graph.class_id(class).filter(|_| is_alike)
    }
}

/// `client` and `self.test_client` are named after `TestClient`.
fn is_named_after(facts: &Facts, object: ExprId, class: &str) -> bool {
    let name = match facts.expr(object) {
        Expr::Parameter(id) => {
            let parameter = &facts.parameters[id.index()];
            // Its annotation names something else.
            if parameter.annotation != ExprId::UNKNOWN {
                return false;
            }
            facts.name(parameter.name)
        }
        Expr::Attribute(_, name) => facts.name(name),
        _ => return false,
    };
    let word = name.replace('_', "");
    let Some(start) = class.len().checked_sub(word.len()) else { return false };
    let ending = class.get(start..).unwrap_or_default();
    word.len() >= LEAST_LETTERS
        && ending.starts_with(char::is_uppercase)
        && ending.eq_ignore_ascii_case(&word)
}

/// Whether the object is the result of calls that start from the class or are given it first.
fn comes_from(facts: &Facts, object: ExprId, class: &str) -> bool {
    let is_class = |expr| facts.last_name(expr) == Some(class);
    let (mut at, mut is_result) = (object, false);
    loop {
        at = match facts.expr(at) {
            _ if is_class(at) => return is_result,
            Expr::Call(_, items)
                if facts.items(items).first().is_some_and(|it| is_class(it.value)) =>
            {
                return true;
            }
            Expr::Call(inner, _) | Expr::Element(inner) | Expr::Index(inner, _) => {
                is_result = true;
                inner
            }
            Expr::Attribute(inner, _) if is_result => inner,
            _ => return false,
        };
    }
}
