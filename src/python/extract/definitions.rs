//! Functions and classes.

use super::{Extractor, Place, Returned};
use crate::python::digest::Digest;
use crate::python::facts::*;
use crate::python::syntax::{Kind, Node};

impl Extractor {
    /// A `def` or a `class`, with any decorators.
    pub(super) fn definition(&mut self, whole: Node<'_>, place: Place) {
        let node = whole
            .children()
            .last()
            .filter(|_| whole.is(Kind::DecoratedDefinition))
            .unwrap_or(whole);
        let (Some(name), Some(body)) = (node.child(Kind::Identifier), node.child(Kind::Block))
        else {
            return node.children().for_each(|child| self.statement(child, place));
        };
        if !self.scopes.is_empty() {
            return self.local_definition(whole, node, name, body, place);
        }
        let is_class = node.is(Kind::ClassDefinition);
        let kind = if is_class { SymbolKind::Class } else { SymbolKind::Function };
        let name_id = self.out.identifier(name.text());
        let before = self.out.member(place.namespace, name_id);
        let continues = before.is_some_and(|before| {
            let facts = &self.out.facts;
            !facts.symbol(before).traits.contains(Traits::REBOUND)
                && (facts.has_decorator(before, "overload") || facts.is_property(before))
        });
        let (symbol, _) = self.declare(name, kind, whole, place);
        if continues {
            self.out.symbol(symbol).traits.remove(Traits::REBOUND);
        }
        let place = place.owned_by(symbol);
        let decorators = self.decorators(whole, place);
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
        self.digest_header(symbol, whole, node);
        if is_class {
            let bases = self.bases(node, Role::Base, place);
            self.out.symbol(symbol).bases = self.out.items(&bases);
            self.static_body(body, Place { namespace: symbol, branch: 0, ..place });
        } else {
            self.function(symbol, node, body, is_accessor, place);
        }
    }

    /// The body of a module or of a class in it.
    pub(super) fn static_body(&mut self, body: Node<'_>, place: Place) {
        if let Some(docstring) = docstring(body) {
            let digest = &mut self.out.symbol(place.namespace).digests.docstring;
            *digest = digest_words(Digest(*digest), docstring).0;
        }
        body.children().for_each(|statement| self.statement(statement, place));
    }

    pub(super) fn parameters(&mut self, list: Option<Node<'_>>, place: Place) -> Vec<Parameter> {
        let mut parameters: Vec<Parameter> = Vec::new();
        let mut plain = ParameterKind::Ordinary;
        for node in list.iter().flat_map(|list| list.children()) {
            let head = node.first().filter(|_| node.is(Kind::TypedParameter)).unwrap_or(node);
            let kind = match head.kind() {
                Kind::ListSplat => ParameterKind::Positionals,
                Kind::DictionarySplat => ParameterKind::Keywords,
                _ => plain,
            };
            match head.kind() {
                Kind::KeywordSeparator | Kind::ListSplat => plain = ParameterKind::KeywordOnly,
                Kind::PositionalSeparator => {
                    parameters
                        .iter_mut()
                        .for_each(|before| before.kind = ParameterKind::PositionalOnly);
                }
                _ => {}
            }
            let Some(name) = head.walk().find(|name| name.is(Kind::Identifier)) else { continue };
            let default = node.children().last().filter(|_| node.is(Kind::DefaultParameter));
            parameters.push(Parameter {
                function: place.owner,
                name: self.out.identifier(name.text()),
                kind,
                annotation: self.optional(node.child(Kind::Type), place.as_role(Role::Annotation)),
                default: default.map(|value| {
                    (self.expression(value, place.as_role(Role::Value)), Digest::of(value))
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
        node: Node<'_>,
        body: Node<'_>,
        is_accessor: bool,
        place: Place,
    ) {
        let parameters = self.parameters(node.child(Kind::Parameters), place);
        let annotation = self.optional(node.child(Kind::Type), place.as_role(Role::Annotation));
        let class = self.out.facts.class_of(id);
        let inside = Place {
            owner: id,
            method_of: class,
            setting: Setting::DEFERRED | place.setting & Setting::TYPE_ONLY,
            ..Place::default()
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

        let symbol = self.out.symbol(id);
        symbol.digests = digest_function(digests, node, body);
        if !is_accessor {
            (symbol.parameters, symbol.annotation) = (span, annotation);
            symbol.result = result.map_or(ExprId::UNKNOWN, |result| result.value);
            symbol.traits.set(Traits::GENERATOR, result.is_some_and(|result| result.yields));
            symbol.traits.set(Traits::ASYNC, node.token() == "async");
        }
    }

    /// Reads the body of a function whose scope has been entered, and leaves the scope.
    fn function_body(&mut self, body: Node<'_>, place: Place) -> Option<Returned> {
        let outer = self.result.take();
        self.statement(body, place);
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
        whole: Node<'_>,
        node: Node<'_>,
        name: Node<'_>,
        body: Node<'_>,
        place: Place,
    ) {
        self.decorators(whole, place);
        if node.is(Kind::ClassDefinition) {
            let bases = self.bases(node, Role::Value, place);
            self.scopes.enter_class();
            self.statement(body, Place { method_of: None, ..place });
            for (name, value) in self.scopes.leave() {
                let base = bases.last().map_or(ExprId::UNKNOWN, |base| base.value);
                let target = self.out.expr(Expr::Attribute(base, name));
                self.out.facts.stores.push(Store { owner: place.owner, target, value });
            }
        } else {
            let parameters = self.parameters(node.child(Kind::Parameters), place);
            self.optional(node.child(Kind::Type), place.as_role(Role::Annotation));
            self.enter_function(body);
            for parameter in parameters {
                self.bind_parameter(parameter.name, ExprId::UNKNOWN);
            }
            self.function_body(body, place.with(Setting::DEFERRED | Setting::CONDITIONAL));
        }
        let name = self.out.identifier(name.text());
        self.bind_local(name, ExprId::UNKNOWN, place);
    }

    fn decorators(&mut self, whole: Node<'_>, place: Place) -> Vec<ExprId> {
        let decorators = whole.children().filter(|child| child.is(Kind::Decorator));
        decorators
            .map(|decorator| self.optional(decorator.first(), place.as_role(Role::Decorator)))
            .collect()
    }

    fn bases(&mut self, class: Node<'_>, role: Role, place: Place) -> Vec<Item> {
        let Some(list) = class.child(Kind::ArgumentList) else { return Vec::new() };
        let positional = list.children().take_while(|base| !base.is(Kind::KeywordArgument)).count();
        self.arguments(list, |position| {
            place.as_role(if position < positional { role } else { Role::Value })
        })
    }

    fn digest_header(&mut self, symbol: SymbolId, whole: Node<'_>, node: Node<'_>) {
        let digests = &mut self.out.symbol(symbol).digests;
        let decorators = whole.children().filter(|child| child.is(Kind::Decorator));
        let bases = node.child(Kind::ArgumentList).into_iter().flat_map(Node::children);
        let header = Digest(digests.signature).text(node.token());
        digests.signature = decorators.chain(bases).fold(header, Digest::code).0;
        if let Some(type_parameters) = node.child(Kind::TypeParameter) {
            digests.annotations = Digest(digests.annotations).code(type_parameters).0;
        }
    }
}

fn digest_function(digests: Digests, function: Node<'_>, body: Node<'_>) -> Digests {
    let parameters = function.child(Kind::Parameters).into_iter().flat_map(Node::children);
    let typed = parameters.chain([function]).enumerate();
    let mut annotations = typed
        .filter_map(|(position, node)| Some((position, node.child(Kind::Type)?)))
        .fold(Digest(digests.annotations), |digest, (position, node)| {
            digest.number(position as u64).code(node)
        });
    let docstring = docstring(body);
    let code =
        body.children().skip(docstring.iter().len()).filter(|line| !line.is(Kind::PassStatement));
    Digests {
        signature: digests.signature,
        body: code.fold(Digest(digests.body), |digest, line| digest.body(line, &mut annotations)).0,
        annotations: annotations.0,
        docstring: docstring.into_iter().fold(Digest(digests.docstring), digest_words).0,
    }
}

/// A formatter may indent a docstring differently.
fn digest_words(digest: Digest, docstring: Node<'_>) -> Digest {
    let content = docstring.children().filter(|part| part.is(Kind::StringContent));
    content.flat_map(|part| part.text().split_ascii_whitespace()).fold(digest, Digest::text)
}

fn docstring(body: Node<'_>) -> Option<Node<'_>> {
    body.first().and_then(bare_string)
}

/// The string that `statement` consists of, if it runs no code.
pub fn bare_string(statement: Node<'_>) -> Option<Node<'_>> {
    let string = statement.first().filter(|_| statement.is(Kind::ExpressionStatement))?;
    let is_plain = string.is(Kind::String) && string.child(Kind::Interpolation).is_none();
    (is_plain && statement.children().count() == 1).then_some(string)
}
