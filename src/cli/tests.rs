//! `caveat tests`

use std::collections::BTreeSet;
use std::fmt::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::str::FromStr;

use super::output::{print, tell};
use super::record::RecordArgs;
use super::selection::SelectionArgs;
use crate::analysis::{Analysis, Options};
use crate::capture::{Presence, Snapshot, Workspace};
use crate::error::{Context, Failure, Result};
use crate::packet::{Basis, GapScope, Impact, SelectedTest, Side, digest};
use crate::runtime::{KnownSuite, RunnerSelection};
use crate::verify::arguments::{self, Argument};
use crate::words::{as_argument, count, printable, some_of};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: SelectionArgs,
    #[command(flatten)]
    record: RecordArgs,
    /// Show each test's shortest reason, from the change to the test
    #[arg(long)]
    why: bool,
    /// List only the K-th of N parts, for a CI matrix
    #[arg(long, value_name = "K/N")]
    shard: Option<Shard>,
    /// Print dotted labels, for unittest and Django's runner
    #[arg(long)]
    labels: bool,
    /// End each test with a NUL and not a newline, for `xargs -0`
    #[arg(short = '0', long, visible_short_alias = 'z', conflicts_with = "why")]
    null: bool,
    /// Print what the pytest plugin of this version reads
    #[arg(long, hide = true)]
    for_plugin: bool,
}

#[derive(Clone, Copy)]
struct Shard {
    index: usize,
    of: usize,
}

pub fn run(args: Args) -> Result<()> {
    let (labels, null, is_list) = (args.labels, args.null, !args.for_plugin);
    let crashed = |_| Err(Failure::input("a bug in caveat stopped the analysis"));
    let listed = catch_unwind(AssertUnwindSafe(|| list(args))).unwrap_or_else(crashed);
    listed.map_err(|mut failure| {
        if is_list {
            let lines = failure.hint.take().into_iter().chain([list_everything(labels, null)]);
            failure.hint = Some(Vec::from_iter(lines).join("\n"));
        }
        failure
    })
}

/// For a command line that does not parse, as `tests --since $UNSET -0` does not.
pub fn after_wrong_usage() {
    let words = Vec::from_iter(std::env::args_os().skip(1));
    let has = |flags: &[&str]| words.iter().any(|word| flags.iter().any(|flag| word == flag));
    if words.first().is_some_and(|command| command == "tests") {
        tell(list_everything(has(&["--labels"]), has(&["-0", "-z", "--null"])));
    }
}

/// A pipe hides the exit code, and `xargs -r` would run no test and succeed. Says what it printed.
fn list_everything(labels: bool, null: bool) -> String {
    // unittest refuses `.`, and discovers the tests when nothing follows `--`.
    let everything = if labels { "--" } else { "." };
    let _ = print(&format!("{everything}{}", if null { '\0' } else { '\n' }));
    format!("There is no list, so `{everything}` is printed, which runs every test.")
}

/// An empty list for a mistyped path would say that no test can see the change.
fn refuse_unknown_paths(snapshot: &Snapshot) -> Result<()> {
    let missing = || snapshot.selected.iter().filter(|it| it.presence == Presence::Missing);
    let is_all = missing().count() == snapshot.selected.len();
    missing().find(|it| is_all || it.path.contains("::")).map_or(Ok(()), |it| {
        Err(Failure::input(format!("`{}` matches no file", it.path)).hint(
            "name files or folders, not symbols, and for a deleted file a --base that has it",
        ))
    })
}

fn list(Args { selection, record, why, shard, labels, null, for_plugin }: Args) -> Result<()> {
    let workspace = Workspace::discover()?;
    let analysis = selection.open(&workspace, None)?;
    refuse_unknown_paths(analysis.snapshot())?;
    let record = record.open(&workspace, analysis.snapshot());
    let impact = analysis.packet(&Options::default(), record.as_ref()).impact;
    if for_plugin {
        return tell_plugin(&workspace, &analysis, &impact);
    }
    let here = workspace.locate_arguments(&[".".into()])?.pop().unwrap_or_default();
    let runnable = impact.tests.runnable_in(&here);
    let Shard { index, of } = shard.unwrap_or(Shard { index: 0, of: 1 });

    let name = if labels { arguments::labels } else { arguments::for_pytest };
    let all = name(&analysis, &runnable, &here);
    let part = Vec::from_iter(all.into_iter().skip(index).step_by(of));

    let end = if null { '\0' } else { '\n' };
    let mut text = String::new();
    for Argument { text: argument, test } in &part {
        let is_marked = why && test.basis != Basis::Witnessed;
        let basis = if is_marked { format!("  ({})", test.basis) } else { String::new() };
        let argument = if labels { printable(argument) } else { as_argument(argument).into() };
        let _ = write!(text, "{argument}{basis}{end}");
        if why {
            explain(&impact, test, &mut text);
        }
    }
    print(&text)?;
    if !null && part.iter().any(|it| it.text.contains([' ', '\'', '"'])) {
        tell("A path holds a space or a quote: use `caveat tests -0 | xargs -0`.");
    }
    let outside = impact.tests.selected.iter().filter(|test| test.id_in(&here).is_none()).count();
    let in_examples = impact.tests.selected.len() - outside - runnable.len();
    notes(&impact, part.len(), outside, in_examples).into_iter().for_each(tell);
    Ok(())
}

fn tell_plugin(workspace: &Workspace, analysis: &Analysis, impact: &Impact) -> Result<()> {
    let known = KnownSuite::find(analysis);
    let selected = Vec::from_iter(impact.tests.selected.iter().map(|test| test.id.clone()));
    let root = serde_json::to_value(&workspace.root).context("cannot name the repository")?;
    let selection = RunnerSelection { selected: &selected, known: Some(&known) };
    let gaps = gaps(impact).map(|gaps| printable(&gaps).into_owned());
    print(&serde_json::json!({ "root": root, "selection": selection, "gaps": gaps }).to_string())
}

/// Where a link to the change could be hidden.
fn gaps(impact: &Impact) -> Option<String> {
    let places = digest::gaps(impact, GapScope::Change).into_iter().map(|gap| {
        let line = gap.line.map(|line| format!(":{line}")).unwrap_or_default();
        format!("{}{line} {}", gap.path, gap.reason)
    });
    Some(some_of(places, 2)).filter(|places| !places.is_empty())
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
    if let Some(record) = &tests.record {
        notes.push(format!("Chosen with the record made {}.", record.age()));
        notes.extend(record.caution());
    }
    notes.extend(tests.record_hint().map(str::to_owned));
    if elsewhere > 0 {
        let lines = count(elsewhere, "line");
        notes.push(format!("Left out: {lines} outside the current directory."));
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
    notes.extend(gaps(impact).map(|gaps| format!("The list is incomplete: {gaps}")));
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
