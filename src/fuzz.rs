//! Feeds damaged input to everything that reads bytes from outside. Nothing may panic.
//!
//! Each target runs a few seeded cases, or as many as fit in `CAVEAT_FUZZ_SECONDS`.

mod mutate;
mod project;

use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::analysis::{Analysis, Options};
use crate::claims::Claim;
use crate::hash::ContentHash;
use crate::path::RepoPath;
use crate::python::{self, Facts};
use crate::render::{self, Verbosity};
use crate::store::cache::Cache;
use crate::store::pack;
use crate::{capture, check, hook};
use mutate::{Dice, shrink};

const CASES: u64 = 300;

#[test]
fn facts() {
    let seeds = [fixtures("", "py"), fixtures("cases", "case")].concat();
    fuzz(&seeds, |source| {
        let stored = python::facts(source).to_bytes();
        assert_eq!(Facts::from_bytes(&stored).unwrap().to_bytes(), stored);
        python::comments(&python::text(source));
        let _ = python::Ast::parse(source).map(python::Ast::into_hashes);
    });
}

fn sample_capture() -> crate::packet::Capture {
    let sample = render::read_packet(&fixtures("packets", "yaml")[0]).unwrap().to_document();
    sample.unwrap().impact.capture
}

/// For a text in the format of `fixtures/cases/`.
pub fn snapshot_of(case: &[u8]) -> capture::Snapshot {
    project::snapshot(case, sample_capture())
}

#[test]
fn analysis() {
    let record = sample_capture();
    fuzz(&fixtures("cases", "case"), |case| {
        let snapshot = project::snapshot(case, record.clone());
        let document =
            Analysis::open(snapshot, Cache::disabled()).packet(&Options::default(), None);
        assert!(document.impact.gaps.iter().all(|gap| !gap.reason.contains("a bug in caveat")));
        render::text(&document, Verbosity::Full);
    });
}

#[test]
fn ref_lines() {
    let (new, old, none) = ("a1".repeat(20), "b2".repeat(32), "0".repeat(40));
    let seeds = [
        format!("refs/heads/a {new} refs/heads/a {none}\nrefs/tags/v1 {new} refs/tags/v1 {new}\n"),
        format!("(delete) {none} refs/heads/é {new}\r\n"),
        format!("HEAD@{{1 day ago}} {old} refs/for/main {old}"),
    ];
    fuzz(&seeds.map(String::into_bytes), |lines| {
        for update in hook::parse_ref_lines(lines).unwrap_or_default() {
            assert!(update.remote_ref.ends_with(update.name()));
            // Ids go to git as arguments.
            for id in update.new.iter().chain(&update.old) {
                assert!(id.len() >= 40 && id.bytes().all(|byte| byte.is_ascii_hexdigit()));
            }
        }
    });
}

#[test]
fn path_lists() {
    let seeds = [
        b"src/a.py\r\n  ./b c.py \n\n\"\\303\\251\\t\\\".py\"\n".to_vec(),
        b"a.py\0../b\n.py\0\xff/\0".to_vec(),
        "\u{feff}é.py\r\nb/\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ];
    fuzz(&seeds, |list| {
        for entry in capture::parse_path_list(list) {
            assert!(!entry.is_empty());
            let Some(path) = RepoPath::new(&entry) else { continue };
            assert!(!path.starts_with('/') && path.split('/').all(|part| part != ".."));
        }
    });
}

#[test]
fn packets_and_claims() {
    let mut seeds = fixtures("packets", "yaml");
    let document = render::read_packet(&seeds[0]).unwrap().to_document().unwrap();
    seeds.push(render::to_json(&document).unwrap().into_bytes());
    seeds.push(render::markdown(&document).into_bytes());
    // Only YAML stays whole under most edits, so it is drawn more often.
    seeds.extend(vec![seeds[0].clone(); 5]);
    seeds.extend(fixtures("claims", "yaml"));
    let claim_files: Vec<RepoPath> = (files_below(&fixture_folder("claims")).iter())
        .map(|file| RepoPath::new(file.file_name().unwrap().to_str().unwrap()).unwrap())
        .collect();
    fuzz(&seeds, |bytes| {
        use_as_packet(bytes);
        let is_named = |file: &&RepoPath| {
            memchr::memmem::find(bytes, file.trim_end_matches(".yaml").as_bytes()).is_some()
        };
        claim_files.iter().filter(is_named).for_each(|file| use_as_claim(file, bytes));
    });
}

#[test]
fn cache() {
    let entries = ["", "one", "three"].map(|it| (ContentHash::of(it.as_bytes()), Vec::from(it)));
    let store = tempfile::tempdir().unwrap();
    let cache = Cache::open(store.path());
    entries.iter().for_each(|(hash, bytes)| cache.put(*hash, bytes.clone()));
    cache.close();
    let mut files = files_below(store.path()).into_iter();
    let file = files.find(|file| fs::read(file).unwrap().ends_with(b"e")).unwrap();
    let whole = fs::read(&file).unwrap();
    let build = u64::from_le_bytes(*whole.first_chunk().unwrap());
    assert_eq!(pack::parse_head(build, &whole, whole.len() as u64).unwrap().len(), entries.len());
    fuzz(&[whole], |bytes| {
        let size = bytes.len() as u64;
        for (_, slot) in pack::parse_head(build, bytes, size).unwrap_or_default() {
            assert!(slot.offset + slot.length as u64 <= size);
        }
        fs::write(&file, bytes).unwrap();
        let cache = Cache::open(store.path());
        for (hash, saved) in &entries {
            assert!(cache.get(hash).is_none_or(|read| read == *saved));
        }
    });
}

fn use_as_packet(bytes: &[u8]) {
    let Ok(packet) = render::read_packet(bytes) else { return };
    check::structure(&packet).text();
    let document = packet.to_document().ok();
    render::text_as_written(packet.summary(), document.as_ref(), Verbosity::Verbose);
    render::markdown_as_written(packet.summary(), document.as_ref());
    let Some(document) = document else { return };
    for verbosity in [Verbosity::Quiet, Verbosity::Normal, Verbosity::Full] {
        render::text(&document, verbosity);
    }
    render::markdown_within(&document, 4000, "Cut.", Some("https://forge.invalid/blob"));
    let [yaml, json] = [render::to_yaml(&document), render::to_json(&document)]
        .map(|written| render::read_packet(written.unwrap().as_bytes()).unwrap());
    assert!(yaml == json, "YAML and JSON read back differently");
}

fn use_as_claim(file: &RepoPath, bytes: &[u8]) {
    let Ok(claim) = Claim::parse(file, bytes) else { return };
    for old in [None, Some((&claim, bytes))] {
        let written = claim.to_text(old).unwrap();
        assert_eq!(Claim::parse(file, written.as_bytes()).as_ref(), Ok(&claim));
    }
}

fn fuzz(seeds: &[Vec<u8>], target: impl Fn(&[u8])) {
    let seconds = std::env::var("CAVEAT_FUZZ_SECONDS").ok();
    let seconds = seconds.map(|it| it.parse().expect("CAVEAT_FUZZ_SECONDS is a whole number"));
    let end = seconds.map(|seconds| Instant::now() + Duration::from_secs(seconds));
    let fails = |input: &[u8]| catch_unwind(AssertUnwindSafe(|| target(input))).is_err();
    let mut case = 0;
    while end.map_or(case < CASES, |end| Instant::now() < end) {
        let input = Dice::for_case(case).mutant(seeds);
        if fails(&input) {
            panic!("case {case} fails, as does b\"{}\"", shrink(input, fails).escape_ascii());
        }
        case += 1;
    }
    println!("{case} cases");
}

fn fixtures(folder: &str, extension: &str) -> Vec<Vec<u8>> {
    let mut files = files_below(&fixture_folder(folder));
    files.retain(|file| file.extension().is_some_and(|it| it == extension));
    files.iter().map(|file| fs::read(file).unwrap()).collect()
}

fn fixture_folder(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures").join(name)
}

fn files_below(folder: &Path) -> Vec<PathBuf> {
    let mut walk = ignore::WalkBuilder::new(folder);
    let entries = walk.standard_filters(false).sort_by_file_path(Path::cmp).build();
    entries.map(|entry| entry.unwrap().into_path()).filter(|path| path.is_file()).collect()
}
