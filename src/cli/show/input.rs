//! The packet that `check` and `show` are given.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::capture::Workspace;
use crate::cli::output::limits;
use crate::error::{Context, Failure, Result};
use crate::render::{Packet, read_packet};
use crate::store::packets;

#[derive(clap::Args)]
pub struct PacketArg {
    /// YAML, JSON, or Markdown with the packet in a code fence; `-` for stdin
    /// [default: the newest packet saved for this branch]
    #[arg(value_name = "PACKET")]
    packet: Option<PathBuf>,
}

impl PacketArg {
    /// The packet, and the file that holds it.
    pub fn read(&self) -> Result<(Packet, PathBuf)> {
        let path = match &self.packet {
            Some(path) if path == Path::new("-") => {
                let packet = read_from(io::stdin(), "stdin", limits().packet_bytes)?;
                return Ok((packet, "/dev/stdin".into()));
            }
            Some(path) => path.clone(),
            None => newest()?,
        };
        let name = format!("`{}`", path.display());
        let file = File::open(&path).context(format!("cannot open {name}"));
        let file =
            file.map_err(|it| it.hint("name a packet that `caveat packet -o FILE` wrote"))?;
        // A saved packet is caveat's own, whatever its size.
        let limit = if self.packet.is_some() { limits().packet_bytes } else { u64::MAX };
        Ok((read_from(file, &name, limit)?, path))
    }
}

fn newest() -> Result<PathBuf> {
    let hint = "name a packet, or `-` for stdin; the pre-push hook, `verify` and --brief save one";
    let Some(repository) = Workspace::discover()?.repository else {
        return Err(Failure::input("outside a git repository no packet is saved").hint(hint));
    };
    let branch = repository.branch();
    let saved = packets::newest(&repository.store_dir(), branch.as_deref());
    saved.map(|saved| saved.path).ok_or_else(|| {
        let branch = branch.map_or("a detached head".into(), |name| format!("`{name}`"));
        Failure::input(format!("no packet is saved for {branch}")).hint(hint)
    })
}

fn read_from(source: impl Read, name: &str, limit: u64) -> Result<Packet> {
    let mut bytes = Vec::new();
    let read = source.take(limit.saturating_add(1)).read_to_end(&mut bytes);
    read.context(format!("cannot read {name}"))?;
    if bytes.len() as u64 > limit {
        return Err(Failure::input(format!("{name} is over the limit of {limit} bytes"))
            .hint("raise the setting `limits.packet-bytes`"));
    }
    read_packet(&bytes).map_err(|failure| Failure {
        message: format!("cannot read {name} as a packet: {}", failure.message),
        ..failure
    })
}
