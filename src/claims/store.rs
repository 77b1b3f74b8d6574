//! The claim files of the working tree.

use std::collections::BTreeSet;
use std::fs::{self, DirEntry, File, Permissions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::format::{Claim, is_claim_file};
use super::{Claims, FOLDER, Id};
use crate::capture::Workspace;
use crate::error::{Context, Failure, Result};
use crate::git::{OnDisk, name_to_text};
use crate::path::RepoPath;

const MOST_BYTES: u64 = 8 << 20;

/// The claims as they are between two commands.
pub fn read(workspace: &Workspace) -> Result<Claims> {
    let folder = workspace.root.join(FOLDER);
    // Each file is whole without the lock, which only keeps a move from being seen in part.
    let _lock = open_folder(&folder).and_then(|folder| folder.lock_shared().map(|()| folder));
    load(&folder)
}

/// Those of `ids` whose files are not as the checked-out commit has them.
pub fn held<'a>(workspace: &Workspace, ids: Vec<&'a Id>) -> Result<BTreeSet<&'a Id>> {
    let head = workspace.repository.as_ref().and_then(|it| Some((it, it.head()?)));
    let Some((repository, head)) = head else { return Ok(ids.into_iter().collect()) };
    let paths: Vec<RepoPath> = ids.iter().map(|id| id.file()).collect();
    let committed = repository.entries(head, &paths)?;
    let files =
        committed.iter().map(|(path, committed)| OnDisk { path, committed, captured: None });
    let edited = repository.differing(&repository.index()?, &files.collect::<Vec<_>>());
    let is_held = |path| !committed.contains_key(path) || edited.binary_search(path).is_ok();
    Ok(ids.into_iter().zip(&paths).filter(|(_, path)| is_held(path)).map(|(id, _)| id).collect())
}

/// The claims, which no other command changes while this lives.
pub struct Writer<'a> {
    pub workspace: &'a Workspace,
    pub claims: Claims,
    /// The system releases its lock when the process ends, however it ends.
    folder: File,
}

impl<'a> Writer<'a> {
    pub fn open(workspace: &'a Workspace) -> Result<Self> {
        let path = workspace.root.join(FOLDER);
        if path.ancestors().take(2).any(Path::is_symlink) {
            return Err(Failure::input(format!("{FOLDER} is, or lies behind, a symbolic link"))
                .hint("make it a plain folder, so that git can commit the claims"));
        }
        fs::create_dir_all(&path).context(format_args!("cannot create {FOLDER}"))?;
        let folder = open_folder(&path).context(format_args!("cannot open {FOLDER}"))?;
        folder.lock().context(format_args!("cannot lock {FOLDER}"))?;
        Ok(Self { workspace, claims: load(&path)?, folder })
    }

    /// An id that no file has, sound or damaged: `wanted` if possible.
    pub fn free_id(&self, wanted: Id) -> Result<Id> {
        let mut id = wanted;
        while self.path_of(&id).symlink_metadata().is_ok() {
            id = Id::random()?;
        }
        Ok(id)
    }

    /// Writes a new claim, or a known one that has grown, in one step.
    pub fn save(&mut self, claim: Claim) -> Result<()> {
        let path = self.path_of(&claim.id);
        let doing = format!("cannot write {}", claim.id.file());
        let text = match self.claims.get(&claim.id) {
            Some(old) => claim.to_text(Some((old, &fs::read(&path).context(&doing)?)))?,
            None => claim.to_text(None)?,
        };
        // A draft that a crash leaves in git's directory cannot get committed. That directory may
        // be on another device, though.
        let store = self.workspace.repository.as_ref().map(|it| it.store_dir());
        if store.is_none_or(|store| replace(&path, &text, &store).is_err()) {
            replace(&path, &text, &self.workspace.root.join(FOLDER)).context(&doing)?;
        }
        // Files must reach the disk in the order of writing. Not every system can sync a folder.
        let _ = self.folder.sync_all();
        self.claims.insert(claim);
        Ok(())
    }

    fn path_of(&self, id: &Id) -> PathBuf {
        self.workspace.root.join(&*id.file())
    }
}

fn open_folder(path: &Path) -> io::Result<File> {
    // The dot makes it fail at once on anything else, where a pipe would wait.
    File::open(path.join("."))
}

fn replace(path: &Path, text: &str, drafts: &Path) -> io::Result<()> {
    fs::create_dir_all(drafts)?;
    let mut draft = tempfile::Builder::new()
        .prefix(".claim-")
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(drafts)?;
    draft.write_all(text.as_bytes())?;
    draft.as_file().sync_all()?;
    draft.persist(path)?;
    Ok(())
}

fn load(folder: &Path) -> Result<Claims> {
    let entries = match fs::read_dir(folder).and_then(Iterator::collect::<io::Result<Vec<_>>>) {
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        entries => entries.context(format_args!("cannot list {FOLDER}"))?,
    };
    let files = entries.par_iter().map_init(Vec::new, |buffer, entry| {
        let name = entry.file_name();
        let path = RepoPath::new(&format!("{FOLDER}/{}", name_to_text(name.as_bytes())));
        let path = path.filter(is_claim_file)?;
        let claim = read_file(entry, buffer)
            .map_err(|error| format!("cannot be read: {error}"))
            .and_then(|()| Claim::parse(&path, buffer));
        Some((path, claim))
    });
    Ok(Claims::new(files.flatten_iter().collect()))
}

fn read_file(entry: &DirEntry, buffer: &mut Vec<u8>) -> io::Result<()> {
    if !entry.file_type()?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    buffer.clear();
    match File::open(entry.path())?.take(MOST_BYTES + 1).read_to_end(buffer)? as u64 {
        0..=MOST_BYTES => Ok(()),
        _ => Err(io::Error::other("it is larger than 8 MiB")),
    }
}
