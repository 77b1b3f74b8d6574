//! How a call that a test made is written.

use super::pairing::without_ids;
use super::value::{is_literal, written};
use crate::python::bare_name;
use crate::runtime::{Call, Kind};
use crate::verify::functions::Function;
use crate::words::shortened;

const LONGEST_ARGUMENT: usize = 60;

/// `Basket.coupon('B')`. An object stands under the name of its parameter.
pub fn call_of(function: &Function<'_>, call: &Call) -> String {
    if let Some(route) = &call.route {
        return without_ids(route);
    }
    let parameters = &function.node.parameters;
    let given = call.arguments.iter().filter(|(name, _)| !matches!(name.as_str(), "self" | "cls"));
    let arguments = given.map(|(name, value)| {
        let is_plain = is_literal(value) || value.kind == Kind::Text;
        let source = if is_plain {
            shortened(&written(value), LONGEST_ARGUMENT)
        } else {
            name.replace('*', "args")
        };
        let by_position = parameters
            .posonlyargs
            .iter()
            .chain(&parameters.args)
            .any(|it| it.name() == name.as_str() && it.default.is_none());
        match name.as_str() {
            "*" => format!("*{source}"),
            _ if by_position => source,
            _ => format!("{name}={source}"),
        }
    });
    let is_property = function
        .node
        .decorator_list
        .iter()
        .any(|it| bare_name(&it.expression).ends_with("property"));
    let name = function.name.trim_end_matches(".__init__");
    if is_property {
        name.to_owned()
    } else {
        format!("{name}({})", Vec::from_iter(arguments).join(", "))
    }
}
