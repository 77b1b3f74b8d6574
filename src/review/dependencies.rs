//! The dependencies that a change adds, removes or moves, and the files that import them.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::edited::Edited;
use super::manifests::{Requirement, requirements};
use crate::graph::Graph;
use crate::packet::DependencyChange;
use crate::python::Binds;

/// Packages whose import name does not follow from their own.
const IMPORT_NAMES: &[(&str, &str)] = &[
    ("attrs", "attr"),
    ("beautifulsoup4", "bs4"),
    ("djangorestframework", "rest_framework"),
    ("dnspython", "dns"),
    ("gitpython", "git"),
    ("grpcio", "grpc"),
    ("mysqlclient", "mysqldb"),
    ("opencv-python", "cv2"),
    ("opencv-python-headless", "cv2"),
    ("pillow", "pil"),
    ("protobuf", "google.protobuf"),
    ("pycryptodome", "crypto"),
    ("pygithub", "github"),
    ("pyjwt", "jwt"),
    ("pymongo", "bson"),
    ("pymupdf", "fitz"),
    ("pynacl", "nacl"),
    ("pyopenssl", "openssl"),
    ("pyserial", "serial"),
    ("pyyaml", "yaml"),
    ("pyzmq", "zmq"),
    ("scikit-image", "skimage"),
    ("scikit-learn", "sklearn"),
    ("setuptools", "pkg_resources"),
    ("websocket-client", "websocket"),
    ("django-filter", "django_filters"),
    ("django-cors-headers", "corsheaders"),
    ("apache-airflow", "airflow"),
];

/// Without importers. Nothing is known without a base, or if a side cannot be parsed.
pub fn changes(file: &Edited) -> Vec<DependencyChange> {
    let read =
        |bytes: Option<&[u8]>| bytes.map_or(Some(Vec::new()), |it| requirements(file.path, it));
    if !file.has_base {
        return Vec::new();
    }
    let (Some(old), Some(new)) = (read(file.old), read(file.new)) else { return Vec::new() };
    let mut by_package: BTreeMap<&str, [Vec<&Requirement>; 2]> = BTreeMap::new();
    for (side, requirements) in [&old, &new].into_iter().enumerate() {
        requirements
            .iter()
            .for_each(|it| by_package.entry(&it.package).or_default()[side].push(it));
    }
    let change = |(package, [old, new]): (&str, [Vec<&Requirement>; 2])| {
        let (gone, come) = (missing_from(&new, &old), missing_from(&old, &new));
        let at = match (come.first(), gone.first()) {
            (Some(first), _) => file.at(first.line),
            (None, first) => file.at_base(first?.line),
        };
        Some(DependencyChange {
            package: package.to_owned(),
            old: versions(&gone),
            new: versions(&come),
            group: gone.iter().chain(&come).map(|it| it.group).min()?,
            at,
            importers: Vec::new(),
        })
    };
    by_package.into_iter().filter_map(change).collect()
}

/// Looks at each import of the project once, however many dependencies changed.
pub fn add_importers(changes: &mut [DependencyChange], graph: &Graph<'_>) {
    if changes.is_empty() {
        return;
    }
    let mut by_top_name: FxHashMap<String, Vec<(String, usize)>> = FxHashMap::default();
    for (at, change) in changes.iter().enumerate() {
        for name in import_names(&change.package) {
            let top = name.split('.').next().unwrap_or_default().to_owned();
            by_top_name.entry(top).or_default().push((name + ".", at));
        }
    }
    let mut top = String::new();
    for file in graph.file_ids() {
        let facts = graph.facts(file);
        for import in facts.imports.iter().filter(|import| import.level == 0) {
            let module = facts.name(import.module);
            module.split('.').next().unwrap_or_default().clone_into(&mut top);
            top.make_ascii_lowercase();
            for (name, at) in by_top_name.get(&top).into_iter().flatten() {
                let member =
                    if let Binds::Member(name) = import.binds { facts.name(name) } else { "" };
                if format!("{module}.{member}.").to_lowercase().starts_with(name) {
                    changes[*at].importers.push(graph.path(file).clone());
                }
            }
        }
    }
    for change in changes {
        change.importers.sort();
        change.importers.dedup();
    }
}

fn missing_from<'a>(these: &[&Requirement], those: &[&'a Requirement]) -> Vec<&'a Requirement> {
    let is_kept = |it: &Requirement| {
        these.iter().any(|other| (&other.version, other.group) == (&it.version, it.group))
    };
    those.iter().copied().filter(|it| !is_kept(it)).collect()
}

fn versions(requirements: &[&Requirement]) -> Option<String> {
    let distinct: BTreeSet<&str> = requirements.iter().map(|it| it.version.as_str()).collect();
    (!distinct.is_empty()).then(|| Vec::from_iter(distinct).join(" or "))
}

/// The lower-case names that a package is likely to be imported by.
fn import_names(package: &str) -> BTreeSet<String> {
    let known = IMPORT_NAMES.iter().filter(|(name, _)| *name == package).map(|(_, module)| *module);
    let unprefixed = ["python-", "django-"].into_iter().filter_map(|it| package.strip_prefix(it));
    // `django-redis` is not what `import redis` gives.
    let unprefixed = unprefixed.filter(|it| !matches!(*it, "redis" | "celery" | "rq" | "types"));
    let unsuffixed =
        ["-python", "-binary", "-py"].into_iter().filter_map(|it| package.strip_suffix(it));
    let names = known.chain(unprefixed).chain(unsuffixed).map(|name| name.replace('-', "_"));
    names.chain(["_", "."].map(|joint| package.replace('-', joint))).collect()
}
