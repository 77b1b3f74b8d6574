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
mod django;
pub mod expressions;
mod fastapi;
mod flask;
mod http;
mod key;
mod lazy_loader;
mod listeners;
pub mod marks;
mod matcher;
mod origin;
pub mod passive;
mod pydantic;
mod pytest_cases;
mod records;
pub mod schema;
mod spelling;
mod sqlalchemy;
mod templates;

pub use bases::outside_base_provides;
pub use codebase::Codebase;
pub use django::commands as management;
pub use django::models::fields::is_touched_by as touches_fields;
pub use http::ROUTE;
pub use key::{Hole, Key};
pub use matcher::{Matcher, Served};
pub use records::*;
pub use spelling::Speller;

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
];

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
