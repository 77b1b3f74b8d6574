//! Surfaces that a whole file belongs to, going by its path and its first lines.

use super::edited::Edited;
use super::kind::{Happened, Kind, destruction_question};
use super::surfaces::destructive_sql;
use super::touch::Touch;
use crate::path::folder_of;
use crate::project::{self, Concern, FileKind};
use crate::text::{decode, is_among};

/// A generator leaves its note within this much of the start of a file.
const HEADER_BYTES: usize = 1024;
const HEADER_LINES: usize = 8;

/// For a file that is neither test code nor prose, and whose change can matter.
pub fn touches(file: &Edited) -> Vec<Touch> {
    let thing = file.quoted_name();
    let changed = |kind| Touch::changed(kind, &thing, file.start());
    if is_generated(file) {
        return vec![changed(Kind::GeneratedFiles)];
    }
    let path = file.path;
    let has_folder = |names| folder_of(path).split('/').any(|it| is_among(names, it));
    let stem = path.file_name().split('.').next().unwrap_or_default();
    vec![match path.extension().unwrap_or_default() {
        "sql" if has_folder("migrations migration migrate alembic") => {
            return sql_migration(file, &thing);
        }
        "tf" | "tfvars" | "bicep" => changed(Kind::Infrastructure),
        "yml" | "yaml" if is_cluster_manifest(file) => changed(Kind::Infrastructure),
        "yml" | "yaml" | "toml" if is_among("fly serverless Pulumi Chart kustomization", stem) => {
            changed(Kind::Infrastructure)
        }
        "proto" | "avsc" | "thrift" | "graphql" | "xsd" | "fbs" | "capnp" => {
            changed(Kind::SerializedFormats)
        }
        "json" | "yml" | "yaml" if matches!(stem, "openapi" | "swagger") => {
            changed(Kind::HttpRoutes)
        }
        "json" if path.ends_with(".schema.json") => changed(Kind::SerializedFormats),
        "cron" => changed(Kind::Jobs),
        _ if stem == "crontab" => changed(Kind::Jobs),
        _ if path.file_name().starts_with(".env") => changed(Kind::Settings),
        // It may build what runs in production, or only a developer's box.
        _ if project::is_container(path) => {
            Touch::of(Kind::Infrastructure, &thing, file.start(), Happened::Reworked).at_tier(2)
        }
        _ if FileKind::of(path) == FileKind::Other
            && has_folder("terraform k8s kubernetes helm ansible deploy infra") =>
        {
            changed(Kind::Infrastructure).guessed()
        }
        _ => return Vec::new(),
    }]
}

/// The surface of a changed key in a project file, or of a file that is all about one concern.
pub fn of_concern(file: &Edited, concern: Concern, line: u32) -> Option<Touch> {
    let (kind, what) = match concern {
        Concern::Data => return None,
        // It selects tests as a dependency does, and is reviewed as infrastructure.
        Concern::Dependencies if project::is_container(file.path) => return None,
        Concern::Checkers => (Kind::TestsAndCheckers, "checker settings in "),
        Concern::Pytest => (Kind::TestsAndCheckers, "test settings in "),
        Concern::Ci => (Kind::Ci, ""),
        Concern::Unparsed | Concern::Extension => (Kind::Build, ""),
        Concern::Build => (Kind::Build, "build settings in "),
        Concern::EntryPoints => (Kind::PublicApi, "the entry points in "),
        Concern::Dependencies if names_python(file, line) => (Kind::Dependencies, "the Python in "),
        Concern::Dependencies | Concern::ToolDependencies => (Kind::Dependencies, ""),
    };
    let at = if line > 1 { file.at(line) } else { file.start() };
    let touch = Touch::changed(kind, &format!("{what}`{}`", file.path.file_name()), at);
    Some(match concern {
        Concern::ToolDependencies => touch.at_tier(1),
        Concern::Extension => Touch { driver: "compiled code changed".to_owned(), ..touch },
        _ => touch,
    })
}

fn names_python(file: &Edited, line: u32) -> bool {
    let text = decode(file.latest().unwrap_or_default());
    let line = text.lines().nth(line.saturating_sub(1) as usize).unwrap_or_default();
    line.contains("python_requires")
}

/// What the words in a Python file's path suggest.
pub fn guess(file: &Edited) -> Option<Touch> {
    const WORDS: &[(Kind, &str)] = &[
        (Kind::Authentication, "auth authentication authorization permissions oauth security"),
        (Kind::Payments, "payment payments billing"),
        (Kind::Webhooks, "webhook webhooks"),
        (Kind::FeatureFlags, "feature_flags featureflags"),
        (Kind::Caches, "cache caching"),
    ];
    // Only the file and its folder count: higher up, a word names the product.
    let mut names = file.path.trim_end_matches(".py").rsplit('/').take(2);
    let (kind, word) = names.find_map(|name| {
        let is_named = |word: &&str| name == *word || name.split('_').any(|part| part == *word);
        WORDS.iter().find_map(|(kind, words)| Some((*kind, words.split(' ').find(is_named)?)))
    })?;
    let thing = format!("`{}` (\"{word}\" in its path)", file.path.file_name());
    Some(Touch::changed(kind, &thing, file.start()).guessed())
}

fn is_generated(file: &Edited) -> bool {
    let bytes = file.latest().unwrap_or_default();
    let head = decode(&bytes[..bytes.len().min(HEADER_BYTES)]).to_lowercase();
    let mut notes = head
        .lines()
        .take(HEADER_LINES)
        .filter(|line| line.trim_start().starts_with(['#', '/', '"', '<', '-']));
    let says_so = |line: &str| {
        ["@generated", "automatically generated", "auto-generated", "autogenerated"].iter().any(
            |it| {
                line.split_once(it)
                    .is_some_and(|(before, _)| before.split_whitespace().count() <= 4)
            },
        ) || (line.contains("generated") && line.contains("do not edit"))
    };
    let is_migration = file.path.contains("migrations/") || file.path.contains("/versions/");
    file.path.ends_with("_pb2.py")
        || file.path.ends_with("_pb2_grpc.py")
        || (!is_migration && notes.any(says_so))
}

fn is_cluster_manifest(file: &Edited) -> bool {
    let text = decode(file.latest().unwrap_or_default());
    let has = |key| text.lines().any(|line| line.starts_with(key));
    (has("apiVersion:") && has("kind:") && has("metadata:")) || has("AWSTemplateFormatVersion")
}

fn sql_migration(file: &Edited, thing: &str) -> Vec<Touch> {
    let [old, new] = file.texts().map(|text| destructive_sql(&text));
    let undoes =
        file.path.file_name().split(['.', '_', '-']).any(|it| matches!(it, "down" | "rollback"));
    let added =
        new.iter().filter(|(_, says)| !undoes && old.iter().all(|(_, before)| before != says));
    let named = added.map(|(line, says)| {
        let touch = Touch::changed(Kind::Migrations, says, file.at(*line));
        touch.at_tier(3).asking(destruction_question(says))
    });
    let happened = match (file.old, file.new) {
        (None, _) if file.has_base => Happened::Added,
        (_, None) => Happened::Removed,
        _ => Happened::Changed,
    };
    named.chain([Touch::of(Kind::Migrations, thing, file.start(), happened)]).collect()
}
