//! The review of changes that are too large to write out in `fixtures/cases`.

use crate::support::{Repo, rows};

#[test]
fn reach_is_wide_only_if_many_use_what_changed() {
    let users: String =
        (0..25).map(|n| format!("#- both user{n}.py\nfrom tax import rate\nrate()\n")).collect();
    let drivers = |tax: &str| {
        let packet = Repo::new(&format!("{users}#- both tax.py\n{tax}")).packet();
        rows(&packet["impact"]["review"]["tier"]["drivers"], &["tier", "says"])
    };
    let local = "1 local behaviour changed";
    assert_eq!(
        drivers("def rate(): return «1→2»"),
        ["2 wide reach (25 files outside tests)", local]
    );
    assert_eq!(drivers("def rate(): ...\ndef other(): return «1→2»"), [local]);
}
