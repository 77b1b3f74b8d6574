//! `caveat claim`

use std::path::Path;

use serde::Serialize;

use super::answer::AnswerFormat;
use super::output;
use crate::capture::Workspace;
use crate::claims::dependents::{self, Dependee, Dependents};
use crate::claims::{self, Address, Claims, Id, answer, edit, text};
use crate::error::{Failure, Result};
use crate::git::name_on_disk;
use crate::packet::Gap;
use crate::path::RepoPath;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: ClaimCommand,
    /// How to print the answer
    #[arg(long, global = true, value_enum, default_value = "text")]
    format: AnswerFormat,
}

#[derive(clap::Subcommand)]
enum ClaimCommand {
    /// Record a claim, pinned to the code as it is now, and print its id
    Add {
        /// What must stay true, and why
        text: String,
        /// A file or a symbol that it is about; may be repeated
        #[arg(long, required = true, value_name = "PATH[::SYMBOL]")]
        on: Vec<String>,
        /// A claim that it rests on; may be repeated
        #[arg(long, value_name = "ID")]
        built_on: Vec<String>,
        /// An alternative that was considered and rejected; may be repeated
        #[arg(long, value_name = "TEXT")]
        rejected: Vec<String>,
    },
    /// Append a version, pinned afresh
    Revise {
        /// The claim's id, or enough of its start
        id: String,
        /// The new words [default: the same]
        text: Option<String>,
    },
    /// Withdraw a claim, and keep its history
    Retract {
        /// The claim's id, or enough of its start
        id: String,
        /// Why it no longer holds
        #[arg(long, value_name = "TEXT")]
        why: String,
    },
    /// Retract a claim, and add its successor on other code
    Move {
        /// The claim's id, or enough of its start
        id: String,
        /// The successor's subject, in place of all the old ones; may be repeated
        #[arg(long, required = true, value_name = "PATH[::SYMBOL]")]
        to: Vec<String>,
    },
    /// Move the claims on files that git shows renamed
    FollowRenames,
    /// List the current claims
    List {
        /// Only those on this folder, file or symbol
        #[arg(value_name = "PATH[::SYMBOL]")]
        place: Option<String>,
    },
    /// Show every version of a claim, also if it is retracted
    History {
        /// The claim's id, or enough of its start
        id: String,
    },
    /// List the current claims and the saved packets that were built on a claim
    Dependents {
        /// A claim, or code that stands for the claims on it
        #[arg(value_name = "ID|PATH[::SYMBOL]")]
        target: String,
    },
}

pub fn run(Args { command, format }: Args) -> Result<()> {
    let workspace = &Workspace::discover()?;
    let places = |given: &[String]| -> Result<Vec<Address>> {
        given.iter().map(|given| place(workspace, given)).collect()
    };
    match command {
        ClaimCommand::Add { text, on, built_on, rejected } => {
            let added = edit::add(workspace, &text, &places(&on)?, &built_on, &rejected)?;
            print(format, &added, &added.gaps, |added| format!("{}\n", added.id))?;
            output::say(match is_ignored(workspace, &added.file) {
                true => {
                    format!("caveat: warning: git ignores {}, so no packet shows it", added.file)
                }
                false => format!("caveat: {} is held until you commit it", added.file),
            });
            Ok(())
        }
        ClaimCommand::Revise { id, text } => {
            let revised = edit::revise(workspace, &id, text.as_deref())?;
            print(format, &revised, &revised.gaps, text::changed)
        }
        ClaimCommand::Retract { id, why } => {
            let retracted = edit::retract(workspace, &id, &why)?;
            print(format, &retracted, &retracted.gaps, text::changed)
        }
        ClaimCommand::Move { id, to } => {
            let moved = edit::move_to(workspace, &id, &places(&to)?)?;
            print(format, &moved, &moved.gaps, |moved| text::moved(&moved.moved))
        }
        ClaimCommand::FollowRenames => {
            let followed = edit::follow_renames(workspace)?;
            print(format, &followed, &followed.gaps, text::followed)
        }
        ClaimCommand::List { place: given } => {
            let claims = claims::read(workspace)?;
            let place = match given {
                Some(given) => known_place(workspace, &claims, &given)?,
                None => Address { path: RepoPath::root(), symbol: None },
            };
            let list = answer::list(workspace, &claims, &place)?;
            print(format, &list, &list.gaps, |list| text::list(list, &place))
        }
        ClaimCommand::History { id } => {
            let claims = claims::read(workspace)?;
            let history = answer::history(workspace, &claims, claims.find(&id)?)?;
            print(format, &history, &history.gaps, text::history)
        }
        ClaimCommand::Dependents { target: given } => {
            let claims = claims::read(workspace)?;
            let found = dependents_of(workspace, &claims, &given)?;
            print(format, &found, &found.gaps, text::dependents)
        }
    }
}

fn print<T: Serialize>(
    format: AnswerFormat,
    answer: &T,
    gaps: &[Gap],
    text: impl Fn(&T) -> String,
) -> Result<()> {
    for Gap { path, reason, .. } in gaps {
        output::tell(format_args!("not read: {path} {reason}"));
    }
    format.print_as(answer, text)
}

/// A word is a path if there is such a file or folder, and an id otherwise.
fn dependents_of(workspace: &Workspace, claims: &Claims, given: &str) -> Result<Dependents> {
    let ask = |target| dependents::dependents(workspace, claims, &target);
    let is_path = claims.get(given).is_none() && Path::new(given).exists();
    if let Some(id) = Id::try_from(given.to_owned()).ok().filter(|_| !is_path) {
        let found = ask(Dependee::Claim(claims.try_find(given)?.map_or(id, |it| it.id.clone())));
        if found.resolves || found.dependents_count > 0 {
            return Ok(found);
        }
        let gone = known_place(workspace, claims, given).map_err(|_| {
            Failure::input(format!("`{given}` is neither the id of a claim here nor a path"))
                .hint("`caveat claim list` shows the ids; it may be on another branch")
        })?;
        return Ok(ask(Dependee::Code(gone)));
    }
    Ok(ask(Dependee::Code(known_place(workspace, claims, given)?)))
}

/// `Class::method`, as pytest writes it, is taken for `Class.method`.
fn place(workspace: &Workspace, given: &str) -> Result<Address> {
    let (path, symbol) = given.split_once("::").map_or((given, None), |(a, b)| (a, Some(b)));
    let path = workspace.locate_arguments(&[path.into()])?.remove(0);
    Ok(Address { path, symbol: symbol.map(|symbol| symbol.replace("::", ".")) })
}

/// Refuses a place that is not there and never had a claim, so that a slip does not read as "none".
fn known_place(workspace: &Workspace, claims: &Claims, given: &str) -> Result<Address> {
    let place = place(workspace, given)?;
    if claims.ever_on(&place).next().is_none() {
        if !workspace.root.join(name_on_disk(&place.path)).exists() {
            return Err(Failure::input(format!("`{place}` does not exist, and never had a claim"))
                .hint("paths are relative to the current directory"));
        } else if place.symbol.is_some() {
            place.pin(&workspace.root)?;
        }
    }
    Ok(place)
}

fn is_ignored(workspace: &Workspace, file: &RepoPath) -> bool {
    let rules = workspace.repository.as_ref().and_then(|it| it.ignores(&it.index().ok()?).ok());
    rules.is_some_and(|mut rules| rules.matches(file, false))
}
