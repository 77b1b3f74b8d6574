//! The runs that are caveat's own idea, and the time that they may take.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use super::classify::Classes;
use super::functions::{ChangedFile, Function};
use super::lines::tests_of;
use super::session::{Session, collection_of};
use crate::error::Result;
use crate::packet::{RunClass, Side, TestChange};
use crate::path::RepoPath;
use crate::runtime::{
    Collection, Confinement, Limits, NO_BASE, Tests, Tree, Trial, WatchedFunctions,
};
use crate::words::count;

/// The default budget is this many times what the selected tests took, within these bounds.
const TIMES_THE_TESTS: u32 = 5;
const LEAST: Duration = Duration::from_secs(30);
const MOST: Duration = Duration::from_secs(120);
/// With more regressions than this, nobody is waiting to hear of subtler things.
const MOST_REGRESSIONS: usize = 4;
/// For a test, on top of a few times the slowest one's time.
const SLACK: Duration = Duration::from_secs(2);

pub const OUT_OF_TIME: &str = "the budget ran out";

pub struct Experiments<'s, 'a> {
    pub session: &'s Session<'a>,
    pub files: &'s [ChangedFile<'s>],
    pub functions: &'s [Function<'s>],
    pub until: Instant,
}

/// How long the experiments may take, or why there are none.
pub fn budget(session: &Session<'_>, classes: &Classes) -> Result<Duration, String> {
    let regressions = classes.values().filter(|it| it.class == RunClass::Regression).count();
    let default = (session.first.timing.whole * TIMES_THE_TESTS).clamp(LEAST, MOST);
    let has_run = session.first.endings.values().any(|it| it.is_pass());
    match session.options.settings.budget.map_or(default, |it| it.0) {
        Duration::ZERO => Err("the budget is 0".into()),
        _ if session.snapshot.base.is_none() => Err(NO_BASE.into()),
        _ if regressions > MOST_REGRESSIONS => {
            Err(format!("{} must be mended first", count(regressions, "regression")))
        }
        budget => match session.first.cut.as_ref().or(session.first.void.as_ref()) {
            Some(why) if !has_run => Err(why.clone()),
            _ => Ok(budget),
        },
    }
}

/// What a process collects and watches for every experiment, on the old code and on the new.
pub fn collections(
    session: &Session<'_>,
    files: &[ChangedFile<'_>],
    functions: &[Function<'_>],
) -> [Collection; 2] {
    let callers = functions.iter().flat_map(|it| tests_of(&session.first, it.file, &it.entry));
    let added = session.impact.tests.edited.iter().filter(|it| it.change == TestChange::Added);
    let collection = collection_of(callers.chain(added.map(|it| &it.id)));
    [Side::Base, Side::Current].map(|side| {
        // A new file may have its functions from an old one that is still there.
        let mut watched: BTreeMap<&RepoPath, Vec<(u32, usize)>> = BTreeMap::new();
        for (number, function) in functions.iter().enumerate() {
            let file = &files[function.file];
            let Some(((old_path, old_ast), old)) = file.old.as_ref().zip(function.old) else {
                continue;
            };
            let (path, line) = match side {
                Side::Base => (old_path, old_ast.line(&old.name)),
                Side::Current => (&file.change.path, file.new.line(&function.node.name)),
            };
            watched.entry(path).or_default().push((line, number));
        }
        let watched =
            watched.into_iter().map(|(path, lines)| WatchedFunctions { path: path.clone(), lines });
        Collection { functions: watched.collect(), ..collection.clone() }
    })
}

impl Experiments<'_, '_> {
    pub fn time_left(&self) -> Duration {
        self.until.saturating_duration_since(Instant::now())
    }

    /// A confined trial in a process that is shared, within the budget.
    pub fn trial<'t>(&'t self, name: &'static str, tree: Tree, tests: &'t [String]) -> Trial<'t> {
        Trial {
            confinement: Confinement::WritesAndNetwork,
            limits: Limits { until: Some(self.until), ..self.session.first.timing.limits(SLACK) },
            shared: self.session.shared_in(tree),
            ..Trial::new(name, tree, Tests::Exactly(tests))
        }
    }

    /// How many processes may run at once. Two would meet in a server's one test database.
    pub fn lanes(&self) -> usize {
        match self.session.options.settings.services.is_empty() {
            true => std::thread::available_parallelism().map_or(1, usize::from),
            false => 1,
        }
    }

    /// Does `work` for each item, on at most `lanes` threads, and keeps their order. It is told
    /// which lane it is in.
    pub fn each<T: Sync, R: Send>(
        &self,
        items: &[T],
        lanes: usize,
        work: impl Fn(usize, &T) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let (next, done) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
        std::thread::scope(|scope| {
            for lane in 0..lanes.min(self.lanes()).min(items.len()) {
                let (next, done, work) = (&next, &done, &work);
                scope.spawn(move || {
                    while let at = next.fetch_add(1, Ordering::SeqCst)
                        && let Some(item) = items.get(at)
                    {
                        let result = work(lane, item);
                        done.lock().expect("no thread panicked").push((at, result));
                    }
                });
            }
        });
        let mut done = done.into_inner().expect("no thread panicked");
        done.sort_by_key(|(at, _)| *at);
        done.into_iter().map(|(_, result)| result).collect()
    }
}
