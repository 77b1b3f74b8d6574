//! String literals, and strings that are put together from parts.

use super::{Extractor, Spot};
use crate::python::facts::*;
use crate::python::syntax::{NodeKind, SyntaxNode};
use crate::python::{TemplateReference, template_references};

/// A longer string is prose or data, and is not kept.
const MAX_LENGTH: usize = 200;

impl Extractor {
    pub(super) fn string(&mut self, node: SyntaxNode<'_>, spot: Spot) -> ExprId {
        let mut parts = Vec::new();
        let mut text = String::new();
        let mut raw = false;
        for part in node.children() {
            match part.kind() {
                NodeKind::StringStart => raw = part.text().contains(['r', 'R']),
                NodeKind::StringContent => {
                    self.inline_template(part, spot);
                    self.format_fields(part, spot);
                    unescape(part.text(), raw, &mut text);
                }
                NodeKind::Interpolation => {
                    parts.extend((!text.is_empty()).then(|| self.string_value(&text)));
                    text.clear();
                    let values = self.each(part, spot.as_role(Role::Value));
                    parts.push(values.first().copied().unwrap_or_default());
                }
                _ => {}
            }
        }
        if !parts.is_empty() {
            parts.extend((!text.is_empty()).then(|| self.string_value(&text)));
            self.join(&parts, node.line(), spot)
        } else if spot.role == Role::Annotation {
            self.quoted_annotation(&text, node.line(), spot)
        } else {
            self.string_literal(&text, node.line(), spot)
        }
    }

    pub(super) fn string_literal(&mut self, text: &str, line: u32, spot: Spot) -> ExprId {
        let value = self.string_value(text);
        let could_name =
            text.len() > 1 && !text.contains(' ') && text.contains(char::is_alphabetic);
        if could_name && !spot.labels && matches!(self.out.facts.expr(value), Expr::Str(_)) {
            self.record(value, line, spot);
        }
        value
    }

    /// Puts parts end to end. The result is a use if it could be a name or a path.
    pub(super) fn join(&mut self, parts: &[ExprId], line: u32, spot: Spot) -> ExprId {
        let facts = &self.out.facts;
        let texts = || parts.iter().filter_map(|part| facts.string(*part));
        let could_name =
            texts().any(|text| text.len() > 2) && !texts().any(|text| text.contains(' '));
        let span = self.out.values(parts);
        let joined = self.out.expr(Expr::Join(span));
        if could_name && !spot.labels {
            self.record(joined, line, spot);
        }
        joined
    }

    /// `template % values` or `template.format(*values)`, as the parts of an f-string.
    pub(super) fn fill(
        &mut self,
        template: Name,
        marker: char,
        values: &[ExprId],
        line: u32,
        spot: Spot,
    ) -> ExprId {
        let template = self.out.facts.name(template).to_owned();
        let mut pieces = template.split(marker);
        let mut parts = vec![self.string_value(pieces.next().unwrap_or_default())];
        let mut values = values.iter().copied();
        for piece in pieces {
            let closer = |c: char| if marker == '{' { c == '}' } else { c.is_ascii_alphabetic() };
            let name_end = piece.starts_with('(').then(|| piece.find(')')).flatten().unwrap_or(0);
            let (field, rest) = piece[name_end..].split_once(closer).unwrap_or((piece, ""));
            let in_order = field.is_empty() || field == "0" && parts.len() == 1;
            parts.push(values.next().filter(|_| in_order).unwrap_or_default());
            parts.push(self.string_value(rest));
        }
        self.join(&parts, line, spot)
    }

    fn string_value(&mut self, text: &str) -> ExprId {
        if text.len() > MAX_LENGTH || text.contains('\n') {
            return self.out.opaque();
        }
        let name = self.out.name(text);
        self.out.expr(Expr::Str(name))
    }

    /// A template in a string asks for attributes by name, and loads tags and other templates.
    fn inline_template(&mut self, content: SyntaxNode<'_>, spot: Spot) {
        let spot = spot.as_role(Role::Value).with(Setting::CONDITIONAL | Setting::GUARDED);
        for reference in template_references(content.text()) {
            let expr = match reference {
                TemplateReference::Name(name) => {
                    Expr::Attribute(ExprId::UNKNOWN, self.out.name(name))
                }
                TemplateReference::File(path) => Expr::Str(self.out.name(&path)),
            };
            let expr = self.out.expr(expr);
            self.record(expr, content.line(), spot);
        }
    }

    /// `"{order.total:>8}"` asks for attributes by name, wherever it is filled in.
    fn format_fields(&mut self, content: SyntaxNode<'_>, spot: Spot) {
        let spot = spot.as_role(Role::Value).with(Setting::CONDITIONAL | Setting::GUARDED);
        let is_path = |c: char| c.is_alphanumeric() || "_.[]".contains(c);
        for piece in content.text().split('{').skip(1) {
            let (field, rest) = piece.split_at(piece.find(|c| !is_path(c)).unwrap_or(piece.len()));
            for step in field.split('.').skip(1).filter(|_| rest.starts_with(['}', ':', '!'])) {
                let name = self.out.identifier(step.split('[').next().unwrap_or_default());
                let attribute = self.out.expr(Expr::Attribute(ExprId::UNKNOWN, name));
                self.record(attribute, content.line(), spot);
            }
        }
    }

    /// Reads the names in `"Cart | None"`.
    fn quoted_annotation(&mut self, text: &str, line: u32, spot: Spot) -> ExprId {
        let is_name_part = |c: char| c.is_alphanumeric() || c == '_' || c == '.';
        let mut named = Vec::new();
        for dotted in text.split(|c| !is_name_part(c)).filter(|word| !matches!(*word, "" | "None"))
        {
            let mut names = dotted.split('.');
            let head = self.out.identifier(names.next().unwrap_or_default());
            let mut value = self.look_up(head, spot).0;
            for name in names {
                let name = self.out.identifier(name);
                value = self.out.expr(Expr::Attribute(value, name));
            }
            self.record(value, line, spot.with(Setting::TYPE_ONLY));
            named.push(value);
        }
        if let [only] = named[..] { only } else { ExprId::UNKNOWN }
    }
}

/// Escapes that cannot be part of a name all become a newline, which keeps the string out.
fn unescape(content: &str, raw: bool, text: &mut String) {
    let mut chars = content.chars().take(MAX_LENGTH * 2 + 2);
    while let Some(c) = chars.next() {
        match (c, raw) {
            ('\\', false) => match chars.next() {
                Some('\n') => {}
                Some(escaped @ ('\\' | '\'' | '"')) => text.push(escaped),
                _ => text.push('\n'),
            },
            _ => text.push(c),
        }
    }
}
