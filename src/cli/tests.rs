//! `caveat tests`

use std::collections::BTreeSet;
use std::fmt::Write;
use std::process::ExitCode;
use std::str::FromStr;

use super::output::{print, say};
use super::selection::SelectionArgs;
use crate::analyse::{Options, analyse};
use crate::capture::Workspace;
use crate::error::Result;
use crate::packet::{Basis, GapScope, Impact, SelectedTest, Side};
use crate::words::{as_argument, count, printable, some_of};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: SelectionArgs,
    /// Show each test's shortest reason, from the change to the test
    #[arg(long)]
    why: bool,
    /// List only the K-th of N parts, for a CI matrix
    #[arg(long, value_name = "K/N")]
    shard: Option<Shard>,
}

#[derive(Clone, Copy)]
struct Shard {
    index: usize,
    of: usize,
}

pub fn run(Args { selection, why, shard }: Args) -> Result<ExitCode> {
    let workspace = Workspace::discover()?;
    let (snapshot, cache) = selection.capture_in(&workspace, None)?;
    let impact = analyse(&snapshot, &Options::default(), cache).impact;
    let here = workspace.locate_arguments(&[".".into()])?.pop().unwrap_or_default();
    let runnable = impact.tests.runnable_in(&here);
    let Shard { index, of } = shard.unwrap_or(Shard { index: 0, of: 1 });

    let mut text = String::new();
    let mut listed = 0;
    for test in runnable.iter().skip(index).step_by(of) {
        let argument = as_argument(test.id_in(&here).unwrap_or(&test.id));
        let basis = if why && test.basis == Basis::Possible { "  (possible)" } else { "" };
        let _ = writeln!(text, "{argument}{basis}");
        if why {
            explain(&impact, test, &mut text);
        }
        listed += 1;
    }
    print(&text)?;
    let outside = impact.tests.selected.iter().filter(|test| test.id_in(&here).is_none()).count();
    notes(&impact, listed, outside, impact.tests.selected.len() - outside - runnable.len())
        .iter()
        .for_each(|note| say(format_args!("caveat: {}", printable(note))));
    Ok(ExitCode::SUCCESS)
}

fn explain(impact: &Impact, test: &SelectedTest, text: &mut String) {
    let steps: Vec<_> = impact.tests.reason(test).collect();
    for step in steps.iter().rev() {
        let line = step.line.map(|line| format!(":{line}")).unwrap_or_default();
        let side = if step.side == Side::Base { " (base)" } else { "" };
        let _ =
            writeln!(text, "    {}{line}{side}  {}", printable(&step.path), printable(&step.says));
    }
}

fn notes(impact: &Impact, listed: usize, elsewhere: usize, in_examples: usize) -> Vec<String> {
    let tests = &impact.tests;
    let mut notes =
        vec![format!("{} of {} can see this change.", tests.count, count(tests.total, "test"))];
    if !tests.escalations.is_empty() {
        let causes = tests.escalations.iter().map(|it| format!("{} {}", it.path, it.reason));
        notes.push(format!("The whole suite is selected: {}.", some_of(causes, 2)));
    }
    if elsewhere > 0 {
        notes
            .push(format!("Left out: {} outside the current directory.", count(elsewhere, "line")));
    }
    if in_examples > 0 {
        let lines = count(in_examples, "line");
        notes
            .push(format!("Left out: {lines} in examples that pytest does not collect from here."));
    }
    let projects: BTreeSet<_> = tests.selected.iter().map(|test| &test.project).collect();
    if elsewhere == 0 && projects.len() > 1 {
        let names = projects.iter().map(|root| if root.is_empty() { "." } else { root.as_str() });
        notes.push(format!(
            "The tests belong to several pytest projects; run this in each: {}.",
            some_of(names, 6)
        ));
    }
    let gaps: Vec<_> = impact.gaps.iter().filter(|gap| gap.scope == GapScope::Change).collect();
    if !gaps.is_empty() {
        let places = gaps.iter().map(|gap| {
            format!(
                "{}{} {}",
                gap.path,
                gap.line.map(|line| format!(":{line}")).unwrap_or_default(),
                gap.reason
            )
        });
        notes.push(format!("The list is incomplete: {}", some_of(places, 2)));
    }
    if listed == 0 {
        notes.push(
            "The list is empty, and pytest runs everything when given nothing: use `xargs -r`."
                .to_owned(),
        );
    }
    notes.push(tests.note.clone());
    notes
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers =
            text.split_once('/').and_then(|(k, n)| k.parse::<usize>().ok().zip(n.parse().ok()));
        let shard =
            numbers.filter(|(k, n)| (1..=*n).contains(k)).map(|(k, of)| Self { index: k - 1, of });
        shard.ok_or("expected K/N with K from 1 to N, such as 2/4")
    }
}
