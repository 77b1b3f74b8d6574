//! `caveat schema`

use super::output;
use crate::error::Result;
use crate::packet::Document;
use crate::render;

pub fn run() -> Result<()> {
    output::print(&render::to_json(&schemars::schema_for!(Document))?)
}
