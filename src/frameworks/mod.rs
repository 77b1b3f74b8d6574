//! What frameworks join by a key instead of a name: a URL, a command's words, a task's name.
//!
//! Each framework turns facts into the [records](records) of one [`Tables`], and one
//! [matcher](matcher) joins them. The rest of the analysis reads only those.

mod alembic;
mod attributes;
mod bases;
mod celery;
mod codebase;
pub mod commands;
mod configuration;
pub mod contract;
mod decorators;
mod django;
mod expr_ref;
mod fastapi;
mod flask;
mod http;
mod introspection;
mod lazy_loader;
mod listeners;
mod matcher;
pub mod passive;
mod pydantic;
mod pytest_cases;
mod records;
pub mod schema;
mod sqlalchemy;
mod templates;

pub use celery::TASK;
pub use codebase::Codebase;
pub use django::commands as management;
pub use django::models::fields::is_touched_by as touches_fields;
use expr_ref::ExprRef;
pub use http::{METHODS, ROUTE, ROUTE_DECORATORS};
pub use matcher::{Fallback, Matcher, Served};
pub use records::*;

use crate::semantic::Graph;

/// Each sees what those before it found.
#[rustfmt::skip]
const FRAMEWORKS: &[fn(&Codebase<'_, '_>, &mut Tables)] = &[
    alembic::find,
    attributes::find,
    celery::find,
    configuration::find,
    django::find,
    lazy_loader::find,
    listeners::find,
    passive::find,
    pytest_cases::find,
    sqlalchemy::find,
    fastapi::find,
    flask::find,
    commands::find,
    templates::find,
    http::requests::find,
    introspection::find,
];

/// Whether `base`, as in `django.db.models.Model`, has `member` or may make it for a subclass.
/// Absent if the base is not known.
pub fn outside_base_provides(base: &str, member: &str) -> Option<bool> {
    let answer = bases::test_case_provides(base, member)
        .or_else(|| django::models::provided::provides(base, member))
        .or_else(|| pydantic::provides(base, member))
        .or_else(|| sqlalchemy::provides(base, member))?;
    // What is private to a base differs between its versions.
    Some(answer || member.starts_with('_'))
}

/// Each chain of migrations, with its models.
pub fn schemas(graph: &Graph<'_>) -> Vec<schema::Schema> {
    [django::migrations::schemas(graph), alembic::schemas(graph)].into_iter().flatten().collect()
}

impl Tables {
    /// The fields of models, and the code that names one which is not there. No test gets anywhere
    /// by these keys, so they are found only when asked for. `also` asks for more of the entries.
    pub fn of_fields(codebase: &Codebase<'_, '_>, also: &[Invocation]) -> Self {
        let mut tables = Self::default();
        django::models::fields::find(codebase, also, &mut tables);
        tables
    }

    pub fn find(codebase: &Codebase<'_, '_>) -> Self {
        let _stage = tracing::info_span!("frameworks").entered();
        let mut tables = Self::default();
        FRAMEWORKS.iter().for_each(|find| find(codebase, &mut tables));
        tables
    }
}
