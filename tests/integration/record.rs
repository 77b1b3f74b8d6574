//! `caveat record`, and the selection that rests on it.

mod ageing;
mod changes;
mod command;
mod hazards;

use std::collections::BTreeSet;

use serde_json::Value;

use crate::support::Repo;

/// A repository in which `rules.run(NAME)` calls the function NAME, which gives 7. The code shows
/// only that whoever runs one rule may run all.
fn with_rules(names: &str, fixture: &str) -> Repo {
    let names = Vec::from_iter(names.split_whitespace());
    let rules =
        String::from_iter(names.iter().map(|name| format!("def {name}():\n    return 7\n")));
    let table = String::from_iter(names.iter().map(|name| format!("'{name}': {name}, ")));
    Repo::new(&format!(
        "#- both rules.py\n{rules}RULES = {{{table}}}\ndef run(name):\n    return RULES[name]()\n\
         #- both pytest.ini\n[pytest]\npythonpath = .\n{fixture}"
    ))
}

fn record(repo: &Repo, command: &str) -> String {
    let arguments = Vec::from_iter(["record", "--"].into_iter().chain(command.split_whitespace()));
    repo.stderr(0, &arguments)
}

fn edit(repo: &Repo, path: &str, old: &str, new: &str) {
    let text = repo.read(path);
    assert_eq!(text.matches(old).count(), 1, "`{old}` in {path}");
    repo.write(path, text.replace(old, new));
}

fn change_rule(repo: &Repo, name: &str) {
    edit(
        repo,
        "rules.py",
        &format!("def {name}():\n    return 7"),
        &format!("def {name}():\n    return 8"),
    );
}

fn tests_of(repo: &Repo) -> Value {
    repo.json(&["packet", "--since", "HEAD"])["impact"]["tests"].take()
}

/// The last part of each selected id without `test_`, sorted. The change is then undone.
fn selected(repo: &Repo) -> String {
    let listed = repo.stdout(&["tests", "--since", "HEAD"]);
    repo.git(&["reset", "--quiet", "--hard"]);
    repo.git(&["clean", "--quiet", "--force", "-d"]);
    let names = listed.lines().filter_map(|id| id.rsplit([':', '/']).next());
    let names = BTreeSet::from_iter(names.map(|name| name.trim_start_matches("test_")));
    Vec::from_iter(names).join(" ")
}

/// Each line of `table` is a rule, a colon, and what a change to that rule selects.
fn assert_rules_select(repo: &Repo, table: &str) {
    let expected = Vec::from_iter(table.trim().lines().map(str::trim));
    let found = expected.iter().map(|line| {
        let rule = line.split_once(':').unwrap().0;
        change_rule(repo, rule);
        format!("{rule}: {}", selected(repo)).trim_end().to_owned()
    });
    assert_eq!(Vec::from_iter(found).join("\n"), expected.join("\n"));
}
