//! Copies tree-sitter's tree into the flat one. Moving its cursor is slow, so what the text alone
//! tells is not walked.

use tree_sitter::TreeCursor;

use super::StoredNode;
use super::kinds::{IDS, NodeKind};

pub struct Copier<'t> {
    /// The text that was parsed.
    text: &'t [u8],
    /// The tree has no error, so its text can stand for it.
    trusts_text: bool,
    pub entries: Vec<StoredNode>,
    /// Where the first header without a block is. The grammar accepts one, and Python does not.
    pub empty_block: Option<usize>,
    /// The entries that are still being filled.
    open: Vec<usize>,
    line: u32,
    line_ends: std::iter::Peekable<memchr::Memchr<'t>>,
}

impl<'t> Copier<'t> {
    /// `real` is the text before it was masked, which has all the line breaks.
    pub fn new(real: &'t str, text: &'t [u8], trusts_text: bool) -> Self {
        let line_ends = memchr::memchr_iter(b'\n', real.as_bytes()).peekable();
        let (entries, open) = Default::default();
        Self { text, trusts_text, entries, empty_block: None, open, line: 1, line_ends }
    }

    pub fn copy(&mut self, mut cursor: TreeCursor<'_>) {
        // Of each node above the cursor: its end, and whether it has an entry.
        let mut above: Vec<(usize, bool)> = Vec::new();
        loop {
            let node = cursor.node();
            let (id, start, mut end) = (node.kind_id(), node.start_byte(), node.end_byte());
            let kind = NodeKind::of(id);
            let mut is_kept = self.keeps(kind);
            if is_kept {
                self.open(kind, id, start, end);
            }
            let is_done = kind.is_leaf() || (self.trusts_text && self.spell_out(id, start, end));
            if !is_done && cursor.goto_first_child() {
                above.push((end, is_kept));
                continue;
            }
            loop {
                if is_kept {
                    self.close();
                }
                let Some(&parent) = above.last() else { return };
                if !self.is_last(end, parent.0) && cursor.goto_next_sibling() {
                    break;
                }
                cursor.goto_parent();
                above.pop();
                (end, is_kept) = parent;
            }
        }
    }

    /// Whether nothing but a closing bracket follows. After a colon there may be an empty block.
    fn is_last(&self, end: usize, parent_end: usize) -> bool {
        self.trusts_text
            && matches!(self.text.get(end..parent_end), Some([] | [b')' | b']' | b'}']))
            && !self.text[..end].ends_with(b":")
    }

    /// Adds the children of a plain string or a dotted name, and says whether it was one.
    fn spell_out(&mut self, id: u16, start: usize, end: usize) -> bool {
        match NodeKind::of(id) {
            NodeKind::String => id == IDS.string && self.string(start, end),
            NodeKind::Attribute => id == IDS.attribute && self.dotted(start, end),
            _ => false,
        }
    }

    fn string(&mut self, start: usize, end: usize) -> bool {
        let text = &self.text[start..end];
        let prefix = text.iter().take_while(|byte| b"rbuRBU".contains(byte)).count();
        let quotes = match text[prefix..] {
            [a @ (b'"' | b'\''), b, c, ..] if a == b && a == c => 3,
            [b'"' | b'\'', ..] => 1,
            _ => return false,
        };
        let content = start + prefix + quotes;
        self.leaf(NodeKind::StringStart, start, content);
        if content + quotes < end {
            self.leaf(NodeKind::StringContent, content, end - quotes);
        }
        true
    }

    /// `a.b.c` is `(a.b).c`, and its outermost node is already open.
    fn dotted(&mut self, start: usize, end: usize) -> bool {
        let text = &self.text[start..end];
        let is_plain = text.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_.".contains(byte));
        let starts_with_name =
            text.first().is_some_and(|it| it.is_ascii_alphabetic() || *it == b'_')
                && !["None.", "True.", "False."].iter().any(|it| text.starts_with(it.as_bytes()));
        if !(is_plain && starts_with_name) {
            return false;
        }
        let dots = || (start..end).zip(text).filter(|(_, byte)| **byte == b'.').map(|(at, _)| at);
        let (outermost, mut name) = (self.open.len(), start);
        let inner = dots().count().saturating_sub(1);
        for (dot, _) in text.iter().enumerate().rev().filter(|(_, it)| **it == b'.').take(inner) {
            self.open(NodeKind::Attribute, 0, start, start + dot);
        }
        for dot in dots().chain([end]) {
            self.leaf(NodeKind::Identifier, name, dot);
            if name > start && self.open.len() > outermost {
                self.close();
            }
            name = dot + 1;
        }
        true
    }

    fn keeps(&self, kind: NodeKind) -> bool {
        let Some(&parent) = self.open.last() else { return true };
        let parent_kind = self.entries[parent].kind;
        match kind {
            NodeKind::Layout | NodeKind::Transparent => false,
            NodeKind::String => parent_kind != NodeKind::String,
            // `x[a:]` is not `x[:a]`, and `x[a,]` is not `x[a]`.
            NodeKind::Colon => parent_kind == NodeKind::Slice,
            NodeKind::Comma => {
                parent_kind == NodeKind::Subscript && self.entries.len() == parent + 3
            }
            _ => true,
        }
    }

    fn leaf(&mut self, kind: NodeKind, start: usize, end: usize) {
        self.open(kind, 0, start, end);
        self.close();
    }

    fn open(&mut self, kind: NodeKind, id: u16, start: usize, end: usize) {
        while self.line_ends.next_if(|line_end| *line_end < start).is_some() {
            self.line += 1;
        }
        let grammar_id = if matches!(kind, NodeKind::Token | NodeKind::Other) { id } else { 0 };
        let (depth, start, end) = (self.open.len() as u32, start as u32, end as u32);
        self.open.push(self.entries.len());
        let line = self.line;
        self.entries.push(StoredNode { kind, grammar_id, depth, start, end, line, after: 0 });
    }

    fn close(&mut self) {
        let (Some(at), after) = (self.open.pop(), self.entries.len()) else { return };
        let entry = &mut self.entries[at];
        entry.after = after as u32;
        if entry.kind == NodeKind::Block && after == at + 1 {
            self.empty_block.get_or_insert(entry.start as usize);
        }
    }
}

#[test]
fn the_text_tells_what_the_cursor_would() {
    let text = r#"
import a.b as c
class A(b.C, x=a.b.c.d):
    '''Doc "it".'''
    y: a.B[c.D].E = None.x, 1.5.real, ....x, a . b, a.b().c.d, é.f, (a).b
    def f(self, *, z={1: (2,)}) -> 'a.B':
        return rb'a', '\'', '', """""", u"a\n" 'b' f"{a.b!r:>{c.d}} {'e'}", x[1:], x[a,], f(g(h[0]))
if x:
y = lambda: print.x
"#;
    let parsed = super::new_parser().parse(text, None).unwrap();
    assert!(!parsed.root_node().has_error());
    let [walked, spelled] = [false, true].map(|trusts_text| {
        let mut copier = Copier::new(text, text.as_bytes(), trusts_text);
        copier.copy(parsed.walk());
        (copier.entries, copier.empty_block)
    });
    assert_eq!(walked, spelled);
}
