//! Makes each file of `fixtures/cases` a test. `fixtures/README.md` gives the format.

mod expect;
#[path = "../integration/fixture.rs"]
mod fixture;
mod invariants;
mod query;
#[expect(dead_code, reason = "the other test program uses the rest")]
#[path = "../integration/support.rs"]
mod support;

use std::path::Path;

use fixture::{Section, Trees};
use serde_json::Value;
use support::Repo;

datatest_stable::harness! {
    { test = case, root = "fixtures/cases", pattern = r"\.case$" },
}

fn case(_: &Path, text: String) -> datatest_stable::Result<()> {
    let sections = fixture::sections(&text);
    let mut cases: Vec<&[Section<'_>]> = sections.chunk_by(|_, next| next.kind != "case").collect();
    let shared = if cases.len() > 1 && cases[0][0].kind != "case" { cases.remove(0) } else { &[] };
    assert!(!cases.is_empty(), "the file has no heading");
    let mut report = String::new();
    for case in cases {
        let (title, own) = match case {
            [Section { kind: "case", argument, .. }, own @ ..] => (*argument, own),
            own => ("", own),
        };
        for fault in faults(shared.iter().chain(own)) {
            report += &format!("\n[{title}] {fault}");
        }
    }
    assert!(report.is_empty(), "{report}");
    Ok(())
}

fn faults<'a>(sections: impl Iterator<Item = &'a Section<'a>>) -> Vec<String> {
    let mut trees = Trees::default();
    let expectations: Vec<_> = sections.filter(|section| !trees.apply(section)).collect();
    assert!(!expectations.is_empty(), "a case expects nothing");
    let repo = Repo::of(&trees);
    let document = repo.packet();
    let mut faults = invariants::faults(&repo, &document);
    faults.extend(cache_fault(&trees, &document));
    for section in expectations {
        faults.extend(expect::faults(&repo, &document["impact"], section));
    }
    faults
}

/// `fresh` was made with an empty cache. This one is made with the links of the base in it.
fn cache_fault(trees: &Trees, fresh: &Value) -> Option<String> {
    let repo = Repo::of(&Trees { base: trees.base.clone(), head: trees.base.clone() });
    // This fails where the base's settings do not load, which only leaves the cache empty.
    repo.caveat(&["packet", "."]).output().unwrap();
    (repo.changed_to(trees).packet() != *fresh).then(|| "the cache changes the packet".to_owned())
}
