//! A record on disk: a line that names the format, a hash of the rest, and the rest in postcard.

use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_128;

use super::Record;
use crate::capture::Workspace;
use crate::error::{Context, Failure, Result};

const KIND: &str = "caveat record ";
const VERSION: &str = concat!("2 ", env!("CARGO_PKG_VERSION"), "\n");

/// Where the record is kept unless another file is named.
pub fn default_path(workspace: &Workspace) -> Option<PathBuf> {
    Some(workspace.repository.as_ref()?.store_dir().join("record"))
}

/// Gives the record with its hash.
pub fn read(path: &Path) -> Result<(Record, u128)> {
    let ignored = |why: &str| {
        Failure::input(format!("the record `{}` is ignored: {why}", path.display()))
            .hint("`caveat record` makes a new one")
    };
    if !path.is_file() {
        return Err(ignored("there is no such file"));
    }
    let bytes = fs::read(path).map_err(|error| ignored(&error.to_string()))?;
    let rest = bytes.strip_prefix(KIND.as_bytes()).ok_or_else(|| ignored("it is not a record"))?;
    let rest = rest.strip_prefix(VERSION.as_bytes());
    let rest = rest.ok_or_else(|| ignored("another version of caveat wrote it"))?;
    let decoded = rest.split_first_chunk().and_then(|(written, body)| {
        let (hash, record) = rayon::join(|| xxh3_128(body), || postcard::from_bytes(body).ok());
        let record = record.filter(Record::is_consistent)?;
        (hash == u128::from_le_bytes(*written)).then_some((record, hash))
    });
    decoded.ok_or_else(|| ignored("it is damaged"))
}

/// Replaces the file in one step, so that no reader ever finds half a record.
pub fn write(path: &Path, record: &Record) -> Result<()> {
    let doing = format!("cannot write the record `{}`", path.display());
    let body = postcard::to_stdvec(record).context(&doing)?;
    let mut file = prepare(path)?;
    let parts = [KIND.as_bytes(), VERSION.as_bytes(), &xxh3_128(&body).to_le_bytes(), &body];
    parts.iter().try_for_each(|part| file.write_all(part)).context(&doing)?;
    file.persist(path).map(drop).context(doing)
}

/// A temporary file that can take the place of `path`.
pub fn prepare(path: &Path) -> Result<tempfile::NamedTempFile> {
    let doing = format!("cannot write the record `{}`", path.display());
    if path.exists() && !path.is_file() {
        return Err(Failure::input(format!("{doing}: it is not a file")).hint("name a file"));
    }
    let folder = std::path::absolute(path).context(&doing)?.with_file_name("");
    fs::create_dir_all(&folder).context(&doing)?;
    // As for any new file, the umask decides who may read it.
    tempfile::Builder::new()
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(folder)
        .context(doing)
}
