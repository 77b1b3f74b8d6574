//! What a change touches besides code, what to ask about it, and how much review that suggests.

mod access;
mod cautions;
mod code;
mod defaults;
mod dependencies;
mod doubts;
mod edited;
mod entry_points;
mod files;
mod kind;
mod owners;
mod questions;
mod receivers;
mod removed;
mod surfaces;
mod tier;
mod touch;
mod users;

use std::cmp::Reverse;

use access::Access;
use defaults::Defaults;
use edited::Edited;
use kind::Kind;
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use surfaces::{Entries, SourceText};
use touch::Touch;

use crate::evidence::Evidence;
use crate::impact::Changed;
use crate::packet::{
    Contact, DependencyChange, DependencyGroup, Driver, Finding, Location, Review, State,
};
use crate::project::{self, Concern, FileKind, FolderRole};
use crate::semantic::product::is_product;
use crate::semantic::{FileId, Graph};

/// What one file contributes.
#[derive(Default)]
struct FileReview {
    touches: Vec<Touch>,
    dependencies: Vec<DependencyChange>,
    cautions: Vec<Location>,
    /// Why it is at least tier 1, if no surface says so.
    driver: Option<Driver>,
}

pub fn review(evidence: &Evidence<'_>, findings: &[Finding]) -> Review {
    let _stage = tracing::info_span!("review").entered();
    let Evidence { snapshot, sources, graph, changed, changes, reach, .. } = evidence;
    let dependents = &reach.dependents;
    let edited = changes.iter().filter_map(|change| {
        let file = Edited::of(change, snapshot)?;
        Some(match other_name(&file, graph, changed).filter(|_| file.new.is_some()) {
            Some(former) => file.renamed_from(graph.path(former), snapshot),
            None => file,
        })
    });
    let edited = Vec::from_iter(edited);
    let entries = Entries::new(graph, &evidence.links.frameworks);
    let access = Access::new(sources, graph, dependents, &entries);
    let base = evidence.base_classes();
    let part = |file| part(file, evidence, base, &entries, &access);
    let parts: Vec<FileReview> = edited.par_iter().map(part).collect();
    let mut drivers: Vec<Driver> =
        findings.iter().filter_map(|it| tier::of_finding(it, &snapshot.settings)).collect();
    let code_changed = parts.iter().any(|part| part.driver.is_some());
    let reach = tier::of_reach(graph, dependents).filter(|_| code_changed);

    let mut review = Review::default();
    let reached = code_changed.then(|| code::reached(graph, snapshot, dependents, &entries));
    let (mut touches, mut local) = (reached.unwrap_or_default(), Vec::new());
    for part in parts {
        touches.extend(part.touches);
        review.dependencies.extend(part.dependencies);
        review.cautions.extend(part.cautions);
        local.extend(part.driver);
    }
    // An option or a variable may be declared in a way that is not understood: `env_var="SHOP_DEBUG"`.
    for touch in
        touches.iter_mut().filter(|it| it.is_of(Kind::Settings) || it.is_of(Kind::CliOptions))
    {
        let is_kept = |name: &String| {
            let mut files = changed
                .files
                .iter()
                .filter(|it| is_product(graph, **it))
                .map(|it| graph.facts(*it));
            files.any(|facts| facts.uses.iter().any(|it| facts.string(it.expr) == Some(name)))
        };
        if touch.removed.as_ref().is_some_and(is_kept) {
            touch.tier = 1;
        }
    }
    let touches = ranked(touches);
    review.dependencies = dependencies::net(review.dependencies, snapshot, graph.project);
    dependencies::add_importers(&mut review.dependencies, graph);

    // A surface that stays local is listed, but is not what makes the tier.
    let (raising, staying): (Vec<_>, Vec<_>) = touches.iter().partition(|touch| touch.tier >= 2);
    drivers.extend(raising.iter().map(|touch| tier::of_touch(touch)).chain(reach));
    if local.is_empty() {
        let changed = staying.iter().find(|touch| touch.surface.contact == Contact::Changed);
        local.extend(changed.map(|touch| tier::of_touch(touch)));
    }
    // Code says more than a data file does.
    local.sort_by_key(|it| {
        it.at.as_ref().is_none_or(|at| FileKind::of(&at.path) != FileKind::Python)
    });
    let settings = snapshot.terms.settings_change.as_ref().filter(|it| it.obeys_base);
    drivers.extend(settings.map(|change| Driver {
        tier: 1,
        says: "caveat's own settings changed".to_owned(),
        at: Some(change.at.clone()),
    }));
    drivers.extend(local);
    review.tier = tier::tier(drivers);
    review.questions =
        questions::questions(snapshot, findings, &touches, receivers::disconnected(evidence));
    review.surfaces = touches.into_iter().map(Touch::into_surface).collect();
    let defaults = Defaults::of(evidence);
    let sure = dependents.iter().filter(|it| !defaults.is_table(it.changed));
    review.entry_points = entry_points::above(graph, sure, &entries);
    review.users = users::unchanged(evidence, &defaults);
    review.removed = removed::names(evidence, findings, &review.surfaces);
    review
}

/// The other end of a file's renaming.
fn other_name(file: &Edited, graph: &Graph<'_>, changed: &Changed<'_>) -> Option<FileId> {
    changed.renamed.get(&graph.file_at(file.path)?).copied()
}

fn part(
    file: &Edited,
    Evidence { sources, graph, changed, .. }: &Evidence<'_>,
    base: &Graph<'_>,
    entries: &Entries<'_, '_>,
    access: &Access<'_, '_>,
) -> FileReview {
    let mut part = FileReview { cautions: cautions::cautions(file), ..FileReview::default() };
    let kind = FileKind::of(file.path);
    if matches!(file.change.state, State::Missing | State::OutsideRoots) {
        let says = "a selected path could not be analysed".to_owned();
        part.driver = (kind != FileKind::Prose).then_some(Driver { tier: 1, says, at: None });
        return part;
    }
    if kind == FileKind::Python {
        // Some comments instruct a tool.
        if file.old.is_some() && file.new.is_some() {
            for (concern, line) in project::comment_concerns(file.old, file.new) {
                part.touches.extend(files::of_concern(file, concern, line).map(|it| it.at_tier(1)));
            }
        }
        let is_release = |id| changed.only_bumps_version(sources, graph, id);
        if !file.changes_code() || graph.file_at(file.path).is_some_and(is_release) {
            return part;
        }
    }
    let own = sources.snapshot.settings.surfaces.iter().filter(|own| own.paths.matches(file.path));
    part.touches.extend(own.map(|own| Touch::own(own, file.start(), Contact::Changed)));

    let is_module = kind == FileKind::Python && !project::is_setup_script(file.path, file.latest());
    let concerns = if is_module {
        [(Concern::Data, 1)].into()
    } else {
        graph.project.concerns(file.path, file.old, file.new)
    };
    let may_list_packages = [Concern::Dependencies, Concern::ToolDependencies, Concern::Build];
    if may_list_packages.iter().any(|it| concerns.contains_key(it)) {
        part.dependencies = dependencies::changes(file);
    }
    // A lock file may change in nothing but its hashes.
    let is_known = !part.dependencies.is_empty() || dependencies::is_compared_lock(file);
    let for_developers = file.path.file_name() == "tox.ini"
        || is_known && part.dependencies.iter().all(|it| it.group == DependencyGroup::Development);
    for (concern, line) in &concerns {
        let touch = files::of_concern(file, *concern, *line);
        part.touches.extend(touch.map(|it| {
            if for_developers && *concern == Concern::Dependencies { it.at_tier(1) } else { it }
        }));
    }
    if !concerns.contains_key(&Concern::Data) {
        return part;
    }
    if graph.project.is_test_code(file.path) {
        let touch = Touch::changed(Kind::TestsAndCheckers, &file.quoted_name(), file.start());
        part.touches.push(touch);
        return part;
    }
    part.touches.extend(files::touches(file));
    let says =
        if is_module { "local behaviour changed" } else { "a file that code may read changed" };
    part.driver = Some(Driver { tier: 1, says: says.to_owned(), at: Some(file.start()) });
    if let Some(id) = graph.file_at(file.path) {
        let other = other_name(file, graph, changed);
        let has_new_name = other.is_none_or(|it| graph.module_name(it) != graph.module_name(id));
        if has_new_name && is_product(graph, id) {
            part.touches.extend(code::exports(file, graph, id, sources.old_facts(id)));
        }
        // A renamed file's declarations are compared under its new name.
        if other.is_some() && file.new.is_none() {
            return part;
        }
        let (path, former) = (file.path, other.unwrap_or(id));
        let [before, bytes] = [file.old, file.new].map(Option::unwrap_or_default);
        let old = sources.old_facts(former);
        let old =
            old.map(|facts| SourceText { path, bytes: before, facts, graph: base, file: former });
        let new = SourceText { path, bytes, facts: graph.facts(id), graph, file: id };
        let mut found = code::changed(file, (old, new), entries);
        if !found.iter().any(|it| it.tier == 3) {
            found.extend(access.touches(file, id));
        }
        if !is_product(graph, id) {
            found.iter_mut().filter(|it| is_of_no_consequence(it, file)).for_each(|it| it.tier = 1);
        }
        let guess = files::guess(file)
            .filter(|guess| found.iter().all(|it| it.surface.name != guess.surface.name));
        found.extend(guess);
        part.touches.extend(found);
    }
    part
}

/// Outside product code. Nobody deploys an example or the docs' `conf.py`, or scripts against a
/// maintainer's tool. But a migration may belong to an app that is called `templates` or `docs`.
fn is_of_no_consequence(touch: &Touch, file: &Edited) -> bool {
    let is = |kind| touch.is_of(kind);
    match FolderRole::of(&file.path.folder()) {
        FolderRole::Member => {
            [Kind::Settings, Kind::CliOptions, Kind::SerializedFormats].into_iter().any(is)
        }
        FolderRole::Sample | FolderRole::Data => !is(Kind::Migrations),
    }
}

/// The weightiest first, and each thing once.
fn ranked(mut touches: Vec<Touch>) -> Vec<Touch> {
    touches.sort_by(|a, b| {
        let [a, b] = [a, b].map(|it| {
            (
                Reverse(it.tier),
                it.surface.contact,
                it.surface.guess,
                // What the code does says more than the files around it.
                FileKind::of(&it.surface.at.path) != FileKind::Python,
                &it.surface.at,
                &it.surface.says,
            )
        });
        a.cmp(&b)
    });
    let mut seen = FxHashSet::default();
    touches.retain(|Touch { surface, .. }| {
        seen.insert((surface.name.clone(), surface.at.path.clone(), surface.says.clone()))
    });
    touches
}
