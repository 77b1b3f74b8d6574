//! The cache of links: the edges for each file's code, with a digest of all that they came from.
//!
//! That is the files that were read for them, the names that were looked up, and the project's layout.
//! An edit relinks the files that read the edited one. A file that comes or goes relinks all.

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::atomic::{AtomicUsize, Ordering};

use rustc_hash::{FxBuildHasher, FxHashMap, FxHasher};
use serde::{Deserialize, Serialize};

use super::nodes::NameHash;
use super::{Edge, Edges, FlowContext, Marks, Node, NodeId, Verb};
use crate::hash::ContentHash;
use crate::semantic::{FileId, files_read_by};
use crate::sources::Sources;
use crate::store::cache::Cache;

pub struct LinkCache {
    cache: Cache,
    layout: u64,
    /// By file.
    files: Vec<u64>,
    all_names: u64,
    relinked: AtomicUsize,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    digest: u64,
    files: Vec<u32>,
    /// The names that no symbol had.
    unknown: Vec<NameHash>,
    asked_all: bool,
    nodes: Vec<StoredNode>,
    /// The places in `nodes` of the source, the guard and the target; the line; and the rest.
    edges: Vec<([u32; 3], u32, Verb, Marks)>,
}

/// A node in terms that other files' edits do not move.
#[derive(Serialize, Deserialize)]
enum StoredNode {
    InFile { file: u32, offset: u32 },
    Name(NameHash),
    Template(u32),
    Reflection,
    Subprocess,
}

impl LinkCache {
    pub fn open(
        sources: &Sources<'_>,
        FlowContext { graph, links, nodes }: &FlowContext<'_, '_>,
    ) -> Self {
        let mut layout = FxHasher::default();
        (graph.layout_digest(), &nodes.templates).hash(&mut layout);
        for entry in &graph.project.entry_points {
            (&entry.group, &entry.name, graph.entry_target(entry)).hash(&mut layout);
        }
        // What the links and the frameworks say of a file counts as part of it.
        let mut files = graph.file_digests();
        let mut add =
            |file: FileId, hash| files[file.index()] = files[file.index()].wrapping_add(hash);
        let hash = FxBuildHasher;
        links.tables.iter().for_each(|it| add(it.file, hash.hash_one((0, it))));
        links.accounted.iter().for_each(|it| add(it.0.file, hash.hash_one((1, it))));
        links.lazy_names.iter().for_each(|it| add(it.0.0.file, hash.hash_one((2, it))));
        links.frameworks.introspected.iter().for_each(|it| add(it.file, hash.hash_one((3, it))));
        Self {
            cache: sources.store.as_deref().map_or_else(Cache::disabled, Cache::of_links),
            layout: layout.finish(),
            files,
            all_names: hash.hash_one(&nodes.names),
            relinked: AtomicUsize::new(0),
        }
    }

    /// Adds what `link` would to `out`, which is empty.
    pub fn add<'g, 'a>(
        &self,
        file: FileId,
        out: &mut Edges<'g, 'a>,
        link: impl FnOnce(&mut Edges<'g, 'a>),
    ) {
        if !self.cache.is_enabled() {
            return link(out);
        }
        let key = ContentHash::of(out.graph.path(file).as_bytes());
        let entry = self.cache.get(&key).and_then(|it| postcard::from_bytes(&it).ok());
        if let Some(edges) = entry.and_then(|it| self.edges(&it, file, out)) {
            out.all = edges;
            return;
        }
        self.relinked.fetch_add(1, Ordering::Relaxed);
        let read = files_read_by(file, || link(out));
        if let Some(bytes) =
            self.entry(file, read, out).and_then(|it| postcard::to_stdvec(&it).ok())
        {
            self.cache.put(key, bytes);
        }
    }

    pub fn close(self) {
        tracing::info!(files = self.relinked.into_inner(), "relinked");
        self.cache.close();
    }

    fn digest(&self, files: &[u32], asked_all: bool) -> Option<u64> {
        let mut digest = FxHasher::default();
        (self.layout, asked_all.then_some(self.all_names)).hash(&mut digest);
        for file in files {
            self.files.get(*file as usize)?.hash(&mut digest);
        }
        Some(digest.finish())
    }

    /// Absent if anything has changed that they came from.
    fn edges(&self, entry: &Entry, file: FileId, out: &Edges<'_, '_>) -> Option<Vec<Edge>> {
        let nodes = out.nodes;
        (self.digest(&entry.files, entry.asked_all)? == entry.digest).then_some(())?;
        entry.unknown.iter().all(|it| nodes.named(*it).is_none()).then_some(())?;
        let id = |node: &StoredNode| match *node {
            StoredNode::InFile { file, offset } => {
                Some(NodeId(nodes.first_of(FileId(file)).0 + offset))
            }
            StoredNode::Name(name) => nodes.named(name),
            StoredNode::Template(at) => Some(nodes.id(Node::Template(at))),
            StoredNode::Reflection => Some(nodes.id(Node::Reflection)),
            StoredNode::Subprocess => Some(nodes.id(Node::Subprocess)),
        };
        let ids: Vec<NodeId> = entry.nodes.iter().map(id).collect::<Option<_>>()?;
        let edge = |&(ends, line, verb, marks): &([u32; 3], _, _, _)| {
            let [from, guard, to] = ends.map(|it| ids[it as usize]);
            Edge { from, to, guard, line, file, verb, marks }
        };
        Some(entry.edges.iter().map(edge).collect())
    }

    /// Absent if an edge is of a kind that is not stored.
    fn entry(&self, file: FileId, mut read: Vec<FileId>, out: &mut Edges<'_, '_>) -> Option<Entry> {
        let (graph, nodes) = (out.graph, out.nodes);
        out.asked.sort_unstable();
        out.asked.dedup();
        let (known, unknown): (Vec<NameHash>, _) =
            out.asked.iter().partition(|it| nodes.named(**it).is_some());
        // A name that no edge ends in is stored too, as it may cease to be one.
        let mut stored = Vec::from_iter(known.iter().copied().map(StoredNode::Name));
        let mut places: FxHashMap<NodeId, u32> =
            known.iter().filter_map(|it| nodes.named(*it)).zip(0..).collect();
        let mut place = |id: NodeId| {
            if let Some(place) = places.get(&id) {
                return Some(*place);
            }
            stored.push(match (nodes.file_of(id), nodes.node(graph, id)) {
                (Some(file), _) => {
                    read.push(file);
                    StoredNode::InFile { file: file.0, offset: id.0 - nodes.first_of(file).0 }
                }
                (_, Node::Template(at)) => StoredNode::Template(at),
                (_, Node::Reflection) => StoredNode::Reflection,
                (_, Node::Subprocess) => StoredNode::Subprocess,
                _ => return None,
            });
            places.insert(id, stored.len() as u32 - 1);
            Some(stored.len() as u32 - 1)
        };
        let edge = |it: &Edge| {
            let ends = [place(it.from)?, place(it.guard)?, place(it.to)?];
            (it.file == file).then_some((ends, it.line, it.verb, it.marks))
        };
        let edges = out.all.iter().map(edge).collect::<Option<_>>()?;
        read.sort_unstable();
        read.dedup();
        let (files, asked_all) = (Vec::from_iter(read.iter().map(|it| it.0)), out.asked_all);
        let digest = self.digest(&files, asked_all)?;
        Some(Entry { digest, files, unknown, asked_all, nodes: stored, edges })
    }
}
