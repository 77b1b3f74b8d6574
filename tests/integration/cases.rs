//! The small projects in `fixtures/cases`, each with a change and its known answers.
//!
//! Under `expect`, `consumers`, `tests`, `gaps` and `findings` list what must be reported, and
//! the same keys with `not_` what must not.

use std::fs;
use std::path::Path;

use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::support::{Repo, rows};

#[test]
fn links() {
    check_folder("links");
}

#[test]
fn reported_misses_of_other_tools() {
    check_folder("reported");
}

#[test]
fn findings() {
    check_folder("findings");
}

fn check_folder(name: &str) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/cases").join(name);
    let cases: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!cases.is_empty());
    let faults: Vec<String> = cases
        .iter()
        .flat_map(|path| {
            let case = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
            faults(&case).into_iter().map(|fault| format!("{}: {fault}", path.display()))
        })
        .collect();
    assert!(faults.is_empty(), "{faults:#?}");
}

fn faults(case: &Value) -> Vec<String> {
    let mut repo = Repo::empty();
    write(&repo, &case["files"]);
    repo.commit("base");
    repo.changed = write(&repo, &case["change"]);
    let impact = &repo.packet()["impact"];
    for link in relationships(impact) {
        for witness in link["witnesses"].as_array().filter(|list| !list.is_empty()).unwrap() {
            let bytes = fs::read(repo.root.join(witness["path"].as_str().unwrap())).unwrap();
            let hash: String =
                Sha256::digest(&bytes).iter().map(|byte| format!("{byte:02x}")).collect();
            assert_eq!(witness["sha256"], hash);
            let lines = bytes.split_inclusive(|byte| *byte == b'\n').count() as u64;
            assert!((1..=lines).contains(&witness["line"].as_u64().unwrap()), "{witness}");
        }
    }
    let mut faults = Vec::new();
    for (key, items) in case["expect"].as_object().unwrap() {
        let (wanted, kind) =
            key.strip_prefix("not_").map_or((true, key.as_str()), |kind| (false, kind));
        let items = items.as_array().unwrap().iter().map(|item| item.as_str().unwrap());
        let wrong = items.filter(|item| is_reported(impact, kind, item, wanted) != wanted);
        faults.extend(wrong.map(|item| format!("{key}: {item}")));
    }
    faults
}

fn is_reported(impact: &Value, kind: &str, item: &str, wanted: bool) -> bool {
    let covers =
        |outer: &str, inner: &str| inner == outer || inner.starts_with(&format!("{outer}::"));
    let has = |list: &Value, fields: &[&str]| rows(list, fields).iter().any(|row| row == item);
    match kind {
        "tests" => rows(&impact["tests"]["selected"], &["id"])
            .iter()
            .any(|id| covers(id, item) || covers(item, id)),
        "gaps" => has(&impact["gaps"], &["path"]),
        "findings" => {
            has(&impact["findings"], &["rule"]) || has(&impact["findings"], &["rule", "path"])
        }
        "consumers" => relationships(impact).filter(|link| link["depth"] == 1).any(|link| {
            let (relation, consumer) = (link["relation"].as_str().unwrap(), &link["consumer"]);
            // A file that must not be a consumer may still be one at a remove.
            let counts = wanted || !matches!(relation, "reexport" | "registry-use");
            item.strip_prefix(&format!("{relation} ")).is_some_and(|path| consumer == path)
                || (counts && consumer == item)
        }),
        _ => panic!("unknown expectation `{kind}`"),
    }
}

fn relationships(impact: &Value) -> impl Iterator<Item = &Value> {
    impact["changes"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|change| change["relationships"].as_array().unwrap())
}

/// Null deletes a file, and `{"latin1": text}` saves one in that encoding.
fn write(repo: &Repo, files: &Value) -> Vec<String> {
    let files = files.as_object().unwrap();
    for (path, content) in files {
        match content {
            Value::Null => repo.remove(path),
            Value::String(text) => repo.write(path, text),
            _ => repo.write(
                path,
                content["latin1"].as_str().unwrap().chars().map(|c| c as u8).collect::<Vec<_>>(),
            ),
        }
    }
    files.keys().cloned().collect()
}
