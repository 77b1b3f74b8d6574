//! Django: its settings, the apps that they install, and what a test client's request loads.

mod admin;
mod apps;
mod clients;
pub mod commands;
mod keys;
pub mod migrations;
pub mod models;
mod settings;
mod templates;
mod urls;

use self::apps::App;
use super::{Codebase, Effect, Event, Kind, Site, Tables, Trigger};
use crate::semantic::{FileId, Sym};

const PACKAGES: [&str; 3] = ["django", "rest_framework", "ninja"];

const URL_NAME: Kind = Kind { noun: "URL name", must_exist: true };

/// The settings are read and the apps are loaded.
pub const SET_UP: Event = Event { noun: "Django", after: None };
/// The URL modules are imported.
const URLS: Event = Event { noun: "Django's URL resolver", after: Some(&SET_UP) };
/// The middleware runs.
pub const REQUEST: Event = Event { noun: "a Django request", after: Some(&URLS) };
/// A page of the admin is served.
pub const ADMIN: Event = Event { noun: "Django's admin", after: Some(&REQUEST) };

/// What the parts of Django's support share.
pub struct DjangoProject {
    /// The settings modules, sorted.
    settings: Vec<FileId>,
    /// The code that calls `settings.configure`, as a script that runs the tests does.
    configurers: Vec<Sym>,
    /// The installed apps that are in the tree.
    apps: Vec<App>,
    /// Apps of other distributions than Django are installed too.
    has_outside_apps: bool,
}

impl DjangoProject {
    /// Absent if the project does not use Django.
    fn of(codebase: &Codebase<'_, '_>) -> Option<Self> {
        let settings = settings::modules(codebase.graph);
        (!settings.is_empty() || codebase.uses(&PACKAGES)).then_some(())?;
        let configurers = settings::configurers(codebase);
        let (apps, has_outside_apps) = apps::installed(codebase, &settings, &configurers);
        Some(Self { settings, configurers, apps, has_outside_apps })
    }
}

pub fn find(codebase: &Codebase<'_, '_>, out: &mut Tables) {
    let (graph, Some(project)) = (codebase.graph, DjangoProject::of(codebase)) else { return };
    settings::find(codebase, &project, out);
    apps::find(codebase, &project, out);
    codebase.scan(&codebase.files(), out, |file, out| clients::find(graph, file, out));
    models::find(codebase, &project, out);
    urls::find(codebase, out);
    admin::find(codebase, out);
    keys::find(codebase, &project, out);
    templates::find(codebase, &project, out);
    commands::find(codebase, out);
    // Code that imports Django is taken to depend on its being set up.
    for file in codebase.importers(&PACKAGES) {
        let facts = graph.facts(file);
        let is_ours = |module: &str| PACKAGES.iter().any(|it| module.starts_with(it));
        let import = facts.imports.iter().find(|it| is_ours(facts.name(it.module)));
        let mut site = Site::of_symbol(graph, file.module());
        site.at.line = import.map_or(1, |import| import.line);
        out.load(Trigger::Runs(file.module()), Effect::Event(SET_UP), site);
    }
}
