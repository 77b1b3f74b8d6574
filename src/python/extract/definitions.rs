//! Functions and classes.

use super::nested::{self, bare_string};
use super::{Extractor, Returned, Spot};
use crate::python::digest::Digest;
use crate::python::facts::*;
use crate::python::syntax::{NodeKind, SyntaxNode};

impl Extractor {
    /// A `def` or a `class`, with any decorators.
    pub(super) fn definition(&mut self, whole: SyntaxNode<'_>, spot: Spot) {
        let node = whole
            .children()
            .last()
            .filter(|_| whole.is(NodeKind::DecoratedDefinition))
            .unwrap_or(whole);
        let (Some(name), Some(body)) =
            (node.child(NodeKind::Identifier), node.child(NodeKind::Block))
        else {
            return node.children().for_each(|child| self.statement(child, spot));
        };
        if !self.scopes.is_empty() {
            return self.local_definition(whole, node, name, body, spot);
        }
        let is_class = node.is(NodeKind::ClassDefinition);
        let kind = if is_class { SymbolKind::Class } else { SymbolKind::Function };
        let name_id = self.out.identifier(name.text());
        let before = self.out.member(spot.namespace, name_id);
        let continues = before.is_some_and(|before| {
            let facts = &self.out.facts;
            !facts.symbol(before).traits.contains(Traits::REBOUND)
                && (facts.has_decorator(before, "overload") || facts.is_property(before))
        });
        let (symbol, _) = self.declare(name, kind, whole, spot);
        if continues {
            self.out.symbol(symbol).traits.remove(Traits::REBOUND);
        }
        let spot = spot.owned_by(symbol);
        let decorators = self.decorators(whole, spot);
        let accessor =
            decorators.iter().find_map(|decorator| match self.out.facts.expr(*decorator) {
                Expr::Attribute(_, name) if continues => Some(self.out.facts.name(name)),
                _ => None,
            });
        let is_accessor = matches!(accessor, Some("setter" | "deleter"));
        if accessor == Some("setter") {
            self.out.symbol(symbol).traits |= Traits::SETTABLE;
        }
        if !is_accessor {
            self.out.symbol(symbol).decorators = self.out.values(&decorators);
        }
        let earlier = self.out.facts.symbol(symbol).digests;
        self.digest_header(symbol, whole, node);
        if is_class {
            let bases = self.bases(node, Role::Base, spot);
            self.out.symbol(symbol).bases = self.out.items(&bases);
            self.static_body(body, Spot { namespace: symbol, branch: 0, ..spot });
        } else {
            self.function(symbol, node, body, is_accessor, spot);
        }
        // An overload is only for type checkers.
        if !is_accessor && self.out.facts.has_decorator(symbol, "overload") {
            let digests = &mut self.out.symbol(symbol).digests;
            let annotations = Digest(digests.annotations).number(digests.signature).0;
            *digests = Digests { annotations, docstring: digests.docstring, ..earlier };
        }
    }

    /// The body of a module or of a class in it.
    pub(super) fn static_body(&mut self, body: SyntaxNode<'_>, spot: Spot) {
        if let Some(docstring) = docstring(body) {
            let digest = &mut self.out.symbol(spot.namespace).digests.docstring;
            *digest = digest_words(Digest(*digest), docstring).0;
        }
        body.children().for_each(|statement| self.statement(statement, spot));
    }

    pub(super) fn parameters(
        &mut self,
        list: Option<SyntaxNode<'_>>,
        spot: Spot,
    ) -> Vec<Parameter> {
        let mut parameters: Vec<Parameter> = Vec::new();
        let mut plain = ParameterKind::Ordinary;
        for node in list.iter().flat_map(|list| list.children()) {
            let head = node.first().filter(|_| node.is(NodeKind::TypedParameter)).unwrap_or(node);
            let kind = match head.kind() {
                NodeKind::ListSplat => ParameterKind::Positionals,
                NodeKind::DictionarySplat => ParameterKind::Keywords,
                _ => plain,
            };
            match head.kind() {
                NodeKind::KeywordSeparator | NodeKind::ListSplat => {
                    plain = ParameterKind::KeywordOnly
                }
                NodeKind::PositionalSeparator => {
                    parameters
                        .iter_mut()
                        .for_each(|before| before.kind = ParameterKind::PositionalOnly);
                }
                _ => {}
            }
            let Some(name) = head.walk().find(|name| name.is(NodeKind::Identifier)) else {
                continue;
            };
            let default = node.children().last().filter(|_| node.is(NodeKind::DefaultParameter));
            parameters.push(Parameter {
                function: spot.owner,
                name: self.out.identifier(name.text()),
                kind,
                annotation: self
                    .optional(node.child(NodeKind::Type), spot.as_role(Role::Annotation)),
                default: default.map(|value| {
                    (self.expression(value, spot.as_role(Role::Value)), Digest::of(value))
                }),
            });
        }
        parameters
    }

    pub(super) fn give_result(&mut self, new: Returned) {
        self.result = Some(match self.result {
            Some(old) if old.yields == new.yields => {
                Returned { value: self.out.either(old.value, new.value), ..old }
            }
            Some(old) if old.yields => old,
            _ => new,
        });
    }

    fn function(
        &mut self,
        id: SymbolId,
        node: SyntaxNode<'_>,
        body: SyntaxNode<'_>,
        is_accessor: bool,
        spot: Spot,
    ) {
        let parameters = self.parameters(node.child(NodeKind::Parameters), spot);
        let annotation = self.optional(node.child(NodeKind::Type), spot.as_role(Role::Annotation));
        let class = self.out.facts.class_of(id);
        let inside = Spot {
            owner: id,
            method_of: class,
            setting: Setting::DEFERRED | spot.setting & Setting::TYPE_ONLY,
            ..Spot::default()
        };
        let span =
            Span { start: self.out.facts.parameters.len() as u32, len: parameters.len() as u32 };
        self.enter_function(body);
        for (parameter, index) in parameters.iter().zip(span.start..) {
            let is_first = index == span.start && parameter.kind != ParameterKind::Positionals;
            let receiver = class.filter(|_| is_first).and_then(|class| self.receiver(id, class));
            let value = self.out.expr(receiver.unwrap_or(Expr::Parameter(ParameterId(index))));
            self.bind_parameter(parameter.name, value);
        }
        let mut digests = self.out.facts.symbol(id).digests;
        for parameter in &parameters {
            let digest = Digest(digests.signature).text(self.out.facts.name(parameter.name));
            let default = parameter.default.map_or(0, |(_, digest)| digest);
            digests.signature = digest.number(parameter.kind as u64).number(default).0;
        }
        self.out.facts.parameters.extend(parameters);
        let result = self.function_body(body, inside);

        let has_inner = body.text().contains("def ");
        let unread = if has_inner { nested::unread_docstrings(body) } else { Vec::new() };
        let symbol = self.out.symbol(id);
        symbol.digests = digest_function(digests, node, body, &unread);
        if has_inner && !symbol.traits.contains(Traits::REBOUND) {
            symbol.traits |= nested::wrapping(body);
        }
        if !is_accessor {
            (symbol.parameters, symbol.annotation) = (span, annotation);
            symbol.result = result.map_or(ExprId::UNKNOWN, |result| result.value);
            symbol.traits.set(Traits::GENERATOR, result.is_some_and(|result| result.yields));
            symbol.traits.set(Traits::ASYNC, node.token() == "async");
        }
    }

    /// Reads the body of a function whose scope has been entered, and leaves the scope.
    fn function_body(&mut self, body: SyntaxNode<'_>, spot: Spot) -> Option<Returned> {
        let outer = self.result.take();
        self.statement(body, spot);
        self.scopes.leave();
        std::mem::replace(&mut self.result, outer)
    }

    /// What the first parameter of a method holds.
    fn receiver(&self, method: SymbolId, class: SymbolId) -> Option<Expr> {
        let facts = &self.out.facts;
        let implicit = ["__new__", "__init_subclass__", "__class_getitem__"];
        if facts.has_decorator(method, "staticmethod") {
            None
        } else if facts.decorators(method).any(|(name, _)| name.starts_with("class"))
            || implicit.contains(&facts.name(facts.symbol(method).name))
        {
            Some(Expr::ReceiverClass(class))
        } else {
            Some(Expr::Receiver(class))
        }
    }

    /// A definition inside a function is no symbol: all that it uses, the function uses.
    fn local_definition(
        &mut self,
        whole: SyntaxNode<'_>,
        node: SyntaxNode<'_>,
        name: SyntaxNode<'_>,
        body: SyntaxNode<'_>,
        spot: Spot,
    ) {
        self.decorators(whole, spot);
        if node.is(NodeKind::ClassDefinition) {
            let bases = self.bases(node, Role::Value, spot);
            self.scopes.enter_class();
            self.statement(body, Spot { method_of: None, ..spot });
            for (name, value) in self.scopes.leave() {
                let base = bases.last().map_or(ExprId::UNKNOWN, |base| base.value);
                let target = self.out.expr(Expr::Attribute(base, name));
                self.out.facts.stores.push(Store { owner: spot.owner, target, value });
            }
        } else {
            let parameters = self.parameters(node.child(NodeKind::Parameters), spot);
            self.optional(node.child(NodeKind::Type), spot.as_role(Role::Annotation));
            self.enter_function(body);
            for parameter in parameters {
                self.bind_parameter(parameter.name, ExprId::UNKNOWN);
            }
            self.function_body(body, spot.with(Setting::DEFERRED | Setting::CONDITIONAL));
        }
        let name = self.out.identifier(name.text());
        self.bind_local(name, ExprId::UNKNOWN, spot);
    }

    fn decorators(&mut self, whole: SyntaxNode<'_>, spot: Spot) -> Vec<ExprId> {
        let decorators = whole.children().filter(|child| child.is(NodeKind::Decorator));
        decorators
            .map(|decorator| self.optional(decorator.first(), spot.as_role(Role::Decorator)))
            .collect()
    }

    fn bases(&mut self, class: SyntaxNode<'_>, role: Role, spot: Spot) -> Vec<Item> {
        let Some(list) = class.child(NodeKind::ArgumentList) else { return Vec::new() };
        let positional =
            list.children().take_while(|base| !base.is(NodeKind::KeywordArgument)).count();
        self.arguments(list, |position| {
            spot.as_role(if position < positional { role } else { Role::Value })
        })
    }

    fn digest_header(&mut self, symbol: SymbolId, whole: SyntaxNode<'_>, node: SyntaxNode<'_>) {
        let digests = &mut self.out.symbol(symbol).digests;
        let decorators = whole.children().filter(|child| child.is(NodeKind::Decorator));
        let bases = node.child(NodeKind::ArgumentList).into_iter().flat_map(SyntaxNode::children);
        let header = Digest(digests.signature).text(node.token());
        digests.signature = decorators.chain(bases).fold(header, Digest::code).0;
        if let Some(type_parameters) = node.child(NodeKind::TypeParameter) {
            digests.annotations = Digest(digests.annotations).code(type_parameters).0;
        }
    }
}

fn digest_function(
    digests: Digests,
    function: SyntaxNode<'_>,
    body: SyntaxNode<'_>,
    inner_docstrings: &[SyntaxNode<'_>],
) -> Digests {
    let parameters =
        function.child(NodeKind::Parameters).into_iter().flat_map(SyntaxNode::children);
    let typed = parameters.chain([function]).enumerate();
    let mut annotations = typed
        .filter_map(|(position, node)| Some((position, node.child(NodeKind::Type)?)))
        .fold(Digest(digests.annotations), |digest, (position, node)| {
            digest.number(position as u64).code(node)
        });
    let docstring = docstring(body);
    let code = body
        .children()
        .skip(docstring.iter().len())
        .filter(|line| !line.is(NodeKind::PassStatement));
    Digests {
        signature: digests.signature,
        body: code
            .fold(Digest(digests.body), |digest, line| {
                digest.body(line, &mut annotations, inner_docstrings)
            })
            .0,
        annotations: annotations.0,
        docstring: (docstring
            .into_iter()
            .chain(inner_docstrings.iter().filter_map(|it| it.first())))
        .fold(Digest(digests.docstring), digest_words)
        .0,
    }
}

/// A formatter may indent a docstring differently.
fn digest_words(digest: Digest, docstring: SyntaxNode<'_>) -> Digest {
    let content = docstring.children().filter(|part| part.is(NodeKind::StringContent));
    content.flat_map(|part| part.text().split_ascii_whitespace()).fold(digest, Digest::text)
}

fn docstring(body: SyntaxNode<'_>) -> Option<SyntaxNode<'_>> {
    body.first().and_then(bare_string)
}
