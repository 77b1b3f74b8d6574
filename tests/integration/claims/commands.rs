//! Each command's answers and refusals.

use super::*;

#[test]
fn bad_input_is_refused_and_writes_nothing() {
    let repo = shop();
    let added = claim(&repo, &["add", "a", "--on", CHARGE, "--rejected", "b"]);
    let (id, alternative) = (added["id"].as_str().unwrap(), added["rejected"][0].as_str().unwrap());
    let gone = add(&repo, "c", CHARGE, &[]);
    claim(&repo, &["retract", &gone, "--why", "no"]);
    repo.commit("claims");
    let refusals: [(&[&str], &str); 15] = [
        (&["add", " ", "--on", CHARGE], "the claim is empty"),
        (&["add", "x", "--on", "shop"], "`shop` does not exist, or is not a file"),
        (&["add", "x", "--on", "../x.py"], "leads outside the project"),
        (&["add", "x", "--on", "shop/billing.py::post"], "mean `shop/billing.py::Ledger.post`"),
        (&["add", "x", "--on", CHARGE, "--rejected", "y", "--built-on", "aa"], "no claim here"),
        (&["add", "x", "--on", CHARGE, "--built-on", &gone], "was retracted"),
        (&["add", "x", "--on", CHARGE, "--built-on", alternative], "is a rejected alternative"),
        (&["revise", &gone], "was retracted"),
        (&["revise", ""], "no claim here"),
        (&["retract", id, "--why", ""], "the reason is empty"),
        (&["move", id, "--to", CHARGE], "is already there"),
        (&["move", id, "--to", "nowhere.py"], "is not a file"),
        (&["list", "shop/biling.py"], "does not exist"),
        (&["dependents", "aa"], "neither the id of a claim here nor a path"),
        (&["dependents", "shop/billing.py::chrage"], "did you mean"),
    ];
    for (args, expected) in refusals {
        let said = repo.stderr(2, &[&["claim"], args].concat());
        assert!(said.contains(expected), "{args:?}: {said}");
    }
    assert_eq!(repo.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_pin_ignores_how_the_file_was_saved_and_where_the_symbol_stands() {
    let repo = shop();
    let id = add(&repo, "a", CHARGE, &["--on", "shop/billing.py"]);
    let freshness = || rows(&claim(&repo, &["list"])["claims"][0]["subjects"], &["freshness"]);
    repo.write("shop/billing.py", format!("\u{feff}{}", BILLING.replace('\n', "\r\n")));
    assert_eq!(freshness(), ["matches", "matches"]);
    repo.write("shop/billing.py", format!("import os\n{BILLING}"));
    assert_eq!(freshness(), ["matches", "changed"]);
    edit_charge(&repo);
    assert_eq!(freshness(), ["changed", "changed"]);
    assert_eq!(claim(&repo, &["revise", &id])["dependents_count"], 0);
    assert_eq!(freshness(), ["matches", "matches"]);
    repo.remove("shop/billing.py");
    assert_eq!(freshness(), ["missing", "missing"]);
    assert!(repo.stderr(2, &["claim", "revise", &id]).contains("caveat claim follow-renames"));
}

#[test]
fn dependents_are_matched_by_identity_and_named_once() {
    let repo = shop();
    let (one, other) = (add(&repo, "one", CHARGE, &[]), add(&repo, "other", CHARGE, &[]));
    claim(&repo, &["revise", &other]);
    let options =
        ["--built-on", &other, "--rejected", "no", "--built-on", &one, "--built-on", &one];
    let both = add(&repo, "both", "shop/queue.py", &options);
    let ask = |target: &str| {
        sorted(&claim(&repo, &["dependents", target])["dependents"], &["text", "matched_version"])
    };
    assert_eq!([ask(&one), ask(&other)], [["both 1"], ["both 2"]]);
    assert_eq!((ask(CHARGE).len(), ask("shop").len()), (3, 3));
    assert!(ask("shop/billing.py::refund").is_empty() && ask(&both).is_empty());

    claim(&repo, &["revise", &one]);
    claim(&repo, &["revise", &both]);
    assert_eq!(ask(&one), ["both 2"]);
    let said = repo.stdout(&["claim", "retract", &one, "--why", "no"]);
    assert!(said.contains("It has 1 dependent:"), "{said}");
    assert!(repo.stdout(&["claim", "revise", &both]).contains("It has 0 dependents."));

    repo.remove(file_of(&one));
    let found = claim(&repo, &["dependents", &one]);
    assert_eq!(found["resolves"], false);
    assert_eq!(rows(&found["dependents"], &["text", "matched_standing"]), ["both unresolved"]);
    assert!(repo.stdout(&["claim", "list"]).contains(&format!("{one} v2 (does not resolve here)")));
}

#[test]
fn the_edge_to_an_alternative_survives_whatever_happens_to_either() {
    let repo = shop();
    let added = claim(&repo, &["add", "a", "--on", CHARGE, "--rejected", "b"]);
    let (id, alternative) = (added["id"].as_str().unwrap(), added["rejected"][0].as_str().unwrap());
    assert_eq!(claim(&repo, &["revise", alternative, "b2"])["status"], "rejected");
    claim(&repo, &["retract", alternative, "--why", "misfiled"]);
    claim(&repo, &["revise", id]);
    claim(&repo, &["retract", id, "--why", "no"]);
    assert_eq!(
        rows(&claim(&repo, &["history", id])["versions"][1]["edges"], &["kind", "id", "standing"]),
        [format!("considered-and-rejected {alternative} retracted")]
    );
    assert_eq!(claim(&repo, &["history", alternative])["rejected_by"], json!([id]));
}

#[test]
fn renames_are_followed_through_history_and_keep_their_pins() {
    let repo = shop();
    add(&repo, "renamed twice", CHARGE, &["--on", "shop/hooks.py"]);
    let lost = add(&repo, "deleted", "shop/queue.py", &[]);
    repo.commit("claims");
    edit_charge(&repo);
    repo.git(&["mv", "shop/billing.py", "shop/pay [1].py"]);
    repo.commit("rename");
    repo.git(&["mv", "shop/pay [1].py", "shop/é.py"]);
    repo.remove("shop/queue.py");
    repo.commit("rename again");

    let mut from_below = repo.caveat(&["claim", "follow-renames"]);
    let said = text(&from_below.current_dir(repo.root.join("shop")).output().unwrap().stdout);
    assert!(said.contains(&format!("{lost} is on shop/queue.py, which is gone")), "{said}");
    assert_eq!(
        rows(
            &claim(&repo, &["list", "shop/é.py"])["claims"][0]["subjects"],
            &["path", "freshness"]
        ),
        ["shop/é.py changed", "shop/hooks.py matches"]
    );
}

#[test]
fn text_stays_text() {
    let repo = shop();
    let odd = "no: \"yes\" # é\n<<<<<<< \u{1b}[31m";
    add(&repo, odd, CHARGE, &[]);
    assert_eq!(listed(&repo), [odd]);
    assert!(repo.stdout(&["claim", "list"]).contains("# é\\n<<<<<<< \\u{1b}[31m\n"));
}

#[test]
fn a_claim_that_git_ignores_is_warned_of() {
    let repo = shop();
    repo.write(".gitignore", ".caveat/\n");
    assert!(repo.stderr(0, &["claim", "add", "a", "--on", CHARGE]).contains("git ignores"));
}
