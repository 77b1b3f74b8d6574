//! What one assertion demands, whichever way it is spelled.

use ruff_python_ast::helpers::{any_over_expr, is_constant};
use ruff_python_ast::{BoolOp, CmpOp, Expr, ExprCall, UnaryOp};

use crate::python::{Ast, last_name};
use crate::rules::support::quoting::digest;
use crate::text::is_among;

/// From the least to the most demanding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Strength {
    /// It holds whatever the code does.
    Nothing,
    /// The subject is there, is true, or is not one certain value.
    Presence,
    /// It contains something, lies within bounds, or is one of several.
    Part,
    Exact,
}

/// What a check says of its subject, where that is a plain yes or no.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    IsTrue(bool),
    IsNone(bool),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Check<'a> {
    /// What is looked at. Absent for an error that must be raised.
    pub subject: Option<&'a Expr>,
    pub strength: Strength,
    /// What it is compared with.
    pub expected: Option<&'a Expr>,
    pub tolerance: Option<f64>,
    pub answer: Option<Answer>,
}

/// What pytest's `approx` and its like allow when they are told nothing.
const DEFAULT_TOLERANCE: f64 = 1e-6;
/// Calls that expect an error or a warning.
const EXPECTING: &str =
    "raises warns deprecated_call RaisesExc RaisesGroup assertRaises assertWarns
    assertRaisesRegex assertWarnsRegex assertRaisesMessage assertWarnsMessage";
const CONTAINING: &str = "assertIn assertNotIn assertRegex assertContains assertNotContains
    assertStartsWith assertEndsWith";
const APPROXIMATE: &str = "assertAlmostEqual assert_allclose assert_almost_equal
    assert_array_almost_equal assert_close";
/// How the names of a mock's own assertions start.
const MOCK_ASSERTIONS: [&str; 5] =
    ["assert_called", "assert_awaited", "assert_any_", "assert_has_", "assert_not_"];

impl<'a> Check<'a> {
    fn new(subject: &'a Expr, strength: Strength, expected: Option<&'a Expr>) -> Self {
        // `0 == 1` is fixed too, but always fails.
        let fits =
            |it| is_literal(it) && (strength != Strength::Exact || digest(it) == digest(subject));
        let is_fixed = is_literal(subject) && expected.is_none_or(fits);
        let is_itself = expected.is_some_and(|it| digest(it) == digest(subject))
            && !any_over_expr(subject, Expr::is_call_expr);
        let always_holds = is_fixed || (strength == Strength::Exact && is_itself);
        let strength = if always_holds { Strength::Nothing } else { strength };
        Self { subject: Some(subject), strength, expected, tolerance: None, answer: None }
    }

    fn truth(subject: &'a Expr, is_true: bool) -> Self {
        let strength = if is_true { Strength::Presence } else { Strength::Exact };
        Self::new(subject, strength, None).answering(Some(Answer::IsTrue(is_true)))
    }

    fn answering(self, answer: Option<Answer>) -> Self {
        Self { answer, ..self }
    }

    /// A line that fails the test by itself, as `raise AssertionError` does.
    pub fn failure(line: &'a Expr) -> Self {
        Self {
            subject: Some(line),
            strength: Strength::Exact,
            expected: None,
            tolerance: None,
            answer: None,
        }
    }

    /// The demands of `assert test`.
    pub fn of_condition(ast: &Ast, test: &'a Expr) -> Vec<Self> {
        match test {
            Expr::BoolOp(all) => {
                let mut parts: Vec<_> =
                    all.values.iter().flat_map(|it| Self::of_condition(ast, it)).collect();
                if all.op == BoolOp::Or {
                    let weakest =
                        parts.iter().map(|it| it.strength).min().unwrap_or(Strength::Part);
                    parts.truncate(1);
                    for it in &mut parts {
                        (it.strength, it.answer) = (weakest.min(Strength::Part), None);
                    }
                }
                parts
            }
            // A tuple is true whatever it holds.
            Expr::Tuple(tuple) if !tuple.is_empty() => {
                let parts = Self::of_condition(ast, &tuple.elts[0]).into_iter();
                parts.map(|it| Self { strength: Strength::Nothing, ..it }).collect()
            }
            Expr::BooleanLiteral(literal) if !literal.value => vec![Self::failure(test)],
            Expr::UnaryOp(unary) if unary.op == UnaryOp::Not => {
                vec![Self::truth(&unary.operand, false)]
            }
            Expr::Compare(it) => {
                let lefts = [&*it.left].into_iter().chain(&it.comparators);
                let pairs = lefts.zip(&it.ops).zip(&it.comparators);
                pairs
                    .map(|((left, op), right)| Self::of_comparison(ast, left, *op, right))
                    .collect()
            }
            Expr::Call(call) => match (last_name(test), &*call.func, &*call.arguments.args) {
                ("isinstance" | "hasattr" | "callable" | "bool" | "len", _, [subject, ..]) => {
                    vec![Self::new(subject, Strength::Presence, None)]
                }
                ("isclose" | "allclose", _, [a, b, ..]) => {
                    vec![Self::equal(ast, a, b).within(ast, call)]
                }
                ("startswith" | "endswith", Expr::Attribute(method), [part]) => {
                    vec![Self::new(&method.value, Strength::Part, Some(part))]
                }
                _ => vec![Self::truth(test, true)],
            },
            _ => vec![Self::truth(test, true)],
        }
    }

    fn of_comparison(ast: &Ast, left: &'a Expr, op: CmpOp, right: &'a Expr) -> Self {
        let (subject, other) = if is_literal(left) { (right, left) } else { (left, right) };
        let strength = match op {
            CmpOp::Eq | CmpOp::Is => return Self::equal(ast, left, right),
            CmpOp::NotEq | CmpOp::IsNot => Strength::Presence,
            CmpOp::GtE if last_name(left) == "len" && ast.source(right) == "0" => Strength::Nothing,
            _ => Strength::Part,
        };
        let is_not_none = matches!(op, CmpOp::NotEq | CmpOp::IsNot) && other.is_none_literal_expr();
        Self::new(subject, strength, Some(other))
            .answering(is_not_none.then_some(Answer::IsNone(false)))
    }

    fn equal(ast: &Ast, left: &'a Expr, right: &'a Expr) -> Self {
        let is_expected = |it| is_literal(it) || last_name(it) == "approx";
        let (subject, expected) =
            if is_expected(left) && !is_expected(right) { (right, left) } else { (left, right) };
        match expected {
            Expr::Call(call) if last_name(expected) == "approx" => {
                Self::new(subject, Strength::Exact, call.arguments.args.first()).within(ast, call)
            }
            // `== True` says no more than that it is true.
            Expr::BooleanLiteral(literal) if literal.value => Self::truth(subject, true),
            _ if last_name(expected) == "ANY" => Self::new(subject, Strength::Nothing, None),
            _ => Self::new(subject, Strength::Exact, Some(expected)).answering(match expected {
                Expr::BooleanLiteral(_) => Some(Answer::IsTrue(false)),
                Expr::NoneLiteral(_) => Some(Answer::IsNone(true)),
                _ => None,
            }),
        }
    }

    fn within(self, ast: &Ast, call: &ExprCall) -> Self {
        let number = |value: &Expr| ast.source(value).replace('_', "").parse::<f64>().ok();
        let stated = call.arguments.keywords.iter().filter_map(|keyword| {
            Some(match keyword.arg.as_ref()?.as_str() {
                "abs" | "rel" | "atol" | "rtol" | "abs_tol" | "rel_tol" | "delta" => {
                    number(&keyword.value)?
                }
                "places" | "decimal" => 10f64.powf(-number(&keyword.value)?),
                _ => return None,
            })
        });
        let by_position = match (last_name(&call.func), &*call.arguments.args) {
            ("approx", [_, relative, ..]) => number(relative),
            ("assertAlmostEqual", [_, _, places, ..]) => number(places).map(|it| 10f64.powf(-it)),
            _ => None,
        };
        Self {
            tolerance: stated.chain(by_position).reduce(f64::max).or(Some(DEFAULT_TOLERANCE)),
            ..self
        }
    }

    /// `pytest.raises(KeyError, match="north")` and its like.
    fn of_error(whole: &'a Expr, call: &'a ExprCall) -> Self {
        let (name, keyword) = (last_name(whole), |name| call.arguments.find_keyword(name));
        let error = call.arguments.find_argument_value("expected_exception", 0);
        let looks_inside = ["Regex", "Message", "Group"].iter().any(|it| name.ends_with(it))
            || keyword("match").or(keyword("check")).is_some();
        let is_any = |it: &Expr| matches!(last_name(it), "Exception" | "BaseException" | "Warning");
        let accepts_any = error.map_or(name != "deprecated_call", |it| any_over_expr(it, is_any));
        let strength = match (accepts_any, looks_inside) {
            (true, false) => Strength::Presence,
            (true, true) | (false, false) => Strength::Part,
            (false, true) => Strength::Exact,
        };
        Self {
            subject: None,
            strength,
            expected: error.or(Some(whole)),
            tolerance: None,
            answer: None,
        }
    }

    /// The demands of a call such as `self.assertEqual(a, b)` or `pytest.raises(KeyError)`.
    pub fn of_call(ast: &Ast, whole: &'a Expr, call: &'a ExprCall) -> Vec<Self> {
        let name = last_name(whole);
        let name = name.strip_suffix('s').filter(|it| it.ends_with("Equal")).unwrap_or(name);
        let receiver = call.func.as_attribute_expr().map(|it| &*it.value);
        let compared = |a, op, b| Self::of_comparison(ast, a, op, b);
        vec![match (name, &*call.arguments.args) {
            _ if is_among(EXPECTING, name) => Self::of_error(whole, call),
            ("assertTrue", [test, ..]) => return Self::of_condition(ast, test),
            ("assertFalse", [subject, ..]) => Self::truth(subject, false),
            ("assertIsNone", [subject, ..]) => {
                Self::new(subject, Strength::Exact, None).answering(Some(Answer::IsNone(true)))
            }
            ("assertIsNotNone", [subject, ..]) => {
                Self::new(subject, Strength::Presence, None).answering(Some(Answer::IsNone(false)))
            }
            ("assertLogs", _) => Self::new(whole, Strength::Presence, None),
            ("assertIsInstance", [subject, ..]) => Self::new(subject, Strength::Presence, None),
            ("assertNotEqual" | "assertIsNot", [a, b, ..]) => compared(a, CmpOp::NotEq, b),
            (_, [a, b, ..]) if is_among(CONTAINING, name) => compared(a, CmpOp::In, b),
            ("assertGreaterEqual", [a, b, ..]) => compared(a, CmpOp::GtE, b),
            ("assertGreater" | "assertLess" | "assertLessEqual", [a, b, ..]) => {
                compared(a, CmpOp::Lt, b)
            }
            (_, [a, b, ..]) if is_among(APPROXIMATE, name) => {
                Self::equal(ast, a, b).within(ast, call)
            }
            (_, [a, b, ..])
                if name == "assertIs"
                    || (name.starts_with("assert") && name.to_lowercase().ends_with("equal")) =>
            {
                Self::equal(ast, a, b)
            }
            _ if MOCK_ASSERTIONS.iter().any(|it| name.starts_with(it)) => {
                let is_bare = !name.ends_with("with")
                    && call.arguments.is_empty()
                    && !name.starts_with("assert_not");
                let strength = if is_bare { Strength::Presence } else { Strength::Exact };
                Self::new(receiver.unwrap_or(whole), strength, Some(whole))
            }
            // Playwright's `expect(cell).to_have_text("Never")`.
            (_, wanted)
                if let Some(Expr::Call(inner)) = receiver
                    && let ("expect", [subject, ..]) =
                        (last_name(&inner.func), &*inner.arguments.args)
                    && name.trim_start_matches("not_").starts_with("to") =>
            {
                Self::new(subject, Strength::Exact, wanted.first().or(Some(whole)))
            }
            _ if name == "fail" || name.trim_start_matches('_').starts_with("assert") => {
                Self::new(whole, Strength::Exact, None)
            }
            _ => return Vec::new(),
        }]
    }
}

pub fn is_literal(expr: &Expr) -> bool {
    match expr {
        Expr::List(list) => list.iter().all(is_literal),
        Expr::Set(set) => set.iter().all(is_literal),
        Expr::Dict(dict) => dict.iter_values().all(is_literal),
        Expr::UnaryOp(unary) => is_literal(&unary.operand),
        _ => is_constant(expr),
    }
}
