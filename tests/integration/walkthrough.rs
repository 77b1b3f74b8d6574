//! The walk-through and the README show what caveat really prints.

use crate::support::{Repo, text};

const PAGE: &str = include_str!("../../docs/walkthrough.md");

fn blocks<'p>(page: &'p str, language: &str) -> Vec<&'p str> {
    let opening = format!("{language}\n");
    page.split("```").skip(1).step_by(2).filter_map(|it| it.strip_prefix(&opening)).collect()
}

#[test]
fn each_command_prints_what_the_page_shows() {
    let mut repo = Repo::empty();
    let run = |repo: &Repo, script: &str| {
        let mut shell = repo.command("sh");
        let output = shell.env("CAVEAT", env!("CARGO_MANIFEST_DIR")).args(["-ec", script]).output();
        let output = output.unwrap();
        assert!(output.status.success(), "{script}: {}", text(&output.stderr));
        text(&output.stdout)
    };
    repo.root.pop();
    run(&repo, blocks(PAGE, "sh")[0]);
    repo.root.push("shop");
    let sessions = format!("\n{}", blocks(PAGE, "console").concat());
    let steps = Vec::from_iter(sessions.split("\n$ ").skip(1));
    assert!(steps.len() > 5);
    for step in steps {
        let (command, shown) = step.split_once('\n').unwrap_or((step, ""));
        assert_eq!(run(&repo, command).trim_end(), shown.trim_end(), "{command}");
    }
}

#[test]
fn the_readme_shows_a_report_of_the_walkthrough() {
    assert!(PAGE.contains(blocks(include_str!("../../README.md"), "text")[0]));
}
