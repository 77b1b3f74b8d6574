//! From the logs of a run's processes to one recording.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::index::SourceIndex;
use super::log::{CodeKind, Log, LoggedItem, Owner, Time};
use crate::packet::{Run, RunClass};
use crate::path::RepoPath;
use crate::project::FileKind;
use crate::record::{CodePart, Item, Recording, Sets, Traced};
use crate::words::without_parameters;

/// The commit and the files are for the caller to fill in.
pub fn assemble(logs: &[Log], index: &SourceIndex<'_>, runs: &[Run]) -> Recording {
    let mut usage = Usage::new(logs, runs);
    let processes: Vec<Process<'_>> = logs.iter().map(|log| usage.name(log, index)).collect();
    processes.iter().for_each(|process| usage.add_rows(process, index));
    usage.add_children(&processes);
    let pythons = logs.iter().filter(|log| !log.spans.is_empty()).map(|log| log.python.clone());
    Recording { pythons: Vec::from_iter(pythons.collect::<BTreeSet<_>>()), ..usage.finish() }
}

/// Who used what. Tests and items are numbered as in a recording, but items are not yet sorted.
struct Usage<'a> {
    /// Sorted by id, each with whether its trace is complete so far.
    tests: Vec<(&'a str, bool)>,
    items: Vec<Item>,
    numbers: FxHashMap<Item, u32>,
    /// By number.
    users: Vec<Vec<u32>>,
    bypassed: FxHashSet<u32>,
    /// What stands for code that ran unseen.
    unseen: Vec<u32>,
}

struct Process<'a> {
    log: &'a Log,
    /// From its own numbers to the usage's. What the record has no name for has none.
    numbers: FxHashMap<u32, Option<u32>>,
}

impl<'a> Usage<'a> {
    fn new(logs: &'a [Log], runs: &'a [Run]) -> Self {
        let spans = logs.iter().flat_map(|log| &log.spans);
        let traced: FxHashSet<&str> = spans
            .filter_map(|span| match &span.owner {
                Owner::Test(id) => Some(id.as_str()),
                Owner::Shared(_) => None,
            })
            .collect();
        // By test: whether any of its cases was traced, and whether all were, and passed.
        let mut tests: BTreeMap<&str, (bool, bool)> = BTreeMap::new();
        for run in runs {
            let is_traced = traced.contains(run.id.as_str());
            let (any, all) = tests.entry(without_parameters(&run.id)).or_insert((false, true));
            *any |= is_traced;
            *all &= is_traced && run.class == RunClass::Passed;
        }
        let tests = tests.into_iter().filter(|(_, (any, _))| *any).map(|(id, (_, all))| (id, all));
        let tests = Vec::from_iter(tests);
        let (items, numbers, bypassed, unseen) = Default::default();
        Self { users: vec![Vec::new(); tests.len()], tests, items, numbers, bypassed, unseen }
    }

    fn number(&mut self, item: Item) -> u32 {
        *self.numbers.entry(item).or_insert_with_key(|item| {
            self.items.push(item.clone());
            self.users.push(Vec::new());
            self.users.len() as u32 - 1
        })
    }

    fn shared(&mut self) -> u32 {
        self.number(Item::Shared(self.items.len() as u32))
    }

    fn item(&self, logged: &LoggedItem, log: &Log, index: &SourceIndex<'_>) -> Option<Item> {
        match logged {
            LoggedItem::Code { path, line, kind } => match index.files.get(path) {
                Some(file) => file.item(path, *line, *kind),
                // A template may be compiled to Python under its own name.
                None => (FileKind::of(path) != FileKind::Python).then(|| Item::File(path.clone())),
            },
            LoggedItem::Inspected(code) => match self.item(code, log, index)? {
                Item::Code(path, name, CodePart::Own) => {
                    Some(Item::Code(path, name, CodePart::Inspected))
                }
                _ => None,
            },
            LoggedItem::Receiver(method, class) => {
                let code =
                    log.met.get(method).filter(|it| matches!(it, LoggedItem::Code { .. }))?;
                let Item::Code(path, name, _) = self.item(code, log, index)? else { return None };
                let is_known = class.rsplit_once("::").is_some_and(|(path, name)| {
                    let file = RepoPath::new(path).and_then(|path| index.files.get(&path));
                    file.is_some_and(|file| file.has_class(name))
                });
                Some(Item::Receiver(path, name, is_known.then(|| class.clone())))
            }
            LoggedItem::Path(item) => Some(item.clone()),
            LoggedItem::Shared | LoggedItem::Spawn(_) | LoggedItem::Untraced => {
                Some(Item::Shared(self.items.len() as u32))
            }
        }
    }

    fn name<'l>(&mut self, log: &'l Log, index: &SourceIndex<'_>) -> Process<'l> {
        let mut numbers = FxHashMap::default();
        for (own, met) in &log.met {
            let item = self.item(met, log, index);
            let number = item.map(|item| self.number(item));
            self.unseen.extend(number.filter(|_| matches!(met, LoggedItem::Untraced)));
            numbers.insert(*own, number);
        }
        Process { log, numbers }
    }

    fn owner(&self, process: &Process<'_>, span: usize) -> Option<u32> {
        match &process.log.spans[span].owner {
            Owner::Shared(own) => process.number(*own),
            Owner::Test(id) => {
                let found = self.tests.binary_search_by_key(&without_parameters(id), |it| it.0);
                found.ok().map(|test| test as u32)
            }
        }
    }

    fn add_uses(&mut self, user: u32, process: &Process<'_>, met: &[u32]) {
        for own in met {
            match process.numbers.get(own) {
                Some(Some(used)) => self.users[*used as usize].push(user),
                Some(None) => {}
                None => self.unseen.push(user),
            }
        }
    }

    fn add_rows(&mut self, process: &Process<'_>, index: &SourceIndex<'_>) {
        let log = process.log;
        for (at, span) in log.spans.iter().enumerate() {
            let Some(user) = self.owner(process, at) else { continue };
            self.add_uses(user, process, &span.met);
            // A test enters at least itself, unless it was compiled under another file's name.
            let is_code = |own| matches!(log.met.get(own), Some(LoggedItem::Code { .. }));
            if matches!(span.owner, Owner::Test(_)) && !span.met.iter().any(is_code) {
                self.unseen.push(user);
            }
        }
        for (own, met) in &log.kept {
            let Some(memoizer) = process.number(*own) else { continue };
            self.add_uses(memoizer, process, met);
            let code = |own: &u32| match log.met.get(own)? {
                LoggedItem::Code { path, line, kind } => {
                    Some((index.files.get(path)?, *line, *kind))
                }
                _ => None,
            };
            let is_bypassed = match code(own) {
                Some((_, _, CodeKind::Statement)) => {
                    let mut ran = met.iter().chain([own]).filter_map(code);
                    self.items[memoizer as usize - self.tests.len()].is_definition()
                        && ran.any(|(file, line, kind)| file.has_side_effect(line, kind))
                }
                Some((file, line, _)) => {
                    file.memoizers.iter().any(|it| it.line == line && it.is_bypassed)
                }
                None => false,
            };
            self.bypassed.extend(is_bypassed.then_some(memoizer));
        }
        self.bypassed.extend(log.bypassed.iter().filter_map(|own| process.number(*own)));
    }

    /// All that a child did belongs to whoever started it, and to the tests that kept it busy.
    fn add_children(&mut self, processes: &[Process<'_>]) {
        let workers = Vec::from_iter(processes.iter().filter(|it| !it.log.spans.is_empty()));
        let mut by_pid: FxHashMap<u32, usize> = FxHashMap::default();
        // By process: the worker that it descends from, and what it started that has not recorded.
        let mut roots: Vec<Option<&Process<'_>>> = Vec::new();
        let mut spawns: Vec<BTreeMap<Time, u32>> = processes.iter().map(Process::spawns).collect();
        let runner = self.number(Item::Runner);
        for (at, process) in processes.iter().enumerate() {
            let log = process.log;
            // After `exec`, a process has the id of the one that it replaced.
            let parent = by_pid.insert(log.pid, at).or(by_pid.get(&log.parent).copied());
            let root = parent.and_then(|parent| roots[parent]);
            roots.push(if log.spans.is_empty() { root } else { Some(process) });
            let spawn = parent.and_then(|parent| {
                let (&time, _) = spawns[parent].range(..log.began).next_back()?;
                spawns[parent].remove(&time)
            });
            let above = root.as_ref().map_or(&workers[..], std::slice::from_ref);
            let open_at =
                |time: Time| above.iter().filter_map(move |it| Some((it, it.log.span_at(time)?)));
            let is_child = root.is_some() || open_at(log.began).next().is_some();
            if !log.spans.is_empty() {
                self.add_uses(runner, process, &log.runner);
            } else if is_child {
                let child = self.shared();
                self.add_uses(child, process, &Vec::from_iter(log.met.keys().copied()));
                let busy = log.ticks.iter().flat_map(|time| open_at(*time));
                let mut busy = Vec::from_iter(busy.filter_map(|(it, span)| self.owner(it, span)));
                busy.dedup();
                self.users[child as usize].extend(busy.into_iter().chain(spawn));
            } else {
                // A process that is killed has said what it met, but not all of where.
                let kept: FxHashSet<&u32> = log.kept.iter().flat_map(|(_, met)| met).collect();
                let rest = log.met.keys().filter(|own| !kept.contains(own)).chain(&log.runner);
                self.add_uses(runner, process, &Vec::from_iter(rest.copied()));
            }
        }
        self.unseen.extend(spawns.into_iter().flat_map(BTreeMap::into_values));
    }

    /// What the runner or an import starts, such as `git describe`, is not held against any test.
    fn mark_incomplete(&mut self) {
        let mut seen = FxHashSet::default();
        while let Some(number) = self.unseen.pop() {
            match (number as usize).checked_sub(self.tests.len()) {
                None => self.tests[number as usize].1 = false,
                Some(item) if !self.items[item].is_import() && seen.insert(number) => {
                    self.unseen.extend(&self.users[number as usize]);
                }
                Some(_) => {}
            }
        }
    }

    fn finish(mut self) -> Recording {
        self.mark_incomplete();
        let first = self.tests.len();
        let mut order = Vec::from_iter(0..self.items.len());
        order.sort_by_key(|item| &self.items[*item]);
        let mut numbers = Vec::from_iter(0..self.users.len() as u32);
        order.iter().zip(first as u32..).for_each(|(item, number)| numbers[first + item] = number);
        self.users.par_iter_mut().for_each(|users| {
            users.iter_mut().for_each(|user| *user = numbers[*user as usize]);
            users.sort_unstable();
            users.dedup();
        });
        let mut users = Sets::default();
        order.iter().for_each(|item| users.push(&self.users[first + item]));
        let traced = |&(id, is_complete): &(&str, bool)| Traced { id: id.to_owned(), is_complete };
        Recording {
            tests: self.tests.iter().map(traced).collect(),
            items: order.iter().map(|item| self.items[*item].clone()).collect(),
            is_bypassed: order
                .iter()
                .map(|it| self.bypassed.contains(&((first + it) as u32)))
                .collect(),
            users,
            ..Recording::default()
        }
    }
}

impl Process<'_> {
    fn number(&self, own: u32) -> Option<u32> {
        *self.numbers.get(&own)?
    }

    fn spawns(&self) -> BTreeMap<Time, u32> {
        let spawn = |(own, met): (&u32, &LoggedItem)| match met {
            LoggedItem::Spawn(time) => Some((*time, self.number(*own)?)),
            _ => None,
        };
        self.log.met.iter().filter_map(spawn).collect()
    }
}
