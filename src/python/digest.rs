//! Hashes of code that are the same however it is laid out, quoted or commented.

use super::syntax::{NodeKind, SyntaxNode};

/// Zero until something is added.
#[derive(Clone, Copy, Default)]
pub struct Digest(pub u64);

impl Digest {
    pub fn of(node: SyntaxNode<'_>) -> u64 {
        Self::default().code(node).0
    }

    pub fn number(self, number: u64) -> Self {
        let mixed = u128::from(self.0 ^ number ^ 0x243f_6a88_85a3_08d3) * 0x9e37_79b9_7f4a_7c15;
        Self(mixed as u64 ^ (mixed >> 64) as u64)
    }

    pub fn text(self, text: &str) -> Self {
        self.number(xxhash_rust::xxh3::xxh3_64(text.as_bytes()))
    }

    pub fn code(self, node: SyntaxNode<'_>) -> Self {
        self.add(node, None, &[])
    }

    /// Like [`Self::code`], but the annotations of local variables go to `annotations`, and
    /// the statements in `skipped` do not count.
    pub fn body(
        self,
        node: SyntaxNode<'_>,
        annotations: &mut Self,
        skipped: &[SyntaxNode<'_>],
    ) -> Self {
        self.add(node, Some(annotations), skipped)
    }

    fn add(
        mut self,
        top: SyntaxNode<'_>,
        mut annotations: Option<&mut Self>,
        skipped: &[SyntaxNode<'_>],
    ) -> Self {
        let mut walk = top.walk();
        // Whether the string that is being read is raw, and whether it is bytes or a template.
        let (mut raw, mut flavour) = (false, 0);
        while let Some(node) = walk.next() {
            let shape = u64::from(node.depth() - top.depth()) << 32 | node.kind() as u64;
            self = match (node.kind(), &mut annotations) {
                (NodeKind::ExpressionStatement, _)
                    if skipped.iter().any(|it| std::ptr::eq(it.text(), node.text())) =>
                {
                    walk.skip_below(node);
                    self
                }
                (NodeKind::Type, Some(annotations)) => {
                    **annotations = annotations.code(node);
                    walk.skip_below(node);
                    self
                }
                // A nested definition may act on its annotations.
                (NodeKind::ClassDefinition | NodeKind::FunctionDefinition, Some(_)) => {
                    walk.skip_below(node);
                    self.number(shape).add(node, None, skipped)
                }
                (NodeKind::StringStart, _) => {
                    raw = node.text().contains(['r', 'R']);
                    flavour = u64::from(node.text().contains(['b', 'B', 't', 'T'])) << 8;
                    self
                }
                // `f"{rate = }"` prints its own text.
                (NodeKind::Interpolation, _) if node.token() == "=" => self.text(node.text()),
                (NodeKind::StringContent, _) => self.string_content(node.text(), raw, flavour),
                (
                    NodeKind::Identifier
                    | NodeKind::Literal
                    | NodeKind::FormatSpecifier
                    | NodeKind::ImportPrefix,
                    _,
                ) => self.number(shape).text(node.text()),
                (NodeKind::Other, _) if node.first().is_none() => {
                    self.number(shape).text(node.text())
                }
                (NodeKind::Token | NodeKind::Other, _) => {
                    self.number(shape | u64::from(node.grammar_id()) << 8)
                }
                _ => self.number(shape),
            };
        }
        self
    }

    /// Byte by byte, so that it does not matter where adjacent literals are split.
    fn string_content(mut self, text: &str, raw: bool, flavour: u64) -> Self {
        let mut bytes = text.bytes().peekable();
        while let Some(byte) = bytes.next() {
            let unit = match byte {
                b'\\' if !raw => match bytes.next() {
                    Some(escaped @ (b'\\' | b'\'' | b'"')) => u64::from(escaped),
                    escaped => 1 << 9 | u64::from(escaped.unwrap_or_default()),
                },
                _ => u64::from(byte),
            };
            self = self.number(unit | flavour);
        }
        self
    }
}
