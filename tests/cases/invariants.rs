//! What holds for every packet.

use std::fs;

use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::query::{row, select};
use crate::support::{Repo, text};

pub fn faults(repo: &Repo, document: &Value) -> Vec<String> {
    let mut faults = Vec::new();
    let readiness = row(document, "verification_packet.closure.readiness");
    if !["validate-only", "proof-only", "defer", "blocked"].contains(&&*readiness) {
        faults.push(format!("the readiness is a verdict: {readiness}"));
    }
    for link in select(document, "impact.changes.relationships") {
        let witnesses = select(link, "witnesses");
        if witnesses.is_empty() || !witnesses.iter().all(|witness| holds(repo, witness)) {
            faults.push(format!("no true witness for {link}"));
        }
    }
    let saved = repo.scratch.path().join("packet.json");
    fs::write(&saved, document.to_string()).unwrap();
    let checked = repo.caveat(&["check"]).arg(saved).output().unwrap();
    if !checked.status.success() {
        faults.push(format!("check: {}{}", text(&checked.stdout), text(&checked.stderr)));
    }
    faults
}

fn holds(repo: &Repo, witness: &Value) -> bool {
    let Ok(bytes) = fs::read(repo.root.join(row(witness, "path"))) else {
        return witness["side"] == "base";
    };
    let hash: String = Sha256::digest(&bytes).iter().map(|byte| format!("{byte:02x}")).collect();
    let lines = bytes.split_inclusive(|byte| *byte == b'\n').count() as u64;
    witness["sha256"] == hash && (1..=lines).contains(&witness["line"].as_u64().unwrap())
}
