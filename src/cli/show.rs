//! `caveat show`

mod input;

pub use input::PacketArg;

use super::output::{OutputArgs, PacketFormat, comment};
use crate::error::Result;
use crate::packet::Document;
use crate::render::{self, Verbosity};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    packet: PacketArg,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn run(Args { packet, output }: Args) -> Result<()> {
    let (packet, _) = packet.read()?;
    let document = packet.impact().transpose()?.map(Document::new);
    let (summary, document) = (packet.summary(), document.as_ref());
    if output.brief && !packet.is_brief() {
        return output.write_brief(summary, document.map(|document| &document.impact));
    }
    let by_default = if output.is_on_a_terminal() { Verbosity::Normal } else { Verbosity::Full };
    output.write_text(&match output.format() {
        PacketFormat::Yaml => render::to_yaml(&packet.document)?,
        PacketFormat::Json => render::to_json(&packet.document)?,
        PacketFormat::Text => match packet.brief().transpose()? {
            Some(brief) => render::text_of_brief(summary, &brief),
            None => render::text_as_written(summary, document, output.verbosity(by_default)),
        },
        PacketFormat::Markdown if packet.is_brief() => {
            render::comment_around(&packet.document, None)?
        }
        PacketFormat::Markdown => match document.filter(|_| !output.verbose) {
            Some(document) => comment(summary, &document.impact)?,
            None => render::markdown_as_written(summary, document),
        },
        PacketFormat::Concise | PacketFormat::Sarif | PacketFormat::Gitlab => {
            return output.write_notes(document.map(|document| &document.impact));
        }
    })
}
