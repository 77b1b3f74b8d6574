//! Which claims a packet cites.

use super::*;

fn packet(repo: &Repo) -> Value {
    repo.json(&["packet", "--since", "HEAD"])
}

/// In the packet's order of kinds, then by text.
fn cited(packet: &Value) -> Vec<String> {
    let links = packet["impact"]["declared_links"].as_array().unwrap().iter();
    let row = |link: &Value| {
        let said = link["claim"]["text"].as_str().unwrap_or("-");
        let word = |field: &str| link[field].as_str().unwrap().to_owned();
        (word("kind"), format!("{} {said} {}", word("kind"), word("freshness")))
    };
    let mut rows: Vec<_> = links.map(row).collect();
    rows.chunk_by_mut(|a, b| a.0 == b.0).for_each(<[_]>::sort);
    rows.into_iter().map(|(_, row)| row).collect()
}

/// Commits a claim on each place, with the place's last name for its text.
fn claimed(places: &[&str]) -> Repo {
    let repo = shop();
    for place in places {
        add(&repo, place.rsplit([':', '/']).next().unwrap(), &format!("shop/{place}"), &[]);
    }
    repo.commit("claims");
    repo
}

#[test]
fn claims_on_what_changed_come_first_and_those_on_its_consumers_follow() {
    let repo = claimed(&[
        "billing.py",
        "billing.py::charge",
        "billing.py::refund",
        "hooks.py",
        "hooks.py::on_payment",
        "hooks.py::on_ping",
        "queue.py",
    ]);
    edit_charge(&repo);
    let found = packet(&repo);
    assert_eq!(
        cited(&found),
        [
            "claim billing.py changed",
            "claim charge changed",
            "consumer-claim hooks.py matches",
            "consumer-claim on_payment matches"
        ]
    );
    let summary = &found["verification_packet"];
    assert!(summary["scope"]["must_not_change"].to_string().contains("charge (claim "));
    let ledger = rows(&summary["evidence_ledger"], &["evidence_kind", "supports"]);
    assert_eq!(ledger.iter().filter(|it| *it == "reviewer-claim partial").count(), 4);

    repo.write("shop/billing.py", format!("# A comment.\n{BILLING}"));
    assert_eq!(cited(&packet(&repo)), ["claim billing.py changed"]);
    assert_eq!(
        cited(&repo.json(&["packet", "shop/billing.py"]))[..3],
        ["claim billing.py changed", "claim charge matches", "claim refund matches"]
    );
}

#[test]
fn a_member_alters_its_class_and_a_class_that_goes_takes_its_members() {
    let repo =
        claimed(&["billing.py::Ledger", "billing.py::Ledger.post", "billing.py::Ledger::close"]);
    edit(&repo, "shop/billing.py", "return None", "return 0");
    assert_eq!(cited(&packet(&repo)), ["claim Ledger changed", "claim close changed"]);

    let gone = ["claim Ledger missing", "claim Ledger.post missing", "claim close missing"];
    edit(&repo, "shop/billing.py", "Ledger", "Book");
    assert_eq!(cited(&packet(&repo)), gone);
    repo.remove("shop/billing.py");
    assert_eq!(cited(&packet(&repo)), gone);
}

#[test]
fn a_claim_on_several_subjects_is_asked_about_once() {
    let repo = shop();
    repo.write("rates.csv", "a,1\n");
    add(&repo, "They agree", "rates.csv", &["--on", CHARGE, "--on", "shop/hooks.py"]);
    repo.commit("claim");
    repo.write("rates.csv", "a,2\n");
    edit_charge(&repo);
    assert_eq!(cited(&packet(&repo)), ["claim They agree changed"]);
}

#[test]
fn what_the_change_does_to_claims_is_pointed_out() {
    let repo = shop();
    let [revised, retracted, deleted, moved, _] =
        ["a", "b", "c", "d", "e"].map(|text| add(&repo, text, CHARGE, &[]));
    let with_alternative = claim(&repo, &["add", "f", "--on", CHARGE, "--rejected", "g"]);
    repo.commit("claims");
    claim(&repo, &["revise", &revised, "a2"]);
    claim(&repo, &["retract", &retracted, "--why", "no"]);
    claim(&repo, &["revise", with_alternative["rejected"][0].as_str().unwrap(), "g2"]);
    repo.remove(file_of(&deleted));
    let successor = claim(&repo, &["move", &moved, "--to", "shop/queue.py"])["id"].clone();
    add(&repo, "new", CHARGE, &[]);

    let found = packet(&repo);
    let (changed, withdrawn) = ("claim-revised", "claim-withdrawn - matches");
    let expected = [&format!("{changed} a2 matches"), &format!("{changed} f matches")];
    assert_eq!(cited(&found), [expected[0], expected[1], withdrawn, withdrawn, withdrawn]);
    let links = found["impact"]["declared_links"].as_array().unwrap();
    let of_move = links.iter().find(|link| link["target"] == *moved).unwrap();
    assert_eq!(of_move["claim"]["moved_to"], successor);
    assert_eq!(found["impact"]["gaps"], json!([]));
    repo.stdout(&["packet", "--since", "HEAD", "-o", "../packet.yaml"]);
    repo.stdout(&["check", "../packet.yaml"]);
}

#[test]
fn a_move_is_stated_and_asks_nothing() {
    let repo = shop();
    let id = add(&repo, "Stays idempotent", CHARGE, &[]);
    repo.commit("claim");
    let moved = claim(&repo, &["move", &id, "--to", "shop/queue.py"]);
    let successor = moved["id"].as_str().unwrap();

    let ledger = rows(&packet(&repo)["verification_packet"]["evidence_ledger"], &["claim"]);
    let entry = format!("Claim {id} (version 1) on `shop/billing.py` moved to claim {successor}.");
    assert!(ledger.contains(&entry), "{ledger:?}");
    let view = |args: &[&str]| repo.stdout(&[&["packet", "--since", "HEAD"], args].concat());
    for format in ["text", "markdown"] {
        let shown = view(&["--format", format]).replace('`', "");
        assert!(shown.contains(&format!("claim {id} moved to claim {successor}")), "{shown}");
        assert!(!shown.contains("withdraw"), "{shown}");
    }
    let context = repo.stdout(&["context", "--since", "HEAD"]);
    assert!(context.contains(&format!(": moved to claim {successor}\n")), "{context}");
    let note = view(&["--format", "text", "-q"]);
    assert_eq!(note.lines().count(), 1, "{note}");
}

#[test]
fn saved_packets_do_not_change_the_packet() {
    let repo = shop();
    let id = add(&repo, "Stays idempotent", CHARGE, &[]);
    add(&repo, "Replay is harmless", "shop/queue.py", &["--built-on", &id]);
    publish(&repo);
    edit_charge(&repo);
    repo.commit("change");
    let links = || repo.json(&["packet", "--since", "main"])["impact"]["declared_links"].clone();
    let before = links();
    push(&repo);
    assert_eq!(claim(&repo, &["dependents", &id])["dependents_count"], 2);
    assert_eq!((&before[0]["claim"]["dependents_count"], links()), (&json!(1), before.clone()));
}

#[test]
fn check_reports_a_packet_whose_claim_was_since_revised_or_retracted() {
    let repo = shop();
    let [id, withdrawn] = ["a", "b"].map(|text| add(&repo, text, CHARGE, &[]));
    publish(&repo);
    claim(&repo, &["retract", &withdrawn, "--why", "no"]);
    edit_charge(&repo);
    push(&repo);
    let saved = repo.json(&["show"]);
    repo.write("../whole.json", saved.to_string());
    repo.write("../summary.json", saved["verification_packet"].to_string());
    std::fs::remove_dir_all(repo.root.join(".git/caveat/packets")).unwrap();
    let expect = |fate: Option<&str>| {
        for file in ["../whole.json", "../summary.json"] {
            let run = repo.caveat(&["check", file, "--format", "json"]).output().unwrap();
            let report: Value = serde_json::from_slice(&run.stdout).unwrap();
            let mut defects = rows(&report["defects"], &["rule", "message"]);
            defects.retain(|defect| !defect.starts_with("stale"));
            let cites = format!("outdated-claim cites version 1 of claim {id}, which was since");
            assert_eq!(defects, Vec::from_iter(fate.map(|fate| format!("{cites} {fate}"))));
        }
    };
    expect(None);
    claim(&repo, &["revise", &id]);
    expect(Some("revised"));
    claim(&repo, &["retract", &id, "--why", "no"]);
    expect(Some("retracted"));
}

#[test]
fn a_file_that_is_not_utf_8_is_pinned_by_all_its_bytes() {
    let repo = shop();
    repo.write("prices.csv", b"caf\xe9\n");
    add(&repo, "prices", "prices.csv", &[]);
    repo.commit("claim");
    repo.write("prices.csv", b"caf\xe8\n");
    assert_eq!(cited(&packet(&repo)), ["claim prices changed"]);
}
