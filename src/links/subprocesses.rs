//! Subprocesses that run one of the project's modules, scripts or console scripts.

use super::{BlindSpot, Link, Links};
use crate::command_line::{self, COMPUTED, Launch};
use crate::packet::{GapKind, Relation};
use crate::python;
use crate::python::expressions::positional;
use crate::semantic::{FileId, Graph, Named};

const STARTERS: [&str; 11] = [
    "subprocess.run",
    "subprocess.call",
    "subprocess.check_call",
    "subprocess.check_output",
    "subprocess.Popen",
    "subprocess.getoutput",
    "subprocess.getstatusoutput",
    "os.system",
    "os.popen",
    "asyncio.create_subprocess_shell",
    "asyncio.create_subprocess_exec",
];

pub fn find(graph: &Graph<'_>, file: FileId, out: &mut Links) {
    let facts = graph.facts(file);
    for (site, callee, arguments) in facts.calls_to(&STARTERS) {
        let Some(starter) = STARTERS.iter().find(|it| facts.is_named(callee, it)) else { continue };
        let lines: Vec<Vec<String>> = if starter.ends_with("_exec") {
            vec![graph.argument_words(file, positional(facts, arguments))]
        } else {
            let command = facts.argument(arguments, 0, "args").unwrap_or_default();
            facts
                .alternatives(command)
                .into_iter()
                .map(|it| graph.command_words(file, it))
                .collect()
        };
        let elsewhere =
            facts.keyword(arguments, "cwd").or(facts.keyword(arguments, "env")).is_some();
        for words in
            lines.iter().flat_map(|words| words.split(|word| command_line::is_operator(word)))
        {
            let words = Vec::from_iter(words.iter().map(String::as_str));
            let Some(launch) = command_line::launch(&words) else { continue };
            let mut found = targets(graph, file, launch);
            if let Some(none) = found.as_mut().filter(|it| it.is_empty()) {
                let mut inner = command_line::wrapped(&words).into_iter();
                let own = |it| targets(graph, file, it).filter(|it| !it.is_empty());
                none.extend(inner.find_map(own).into_iter().flatten());
            }
            match found {
                Some(targets) => out.links.extend(targets.into_iter().map(|to| Link {
                    uncertain: elsewhere || words[0].contains(COMPUTED),
                    ..Link::at_use(graph, file, site, Relation::Subprocess, to)
                })),
                None => {
                    let reason = "starts an interpreter on computed code";
                    let spot = BlindSpot::new(GapKind::ComputedCommand, file, site, reason);
                    out.blind_spots.push(spot);
                }
            }
        }
    }
}

/// The project's code that is started. Absent if that could be anything.
fn targets(graph: &Graph<'_>, file: FileId, launch: Launch<'_>) -> Option<Vec<Named>> {
    Some(match launch {
        Launch::Program(program) => {
            let entries = graph.project.entry_points.iter();
            let scripts = entries.filter(|it| it.name == program && it.is_script());
            scripts.filter_map(|entry| graph.entry_target(entry)).collect()
        }
        Launch::Script(path) => {
            let known =
                path.rsplit(COMPUTED).next().filter(|it| *it == path || it.ends_with(".py"))?;
            Vec::from_iter(script(graph, known))
        }
        Launch::Module(name) if !name.contains(COMPUTED) => {
            let module = |name: &str| graph.named(file, name).filter(|it| it.hops.is_empty());
            Vec::from_iter(module(&format!("{name}.__main__")).or_else(|| module(name)))
        }
        Launch::Code(code) if !code.contains(COMPUTED) => {
            let code = python::facts(code.as_bytes());
            let names = code.imports.iter().map(|import| match import.binds {
                python::Binds::Member(_) => code.imported_name(import),
                _ => code.name(import.module).to_owned(),
            });
            names.filter_map(|name| graph.named(file, &name)).collect()
        }
        Launch::Module(_) | Launch::Code(_) | Launch::Interpreter => return None,
    })
}

/// The one file that a path, or the end of one, can mean.
fn script(graph: &Graph<'_>, path: &str) -> Option<Named> {
    let path = path.trim_start_matches(['.', '/']);
    let tail = format!("/{path}");
    let mut ending_so = graph.file_ids().filter(|file| graph.path(*file).ends_with(&tail));
    let file =
        graph.file_at(path).or_else(|| ending_so.next().filter(|_| ending_so.next().is_none()))?;
    Some(graph.named_in(file, std::iter::empty()))
}
