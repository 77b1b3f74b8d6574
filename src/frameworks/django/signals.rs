//! Modules that Django imports from every app, which mostly connect receivers.

use super::DjangoProject;
use crate::frameworks::{Codebase, Effect, Site, Speller, Tables, Trigger};
use crate::python::Setting;

pub fn find(codebase: &Codebase<'_, '_>, project: &DjangoProject, out: &mut Tables) {
    let graph = codebase.graph;
    codebase.scan(&codebase.mentioning(&["autodiscover_modules"]), out, |file, out| {
        let facts = graph.facts(file);
        for (site, _, arguments) in facts.calls_to(&["autodiscover_modules"]) {
            let is_later = site.setting.contains(Setting::DEFERRED);
            let when = if is_later { Trigger::Site } else { Trigger::Runs(file.module()) };
            let names =
                arguments.iter().filter_map(|it| Speller::new(graph, file).literal(it.value));
            for name in names.map(|it| it.replace('.', "/")) {
                let paths = project.apps.iter().flat_map(|app| {
                    [".py", "/__init__.py"]
                        .map(|ending| app.folder.join(&format!("{name}{ending}")))
                });
                for module in paths.filter_map(|path| graph.file_at(&path?)) {
                    out.load(when.clone(), Effect::Import(module), Site::of_use(graph, file, site));
                }
            }
        }
    });
}
