//! A packet from another workflow's run, which a pull request's author may have written.

use std::fs;
use std::path::Path;

use crate::check;
use crate::error::{Context, Failure, Result};
use crate::packet::Document;
use crate::render::{Packet, read_packet};
use crate::settings::Limits;

/// Keeps the typed evidence only, so no text of the artifact is ever taken as Markdown.
pub fn read_artifact(path: &Path) -> Result<Document> {
    let name = path.file_name().unwrap_or_default().display();
    let metadata = fs::symlink_metadata(path).map_err(|error| {
        Failure::input(format!("cannot open `{name}`: {}", error.kind()))
            .hint("the log of the run that was to upload it says why")
    })?;
    let refused = |why: &str| {
        Failure::input(format!("`{name}` is refused: {why}"))
            .hint("`caveat check --structure-only` says more; use one version in both workflows")
    };
    let limit = Limits::default().packet_bytes;
    if !metadata.is_file() {
        return Err(refused("it is not a regular file"));
    } else if metadata.len() > limit {
        return Err(refused(&format!("it is over the limit of {limit} bytes")));
    }
    let bytes = fs::read(path).context(format_args!("cannot read `{name}`"))?;
    // The reader's messages quote the file, and these go into the comment.
    let document = read_packet(&bytes).and_then(|packet| packet.to_document());
    let document = document.map_err(|_| refused("it is not a packet that this caveat writes"))?;
    let tier = &document.impact.review.tier;
    if tier.suggested.max(tier.in_force()) > 3 {
        return Err(refused("its tier is not one from 0 to 3"));
    }
    let afresh = Packet { document: serde_json::to_value(&document).context("cannot check it")? };
    match check::structure(&afresh).defects.first() {
        Some(defect) => Err(refused(&format!("it has the defect `{}`", defect.rule))),
        None => Ok(document),
    }
}
