//! The renderings of a packet, and the way back from YAML and JSON.
//!
//! The views for people share their words: `overview` and `details` make an `outline`, which
//! `text`, `comment` and `markdown` only lay out.

mod behaviour;
mod brief;
mod comment;
mod dependencies;
mod details;
mod edited;
mod edits;
pub mod escape;
mod findings;
mod head;
mod markdown;
pub mod mermaid;
mod moves;
pub mod notes;
mod outline;
mod overview;
mod parse;
mod reach;
mod read;
mod removals;
mod runs;
mod scanners;
mod selection;
mod text;
mod users;
mod yaml;

use serde::Serialize;

pub use brief::brief;
pub use comment::{comment, comment_around};
pub use markdown::{MARK, markdown, markdown_as_written, markdown_within};
pub use overview::needs_attention;
pub use parse::from_yaml;
pub use read::{BadField, Packet, read_packet};
pub use scanners::{concise, gitlab, sarif};
pub use text::{Verbosity, brief_text, note, text, text_as_written, text_of_brief};
pub use yaml::to_yaml;

use crate::error::{Context, Result};

/// Indented JSON that ends in a newline, and holds nothing that could drive a terminal.
pub fn to_json(value: &impl Serialize) -> Result<String> {
    let _stage = tracing::info_span!("render").entered();
    let json = serde_json::to_string_pretty(value).context("cannot write JSON")? + "\n";
    if json.is_ascii() && !json.contains('\x7f') {
        return Ok(json);
    }
    let mut escaped = String::with_capacity(json.len());
    for c in json.chars() {
        if c != '\n' && yaml::needs_escape(c) {
            escaped.push_str(&format!("\\u{:04x}", u32::from(c)));
        } else {
            escaped.push(c);
        }
    }
    Ok(escaped)
}

/// `text` without its ANSI styles.
pub fn unstyled(text: &str) -> String {
    anstream::adapter::strip_str(text).to_string()
}

#[cfg(test)]
mod tests;
