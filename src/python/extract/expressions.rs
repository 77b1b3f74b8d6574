//! Expressions. Reading one records the uses in it and gives its value.

use super::{Extractor, MAX_DEPTH, Returned, Spot};
use crate::python::facts::*;
use crate::python::syntax::{NodeKind, SyntaxNode};
use crate::text::is_among;

impl Extractor {
    pub(super) fn expression(&mut self, node: SyntaxNode<'_>, spot: Spot) -> ExprId {
        if node.depth() > MAX_DEPTH {
            self.read_flat(node, spot);
            return ExprId::UNKNOWN;
        }
        match node.kind() {
            NodeKind::Identifier => self.identifier(node, spot),
            NodeKind::Attribute | NodeKind::DottedName => {
                let value = self.chain(node, spot);
                self.record(value, last_line_of_name(node), spot);
                self.respread(node, value)
            }
            NodeKind::Call => self.call(node, spot),
            NodeKind::Subscript => self.subscript(node, spot),
            NodeKind::String => self.string(node, spot),
            NodeKind::Literal => {
                let text = self.out.name(node.text().get(..20).unwrap_or(node.text()));
                self.out.expr(Expr::Literal(text))
            }
            NodeKind::List | NodeKind::Tuple | NodeKind::Set | NodeKind::TypeParameter => {
                let values = self.each(node, spot);
                let span = self.out.values(&values);
                self.out.expr(Expr::Sequence(span))
            }
            NodeKind::Dictionary => {
                let values: Vec<_> =
                    node.children().flat_map(|pair| self.pair(pair, spot)).collect();
                let span = self.out.values(&values);
                self.out.expr(Expr::Dict(span))
            }
            NodeKind::ListComprehension
            | NodeKind::SetComprehension
            | NodeKind::GeneratorExpression
            | NodeKind::DictionaryComprehension => self.comprehension(node, spot),
            NodeKind::BinaryOperator => self.binary_operator(node, spot),
            NodeKind::BooleanOperator | NodeKind::ConditionalExpression => self.choice(node, spot),
            NodeKind::ListSplat | NodeKind::DictionarySplat => {
                let value = self.optional(node.first(), spot);
                self.out.expr(Expr::Spread(value))
            }
            NodeKind::Await | NodeKind::Type => self.optional(node.first(), spot),
            NodeKind::KeywordArgument => self.optional(node.children().nth(1), spot),
            NodeKind::NamedExpression => {
                let value = self.optional(node.children().nth(1), spot);
                self.assign_from(node.first(), value, node, spot);
                value
            }
            NodeKind::AsPattern => {
                let value = self.optional(node.first(), spot);
                // `__enter__` may return anything, but most often returns the object itself.
                let bound = self.out.either(value, ExprId::UNKNOWN);
                let bound = if spot.role == Role::Check { ExprId::UNKNOWN } else { bound };
                self.assign_from(node.children().nth(1), bound, node, spot.as_role(Role::Value));
                value
            }
            NodeKind::ComparisonOperator => {
                self.each(node, spot.with(Setting::COMPARED));
                ExprId::UNKNOWN
            }
            NodeKind::Lambda => self.lambda(node, spot),
            NodeKind::Yield => {
                let value = self.optional(node.first(), spot);
                self.give_result(Returned { value, yields: true });
                ExprId::UNKNOWN
            }
            // Error recovery leaves statements anywhere.
            NodeKind::Error => {
                self.statement(node, spot);
                ExprId::UNKNOWN
            }
            _ => {
                self.each(node, spot);
                ExprId::UNKNOWN
            }
        }
    }

    pub(super) fn optional(&mut self, node: Option<SyntaxNode<'_>>, spot: Spot) -> ExprId {
        node.map_or(ExprId::UNKNOWN, |node| self.expression(node, spot))
    }

    pub(super) fn each(&mut self, node: SyntaxNode<'_>, spot: Spot) -> Vec<ExprId> {
        node.children().map(|child| self.expression(child, spot)).collect()
    }

    pub(super) fn identifier(&mut self, node: SyntaxNode<'_>, spot: Spot) -> ExprId {
        let name = self.out.identifier(node.text());
        let (value, is_local) = self.look_up(name, spot);
        // Whatever else a local holds was recorded where it was assigned.
        if !is_local || spot.role == Role::Decorator || self.is_imported(value) {
            self.record(value, node.line(), spot);
        }
        value
    }

    pub(super) fn arguments(
        &mut self,
        list: SyntaxNode<'_>,
        spot: impl Fn(usize) -> Spot,
    ) -> Vec<Item> {
        if !list.is(NodeKind::ArgumentList) {
            return vec![Item { keyword: Name::default(), value: self.expression(list, spot(0)) }];
        }
        let argument = |(position, node): (usize, SyntaxNode<'_>)| {
            let keyword = node.first().filter(|_| node.is(NodeKind::KeywordArgument));
            let keyword = keyword.map_or(Name::default(), |name| self.out.identifier(name.text()));
            Item { keyword, value: self.expression(node, spot(position)) }
        };
        list.children().enumerate().map(argument).collect()
    }

    /// A dotted name, without recording it: only the whole of one is a use.
    pub(super) fn chain(&mut self, node: SyntaxNode<'_>, spot: Spot) -> ExprId {
        match node.kind() {
            _ if node.depth() > MAX_DEPTH => self.expression(node, spot),
            NodeKind::Identifier => {
                let name = self.out.identifier(node.text());
                self.look_up(name, spot).0
            }
            NodeKind::Attribute | NodeKind::DottedName => {
                let mut parts = node.children();
                let object =
                    parts.next().map_or(ExprId::UNKNOWN, |object| self.chain(object, spot));
                parts.fold(object, |object, name| {
                    let name = self.out.identifier(name.text());
                    self.out.expr(Expr::Attribute(object, name))
                })
            }
            NodeKind::Type | NodeKind::ListSplat => {
                node.first().map_or(ExprId::UNKNOWN, |inner| self.chain(inner, spot))
            }
            _ => {
                let value = self.expression(node, spot.as_role(Role::Value));
                if let Expr::Spread(inner) = self.out.facts.expr(value) { inner } else { value }
            }
        }
    }

    /// The grammar reads `*a.b()` as `(*a).b()`. [`Self::chain`] drops the star; this puts it back.
    fn respread(&mut self, node: SyntaxNode<'_>, value: ExprId) -> ExprId {
        if node.text().starts_with('*') { self.out.expr(Expr::Spread(value)) } else { value }
    }

    fn call(&mut self, node: SyntaxNode<'_>, spot: Spot) -> ExprId {
        let mut children = node.children();
        let (Some(function), Some(list)) = (children.next(), children.last()) else {
            return ExprId::UNKNOWN;
        };
        let callee = self.chain(function, spot);
        let name = function.text().rsplit('.').next().unwrap_or_default();
        const LOGGING: &str = "getLogger get_logger assertLogs assertNoLogs at_level set_level";
        let labels = spot.labels || is_among(LOGGING, name);
        let setting = spot.setting - Setting::COMPARED - Setting::KEY;
        let inner = Spot { labels, role: Role::Value, setting, ..spot };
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
        if let (Some(class), "super") = (spot.method_of, function.text()) {
            return self.out.expr(Expr::Super(class));
        }
        if let Expr::Attribute(object, _) = self.out.facts.expr(callee)
            && let (Expr::Str(template), "format") = (self.out.facts.expr(object), name)
        {
            return self.fill(template, '{', &values(), node.line(), spot);
        }
        let span = self.out.items(&arguments);
        let call = self.out.expr(Expr::Call(callee, span));
        let role = if spot.role == Role::Decorator { Role::Decorator } else { Role::Value };
        // A call that is too deep to keep still uses its callee.
        let used = if call == ExprId::UNKNOWN { callee } else { call };
        self.record(used, last_line_of_name(function), spot.as_role(role));
        self.respread(node, call)
    }

    fn subscript(&mut self, node: SyntaxNode<'_>, spot: Spot) -> ExprId {
        let mut children = node.children();
        let object = children.next();
        let form = object.and_then(|object| object.text().rsplit('.').next()).unwrap_or_default();
        let role = if spot.role == Role::Target { Role::Value } else { spot.role };
        let object = self.optional(object, spot.as_role(role));
        let object =
            if let Expr::Spread(inner) = self.out.facts.expr(object) { inner } else { object };
        let keys: Vec<SyntaxNode<'_>> = match children.clone().next() {
            Some(list) if list.is(NodeKind::TypeParameter) => list.children().collect(),
            _ => children.collect(),
        };
        let role = |position| match (spot.role, form) {
            (Role::Annotation, "Literal") => Role::Value,
            (Role::Annotation, "Annotated") if position > 0 => Role::Value,
            (Role::Annotation | Role::Base, _) => Role::Annotation,
            _ => Role::Value,
        };
        let key =
            |(position, key)| self.expression(key, spot.as_role(role(position)).with(Setting::KEY));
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

    fn pair(&mut self, node: SyntaxNode<'_>, spot: Spot) -> [ExprId; 2] {
        if !node.is(NodeKind::Pair) {
            return [ExprId::UNKNOWN, self.expression(node, spot)];
        }
        [
            self.optional(node.first(), spot.with(Setting::KEY)),
            self.optional(node.children().nth(1), spot),
        ]
    }

    fn comprehension(&mut self, node: SyntaxNode<'_>, spot: Spot) -> ExprId {
        self.scopes.enter_inline();
        let repeated = spot.with(Setting::CONDITIONAL);
        for (position, clause) in node.children().skip(1).enumerate() {
            let spot = if position == 0 { spot } else { repeated };
            if clause.is(NodeKind::ForInClause) {
                let source = self.optional(clause.children().nth(1), spot);
                let element = self.out.expr(Expr::Element(source));
                self.assign_from(clause.first(), element, clause, spot);
            } else {
                self.expression(clause, spot);
            }
        }
        let value = match node.first() {
            Some(pair) if pair.is(NodeKind::Pair) => {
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

    fn binary_operator(&mut self, node: SyntaxNode<'_>, spot: Spot) -> ExprId {
        let [left, right] = self.each(node, spot)[..] else { return ExprId::UNKNOWN };
        let facts = &self.out.facts;
        let values = |span| facts.items(span).iter().map(|item| item.value).collect::<Vec<_>>();
        match (node.token(), facts.expr(left), facts.expr(right)) {
            ("|", ..) => self.out.either(left, right),
            ("+", Expr::Join(span), _) if facts.items(span).len() < 16 => {
                self.join(&[values(span), vec![right]].concat(), node.line(), spot)
            }
            ("+", ..) => self.join(&[left, right], node.line(), spot),
            ("%", Expr::Str(template), Expr::Sequence(span)) => {
                self.fill(template, '%', &values(span), node.line(), spot)
            }
            ("%", Expr::Str(template), _) => self.fill(template, '%', &[right], node.line(), spot),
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
    fn choice(&mut self, node: SyntaxNode<'_>, spot: Spot) -> ExprId {
        let always_runs = usize::from(node.is(NodeKind::ConditionalExpression));
        let condition = node.children().nth(always_runs);
        let branch = spot.with(Setting::CONDITIONAL).with(super::statements::guard_of(condition));
        let operand = |(position, operand)| {
            self.expression(operand, if position == always_runs { spot } else { branch })
        };
        match node.children().enumerate().map(operand).collect::<Vec<_>>()[..] {
            [a, b] | [a, _, b] => self.out.either(a, b),
            _ => ExprId::UNKNOWN,
        }
    }

    fn lambda(&mut self, node: SyntaxNode<'_>, spot: Spot) -> ExprId {
        let parameters = self.parameters(node.child(NodeKind::Parameters), spot);
        self.scopes.enter_inline();
        for parameter in parameters {
            self.bind_local(parameter.name, ExprId::UNKNOWN, spot);
        }
        let spot = spot.as_role(Role::Value).with(Setting::DEFERRED | Setting::CONDITIONAL);
        self.optional(node.children().last(), spot);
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
fn last_line_of_name(node: SyntaxNode<'_>) -> u32 {
    node.children().last().filter(|_| node.is(NodeKind::Attribute)).unwrap_or(node).line()
}
