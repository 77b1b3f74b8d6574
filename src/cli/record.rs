//! `caveat record`, and the flags that choose a record.

use std::path::PathBuf;

use super::output::say;
use crate::capture::{Snapshot, Workspace};
use crate::record::{self, Opened};
use crate::words::printable;

#[derive(Clone, Debug, Default, clap::Args)]
pub struct RecordArgs {
    /// Select tests by this record of a run [default: the one that `caveat record` keeps]
    #[arg(long, value_name = "FILE", overrides_with = "no_record")]
    pub record: Option<PathBuf>,
    /// Select tests by reading the code alone
    #[arg(long, overrides_with = "record")]
    pub no_record: bool,
}

impl RecordArgs {
    /// The chosen record, if there is one. One that cannot be used costs a line on stderr.
    pub fn open(&self, workspace: &Workspace, snapshot: &Snapshot) -> Option<Opened> {
        let kept = || record::default_path(workspace).filter(|path| path.exists());
        let path = self.record.clone().or_else(kept).filter(|_| !self.no_record)?;
        Opened::read(&path, workspace, snapshot)
            .inspect_err(|failure| say(format_args!("caveat: {}", printable(&failure.to_string()))))
            .ok()
    }
}
