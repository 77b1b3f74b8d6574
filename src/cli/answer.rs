//! The output of the commands that answer a question, and write no packet.

use std::fmt::Display;

use serde::Serialize;

use super::output::print;
use crate::error::Result;
use crate::render;

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum AnswerFormat {
    #[default]
    Text,
    Json,
}

impl AnswerFormat {
    pub fn print(self, answer: &(impl Display + Serialize)) -> Result<()> {
        self.print_as(answer, ToString::to_string)
    }

    pub fn print_as<T: Serialize>(self, answer: &T, text: impl Fn(&T) -> String) -> Result<()> {
        print(&match self {
            Self::Text => text(answer),
            Self::Json => render::to_json(answer)?,
        })
    }
}
