//! What a function does with the functions that are defined inside it.

use crate::python::facts::Traits;
use crate::python::syntax::{NodeKind, SyntaxNode};

/// Calls that neither keep a function nor run it.
const HARMLESS: [&str; 7] = [
    "wraps",
    "update_wrapper",
    "iscoroutinefunction",
    "signature",
    "cast",
    "callable",
    "isinstance",
];

/// Whether a decorator with this body, or one that it makes, only returns a wrapper.
///
/// ```python
/// def retried(function):
///     @wraps(function)
///     def wrapper(*args): return function(*args)
///     return wrapper
/// ```
pub fn wrapping(body: SyntaxNode<'_>) -> Traits {
    let Some(inner) = inert_definitions(body) else { return Traits::empty() };
    let is_inner = |name: &str| inner.iter().any(|it| name_of(*it) == Some(name));
    let makes_wrapper =
        inner.iter().all(|it| it.child(NodeKind::Block).and_then(inert_definitions).is_some())
            && (own_nodes(body).filter(|it| it.is(NodeKind::ReturnStatement)))
                .all(|it| it.first().is_some_and(|value| is_inner(value.text())));
    Traits::WRAPS | if makes_wrapper { Traits::MAKES_WRAPPER } else { Traits::empty() }
}

/// The functions that `body` defines, if running it has no other effect.
fn inert_definitions(body: SyntaxNode<'_>) -> Option<Vec<SyntaxNode<'_>>> {
    let mut functions = Vec::new();
    for node in own_nodes(body) {
        let is_inert = match node.kind() {
            NodeKind::Call => is_harmless(node),
            NodeKind::Decorator => node.first().is_some_and(is_harmless),
            NodeKind::Assignment => node.first().is_some_and(|it| it.is(NodeKind::Identifier)),
            NodeKind::AugmentedAssignment
            | NodeKind::GlobalStatement
            | NodeKind::NonlocalStatement
            | NodeKind::ClassDefinition
            | NodeKind::Lambda => false,
            _ => true,
        };
        is_inert.then_some(())?;
        functions.extend(node.is(NodeKind::FunctionDefinition).then_some(node));
    }
    Some(functions)
}

/// The docstrings of inner functions that are only called or returned. Whatever is handed a
/// function may read its docstring, which then counts as code.
pub fn unread_docstrings(body: SyntaxNode<'_>) -> Vec<SyntaxNode<'_>> {
    let mut docstrings = Vec::new();
    let mut walk = body.walk();
    while let Some(node) = walk.next() {
        let is_handed_over =
            |it: SyntaxNode<'_>| it.is(NodeKind::Decorator) && !it.first().is_some_and(is_harmless);
        if node.is(NodeKind::ClassDefinition) || node.children().any(is_handed_over) {
            walk.skip_below(node);
        } else if node.is(NodeKind::FunctionDefinition)
            && let Some(first) = node.child(NodeKind::Block).and_then(SyntaxNode::first)
            && bare_string(first).is_some()
            && name_of(node).is_some_and(|name| is_only_called_or_returned(body, name))
        {
            docstrings.push(first);
        }
    }
    docstrings
}

fn is_only_called_or_returned(body: SyntaxNode<'_>, name: &str) -> bool {
    let is_it = |node: &SyntaxNode<'_>| node.is(NodeKind::Identifier) && node.text() == name;
    let harmless = body.walk().filter_map(|node| match node.kind() {
        NodeKind::Call | NodeKind::ReturnStatement => node.first(),
        NodeKind::FunctionDefinition => node.child(NodeKind::Identifier),
        _ => None,
    });
    harmless.filter(is_it).count() == body.walk().filter(is_it).count()
}

/// The nodes below `body`, without what is inside the functions that it defines.
fn own_nodes(body: SyntaxNode<'_>) -> impl Iterator<Item = SyntaxNode<'_>> {
    let mut walk = body.walk();
    std::iter::from_fn(move || {
        let node = walk.next()?;
        if node.is(NodeKind::FunctionDefinition) {
            walk.skip_below(node);
        }
        Some(node)
    })
}

fn is_harmless(call: SyntaxNode<'_>) -> bool {
    let callee = call.first().filter(|_| call.is(NodeKind::Call));
    callee.and_then(|it| it.text().rsplit('.').next()).is_some_and(|it| HARMLESS.contains(&it))
}

fn name_of(function: SyntaxNode<'_>) -> Option<&str> {
    Some(function.child(NodeKind::Identifier)?.text())
}

/// The string that `statement` consists of, if it runs no code.
pub fn bare_string(statement: SyntaxNode<'_>) -> Option<SyntaxNode<'_>> {
    let string = statement.first().filter(|_| statement.is(NodeKind::ExpressionStatement))?;
    let is_plain = string.is(NodeKind::String) && string.child(NodeKind::Interpolation).is_none();
    (is_plain && statement.children().count() == 1).then_some(string)
}
