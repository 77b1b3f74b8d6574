//! Holds a packet to a case's expectations.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::fixture::Section;
use crate::query::{row, select};
use crate::support::{Repo, text};

pub fn faults(repo: &Repo, impact: &Value, section: &Section<'_>) -> Vec<String> {
    let &Section { kind, argument, body } = section;
    let mut expected: Vec<String> = body.lines().map(str::to_owned).collect();
    let mut found: Vec<String> = match kind {
        "expect" => return line_faults(repo, impact, body),
        "rows" | "ordered" => {
            let (list, fields) = argument.split_once(": ").expect("LIST: FIELD...");
            select(impact, list).into_iter().map(|item| row(item, fields)).collect()
        }
        "run" => {
            let arguments: Vec<&str> = argument.split(' ').collect();
            repo.stdout(&arguments).trim_end().lines().map(str::to_owned).collect()
        }
        _ => panic!("unknown heading `{kind}`"),
    };
    if kind == "rows" {
        expected.sort();
        found.sort();
    }
    let fault = || format!("{kind} {argument}\nexpected:\n{body}\nfound:\n{}", found.join("\n"));
    (found != expected).then(fault).into_iter().collect()
}

fn line_faults(repo: &Repo, impact: &Value, body: &str) -> Vec<String> {
    assert!(!body.is_empty(), "nothing stands under `expect`");
    let mut faults = Vec::new();
    let mut allowed: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for line in body.lines().filter(|line| !line.is_empty()) {
        let (head, item) = line.split_once(": ").unwrap_or((line, ""));
        let (mode, key) = head.split_once(' ').unwrap_or(("", head));
        assert_eq!(item.is_empty(), mode == "no", "{line}");
        match mode {
            "only" => allowed.entry(key).or_default().push(item),
            "no" => drop(allowed.entry(key).or_default()),
            _ => assert!(matches!(mode, "" | "not"), "{line}"),
        }
        if key == "marked" {
            faults.extend(marked_fault(repo, impact, item));
        } else if mode != "no" {
            let all = reported(repo, impact, key, mode);
            let is_there = all.iter().flatten().any(|name| match key {
                "tests" => covers(name, item) || covers(item, name),
                "says" | "report" => name.contains(item),
                _ => name == item,
            });
            if is_there == (mode == "not") {
                faults.push(format!("{line}\nfound:\n{}", listed(all.iter())));
            }
        }
    }
    for (key, items) in allowed {
        let all = reported(repo, impact, key, "only");
        let is_allowed = |name: &String| items.iter().any(|item| covers(item, name));
        let extra = listed(all.iter().filter(|names| !names.iter().any(is_allowed)));
        if !extra.is_empty() {
            faults.push(format!("more {key} than expected:\n{extra}"));
        }
    }
    faults
}

/// Each thing that is reported under a key, as every item that stands for it, the fullest last.
fn reported(repo: &Repo, impact: &Value, key: &str, mode: &str) -> Vec<Vec<String>> {
    let named = |list: &str, ways: &[&str]| -> Vec<Vec<String>> {
        let names = |item| ways.iter().map(|fields| row(item, fields)).collect();
        select(impact, list).into_iter().map(names).collect()
    };
    match key {
        "tests" => named("tests.selected", &["id"]),
        "gaps" => named("gaps", &["path", "kind", "kind path", "scope kind path"]),
        "tier" => named("review.tier", &["suggested"]),
        "status" => named("tests", &["status"]),
        "says" => named("findings", &["cause.says message"]),
        "report" => vec![vec![repo.stdout(&repo.packet_arguments(&["--format", "text"]))]],
        "findings" => {
            let mut all = named("findings", &["rule", "rule path", "line"]);
            all.iter_mut().for_each(|names| names[2] = format!("{}:{}", names[1], names[2]));
            all
        }
        "consumers" => {
            let mut all =
                named("changes.relationships[depth=1]", &["consumer", "relation consumer"]);
            // A file that must not be a consumer may still be one at a remove.
            let is_indirect =
                |name: &str| name.starts_with("reexport ") || name.starts_with("registry-use ");
            for names in all.iter_mut().filter(|names| mode == "not" && is_indirect(&names[1])) {
                names.remove(0);
            }
            all
        }
        _ => panic!("unknown key `{key}`"),
    }
}

fn listed<'a>(all: impl Iterator<Item = &'a Vec<String>>) -> String {
    all.filter_map(|names| names.last()).cloned().collect::<Vec<_>>().join("\n")
}

fn covers(outer: &str, inner: &str) -> bool {
    let rest = inner.strip_prefix(outer);
    rest.is_some_and(|rest| {
        rest.is_empty() || rest.starts_with("::") || rest.starts_with(['[', '/'])
    })
}

fn marked_fault(repo: &Repo, impact: &Value, rule: &str) -> Option<String> {
    let grep = ["grep", "--untracked", "--line-number", "# <-"];
    let marked = text(&repo.command("git").args(grep).output().unwrap().stdout);
    let place = |line: &str| line.splitn(3, ':').take(2).collect::<Vec<_>>().join(" ");
    let mut expected: Vec<String> = marked.lines().map(place).collect();
    let findings = select(impact, &format!("findings[rule={rule}]"));
    let mut found: Vec<String> = findings.iter().map(|it| row(it, "path line")).collect();
    expected.sort();
    found.sort();
    let told: Vec<_> = findings.iter().map(|it| row(it, "path line cause.says message")).collect();
    (found != expected)
        .then(|| format!("{rule} is marked at {expected:?}\nfound:\n{}", told.join("\n")))
}
