//! Expressions. Reading one records the uses in it and gives its value.

use super::{Extractor, MAX_DEPTH, Place, Returned};
use crate::python::facts::*;
use crate::python::syntax::{Kind, Node};

impl Extractor {
    pub(super) fn expression(&mut self, node: Node<'_>, place: Place) -> ExprId {
        if node.depth() > MAX_DEPTH {
            self.read_flat(node, place);
            return ExprId::UNKNOWN;
        }
        match node.kind() {
            Kind::Identifier => self.identifier(node, place),
            Kind::Attribute | Kind::DottedName => {
                let value = self.chain(node, place);
                self.record(value, last_line_of_name(node), place);
                self.respread(node, value)
            }
            Kind::Call => self.call(node, place),
            Kind::Subscript => self.subscript(node, place),
            Kind::String => self.string(node, place),
            Kind::Literal => {
                let text = self.out.name(node.text().get(..20).unwrap_or(node.text()));
                self.out.expr(Expr::Literal(text))
            }
            Kind::List | Kind::Tuple | Kind::Set | Kind::TypeParameter => {
                let values = self.each(node, place);
                let span = self.out.values(&values);
                self.out.expr(Expr::Sequence(span))
            }
            Kind::Dictionary => {
                let values: Vec<_> =
                    node.children().flat_map(|pair| self.pair(pair, place)).collect();
                let span = self.out.values(&values);
                self.out.expr(Expr::Dict(span))
            }
            Kind::ListComprehension
            | Kind::SetComprehension
            | Kind::GeneratorExpression
            | Kind::DictionaryComprehension => self.comprehension(node, place),
            Kind::BinaryOperator => self.binary_operator(node, place),
            Kind::BooleanOperator | Kind::ConditionalExpression => self.choice(node, place),
            Kind::ListSplat | Kind::DictionarySplat => {
                let value = self.optional(node.first(), place);
                self.out.expr(Expr::Spread(value))
            }
            Kind::Await | Kind::Type => self.optional(node.first(), place),
            Kind::KeywordArgument => self.optional(node.children().nth(1), place),
            Kind::NamedExpression => {
                let value = self.optional(node.children().nth(1), place);
                self.assign_from(node.first(), value, node, place);
                value
            }
            Kind::AsPattern => {
                let value = self.optional(node.first(), place);
                // `__enter__` may return anything, but most often returns the object itself.
                let bound = self.out.either(value, ExprId::UNKNOWN);
                let bound = if place.role == Role::Check { ExprId::UNKNOWN } else { bound };
                self.assign_from(node.children().nth(1), bound, node, place.as_role(Role::Value));
                value
            }
            Kind::ComparisonOperator => {
                self.each(node, place.with(Setting::COMPARED));
                ExprId::UNKNOWN
            }
            Kind::Lambda => self.lambda(node, place),
            Kind::Yield => {
                let value = self.optional(node.first(), place);
                self.give_result(Returned { value, yields: true });
                ExprId::UNKNOWN
            }
            // Error recovery leaves statements anywhere.
            Kind::Error => {
                self.statement(node, place);
                ExprId::UNKNOWN
            }
            _ => {
                self.each(node, place);
                ExprId::UNKNOWN
            }
        }
    }

    pub(super) fn optional(&mut self, node: Option<Node<'_>>, place: Place) -> ExprId {
        node.map_or(ExprId::UNKNOWN, |node| self.expression(node, place))
    }

    pub(super) fn each(&mut self, node: Node<'_>, place: Place) -> Vec<ExprId> {
        node.children().map(|child| self.expression(child, place)).collect()
    }

    pub(super) fn identifier(&mut self, node: Node<'_>, place: Place) -> ExprId {
        let name = self.out.identifier(node.text());
        let (value, is_local) = self.look_up(name, place);
        // Whatever else a local holds was recorded where it was assigned.
        if !is_local || place.role == Role::Decorator || self.is_imported(value) {
            self.record(value, node.line(), place);
        }
        value
    }

    pub(super) fn arguments(
        &mut self,
        list: Node<'_>,
        place: impl Fn(usize) -> Place,
    ) -> Vec<Item> {
        if !list.is(Kind::ArgumentList) {
            return vec![Item { keyword: Name::default(), value: self.expression(list, place(0)) }];
        }
        let argument = |(position, node): (usize, Node<'_>)| {
            let keyword = node.first().filter(|_| node.is(Kind::KeywordArgument));
            let keyword = keyword.map_or(Name::default(), |name| self.out.identifier(name.text()));
            Item { keyword, value: self.expression(node, place(position)) }
        };
        list.children().enumerate().map(argument).collect()
    }

    /// A dotted name, without recording it: only the whole of one is a use.
    pub(super) fn chain(&mut self, node: Node<'_>, place: Place) -> ExprId {
        match node.kind() {
            _ if node.depth() > MAX_DEPTH => self.expression(node, place),
            Kind::Identifier => {
                let name = self.out.identifier(node.text());
                self.look_up(name, place).0
            }
            Kind::Attribute | Kind::DottedName => {
                let mut parts = node.children();
                let object =
                    parts.next().map_or(ExprId::UNKNOWN, |object| self.chain(object, place));
                parts.fold(object, |object, name| {
                    let name = self.out.identifier(name.text());
                    self.out.expr(Expr::Attribute(object, name))
                })
            }
            Kind::Type | Kind::ListSplat => {
                node.first().map_or(ExprId::UNKNOWN, |inner| self.chain(inner, place))
            }
            _ => {
                let value = self.expression(node, place.as_role(Role::Value));
                if let Expr::Spread(inner) = self.out.facts.expr(value) { inner } else { value }
            }
        }
    }

    /// The grammar reads `*a.b()` as `(*a).b()`. [`Self::chain`] drops the star; this puts it back.
    fn respread(&mut self, node: Node<'_>, value: ExprId) -> ExprId {
        if node.text().starts_with('*') { self.out.expr(Expr::Spread(value)) } else { value }
    }

    fn call(&mut self, node: Node<'_>, place: Place) -> ExprId {
        let mut children = node.children();
        let (Some(function), Some(list)) = (children.next(), children.last()) else {
            return ExprId::UNKNOWN;
        };
        let callee = self.chain(function, place);
        let name = function.text().rsplit('.').next().unwrap_or_default();
        let labels = place.labels
            || matches!(
                name,
                "getLogger"
                    | "get_logger"
                    | "assertLogs"
                    | "assertNoLogs"
                    | "at_level"
                    | "set_level"
            );
        let inner = Place {
            labels,
            role: Role::Value,
            setting: place.setting - Setting::COMPARED - Setting::KEY,
            ..place
        };
        let checks = matches!(name, "isinstance" | "issubclass" | "assertIsInstance");
        let arguments = self.arguments(list, |position| match position {
            1 if checks => inner.as_role(Role::Check),
            0 if matches!(name, "get" | "pop" | "setdefault" | "parametrize") => {
                inner.with(Setting::KEY)
            }
            0 if name == "cast" => inner.as_role(Role::Annotation),
            _ => inner,
        });
        let values = || arguments.iter().map(|item| item.value).collect::<Vec<_>>();
        if let (Some(class), "super") = (place.method_of, function.text()) {
            return self.out.expr(Expr::Super(class));
        }
        if let Expr::Attribute(object, _) = self.out.facts.expr(callee)
            && let (Expr::Str(template), "format") = (self.out.facts.expr(object), name)
        {
            return self.fill(template, '{', &values(), node.line(), place);
        }
        let span = self.out.items(&arguments);
        let call = self.out.expr(Expr::Call(callee, span));
        let role = if place.role == Role::Decorator { Role::Decorator } else { Role::Value };
        // A call that is too deep to keep still uses its callee.
        let used = if call == ExprId::UNKNOWN { callee } else { call };
        self.record(used, last_line_of_name(function), place.as_role(role));
        self.respread(node, call)
    }

    fn subscript(&mut self, node: Node<'_>, place: Place) -> ExprId {
        let mut children = node.children();
        let object = children.next();
        let form = object.and_then(|object| object.text().rsplit('.').next()).unwrap_or_default();
        let object = self.optional(
            object,
            if place.role == Role::Target { place.as_role(Role::Value) } else { place },
        );
        let object =
            if let Expr::Spread(inner) = self.out.facts.expr(object) { inner } else { object };
        let keys: Vec<Node<'_>> = match children.clone().next() {
            Some(list) if list.is(Kind::TypeParameter) => list.children().collect(),
            _ => children.collect(),
        };
        let role = |position| match (place.role, form) {
            (Role::Annotation, "Literal") => Role::Value,
            (Role::Annotation, "Annotated") if position > 0 => Role::Value,
            (Role::Annotation | Role::Base, _) => Role::Annotation,
            _ => Role::Value,
        };
        let key = |(position, key)| {
            self.expression(key, place.as_role(role(position)).with(Setting::KEY))
        };
        let key = match keys.into_iter().enumerate().map(key).collect::<Vec<_>>()[..] {
            [only] => only,
            ref keys => {
                let span = self.out.values(keys);
                self.out.expr(Expr::Sequence(span))
            }
        };
        let value = self.out.expr(Expr::Index(object, key));
        self.respread(node, value)
    }

    fn pair(&mut self, node: Node<'_>, place: Place) -> [ExprId; 2] {
        if !node.is(Kind::Pair) {
            return [ExprId::UNKNOWN, self.expression(node, place)];
        }
        [
            self.optional(node.first(), place.with(Setting::KEY)),
            self.optional(node.children().nth(1), place),
        ]
    }

    fn comprehension(&mut self, node: Node<'_>, place: Place) -> ExprId {
        self.scopes.enter_inline();
        let repeated = place.with(Setting::CONDITIONAL);
        for (position, clause) in node.children().skip(1).enumerate() {
            let place = if position == 0 { place } else { repeated };
            if clause.is(Kind::ForInClause) {
                let source = self.optional(clause.children().nth(1), place);
                let element = self.out.expr(Expr::Element(source));
                self.assign_from(clause.first(), element, clause, place);
            } else {
                self.expression(clause, place);
            }
        }
        let value = match node.first() {
            Some(pair) if pair.is(Kind::Pair) => {
                let pair = self.pair(pair, repeated);
                Expr::Dict(self.out.values(&pair))
            }
            body => {
                let item = self.optional(body, repeated);
                Expr::Sequence(self.out.values(&[item]))
            }
        };
        self.scopes.leave();
        self.out.expr(value)
    }

    fn binary_operator(&mut self, node: Node<'_>, place: Place) -> ExprId {
        let [left, right] = self.each(node, place)[..] else { return ExprId::UNKNOWN };
        let facts = &self.out.facts;
        let values = |span| facts.items(span).iter().map(|item| item.value).collect::<Vec<_>>();
        match (node.token(), facts.expr(left), facts.expr(right)) {
            ("|", ..) => self.out.either(left, right),
            ("+", Expr::Join(span), _) if facts.items(span).len() < 16 => {
                self.join(&[values(span), vec![right]].concat(), node.line(), place)
            }
            ("+", ..) => self.join(&[left, right], node.line(), place),
            ("%", Expr::Str(template), Expr::Sequence(span)) => {
                self.fill(template, '%', &values(span), node.line(), place)
            }
            ("%", Expr::Str(template), _) => self.fill(template, '%', &[right], node.line(), place),
            // `folder / "name"` is read as the call that it stands for.
            ("/", _, Expr::Str(_) | Expr::Join(_)) => {
                let method = self.out.name("joinpath");
                let (method, span) =
                    (self.out.expr(Expr::Attribute(left, method)), self.out.values(&[right]));
                self.out.expr(Expr::Call(method, span))
            }
            _ => ExprId::UNKNOWN,
        }
    }

    /// `a or b`, `a and b`, and `a if condition else b`.
    fn choice(&mut self, node: Node<'_>, place: Place) -> ExprId {
        let always_runs = usize::from(node.is(Kind::ConditionalExpression));
        let condition = node.children().nth(always_runs);
        let branch = place.with(Setting::CONDITIONAL).with(super::statements::guard_of(condition));
        let operand = |(position, operand)| {
            self.expression(operand, if position == always_runs { place } else { branch })
        };
        match node.children().enumerate().map(operand).collect::<Vec<_>>()[..] {
            [a, b] | [a, _, b] => self.out.either(a, b),
            _ => ExprId::UNKNOWN,
        }
    }

    fn lambda(&mut self, node: Node<'_>, place: Place) -> ExprId {
        let parameters = self.parameters(node.child(Kind::Parameters), place);
        self.scopes.enter_inline();
        for parameter in parameters {
            self.bind_local(parameter.name, ExprId::UNKNOWN, place);
        }
        let place = place.as_role(Role::Value).with(Setting::DEFERRED | Setting::CONDITIONAL);
        self.optional(node.children().last(), place);
        self.scopes.leave();
        ExprId::UNKNOWN
    }

    fn is_imported(&self, value: ExprId) -> bool {
        match self.out.facts.expr(value) {
            Expr::Import(_) => true,
            Expr::Either(a, b) => self.is_imported(a) || self.is_imported(b),
            _ => false,
        }
    }
}

/// In a chain that is broken over lines, the line of the last name.
fn last_line_of_name(node: Node<'_>) -> u32 {
    node.children().last().filter(|_| node.is(Kind::Attribute)).unwrap_or(node).line()
}
