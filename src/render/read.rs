//! Finds the packet in YAML, JSON or a pasted comment. People may have edited it, so the summary
//! stays untyped: it can say things that caveat's own types cannot.

use std::cmp::Ordering;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::parse::{ensure_memory_for, json_value, yaml_value};
use crate::error::{Failure, Result};
use crate::packet::{Brief, Document, Impact, SCHEMA};
use crate::text::decode;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// A packet as it was written down.
#[derive(Debug, PartialEq)]
pub struct Packet {
    /// Always with the `verification_packet` wrapper, whose value is a map.
    pub document: Value,
}

/// A function of the bytes alone, which ends in a packet or in a message whatever they are.
pub fn read_packet(bytes: &[u8]) -> Result<Packet> {
    let text = decode(bytes);
    ensure_memory_for(&text)?;
    // Text that was copied from a web page may have no-break spaces for its indentation.
    let packet = find(&text).or_else(|failure| match text.contains('\u{a0}') {
        true => find(&text.replace('\u{a0}', " ")),
        false => Err(failure),
    })?;
    match packet.why_too_new() {
        Some(why) => Err(Failure::input(format!("it is from a newer caveat: {why}"))
            .hint("upgrade caveat, or write the packet again with this one")),
        None => Ok(packet),
    }
}

impl Packet {
    pub fn summary(&self) -> &Value {
        &self.document["verification_packet"]
    }

    /// The evidence, if the packet has any. An error names the field that is wrong.
    pub fn impact(&self) -> Option<Result<Impact, BadField>> {
        self.evidence().filter(|_| !self.is_brief())
    }

    /// What `--brief` kept of the evidence.
    pub fn brief(&self) -> Option<Result<Brief, BadField>> {
        self.is_brief().then(|| self.evidence())?
    }

    pub fn is_brief(&self) -> bool {
        self.document["impact"].get("left_out").is_some()
    }

    fn evidence<T: DeserializeOwned>(&self) -> Option<Result<T, BadField>> {
        let impact = self.document.get("impact")?;
        Some(T::deserialize(impact).or_else(|_| {
            serde_path_to_error::deserialize(impact).map_err(|error| {
                let field = format!("impact.{}", error.path()).trim_end_matches('.').to_owned();
                let problem = error.into_inner().to_string();
                // Releases add fields and values, and may do so without a new version number.
                let is_unknown =
                    ["unknown field", "unknown variant"].iter().any(|it| problem.starts_with(it));
                let is_older = self.writer().is_some_and(|(_, age)| age.is_lt());
                BadField { field, problem, may_be_newer: is_unknown && !is_older }
            })
        }))
    }

    /// The version of caveat that wrote it, and how that compares with this one.
    fn writer(&self) -> Option<(String, Ordering)> {
        let producer = self.document["impact"]["capture"]["producer"].as_str()?;
        let theirs = version_numbers(producer.strip_prefix("caveat ")?)?;
        let order = theirs.cmp(&version_numbers(VERSION)?);
        Some((theirs.map(|number| number.to_string()).join("."), order))
    }

    /// A newer caveat's packet opens as long as it holds nothing that this one does not know.
    fn why_too_new(&self) -> Option<String> {
        if let Some(schema) = self.document["impact"]["schema"].as_u64()
            && schema > SCHEMA.into()
        {
            return Some(format!(
                "its evidence is of format {schema}, and this caveat reads up to {SCHEMA}"
            ));
        }
        let (version, _) = self.writer().filter(|(_, age)| age.is_gt())?;
        let bad = self.impact().and_then(Result::err).or_else(|| self.brief()?.err())?;
        bad.may_be_newer.then(|| {
            format!(
                "version {version} wrote it, and {VERSION} does not know what `{}` holds",
                bad.field
            )
        })
    }

    /// The evidence with a summary made afresh from it, so that no edit of the summary survives.
    pub fn to_document(&self) -> Result<Document> {
        let impact = self.impact().ok_or_else(|| {
            Failure::input("the packet has no `impact`").hint("write one with `caveat packet`")
        })?;
        Ok(Document::new(impact?))
    }
}

#[derive(Debug)]
pub struct BadField {
    pub field: String,
    pub problem: String,
    /// Whether a newer caveat would explain it as well as an edit.
    pub may_be_newer: bool,
}

impl From<BadField> for Failure {
    fn from(BadField { field, problem, may_be_newer }: BadField) -> Self {
        if may_be_newer {
            return Failure::input(format!(
                "the packet is from a newer caveat, or was edited at `{field}`: {problem}"
            ))
            .hint("upgrade caveat, or write the packet again with this one");
        }
        Failure::input(format!("the packet's `{field}` is wrong: {problem}"))
            .hint("undo the edit, or write the packet again with `caveat packet`")
    }
}

/// The three numbers that start a text such as `0.2.0-rc1, tree-sitter-python 0.25.0`.
fn version_numbers(text: &str) -> Option<[u64; 3]> {
    let mut numbers = text.split(['.', '-', '+', ',']).map(|number| number.parse().ok());
    Some([numbers.next()??, numbers.next()??, numbers.next()??])
}

fn find(text: &str) -> Result<Packet> {
    parse(text).or_else(|failure| in_a_fence(text)?.ok_or(failure))
}

fn parse(text: &str) -> Result<Packet> {
    let value = match text.trim_start().starts_with('{') {
        true => json_value(text).or_else(|failure| yaml_value(text).map_err(|_| failure)),
        false => yaml_value(text),
    };
    let not_a_packet = |cause: &str| {
        Failure::input(cause).hint(
            match text.contains("\n\t") && !text.trim_start().starts_with('{') {
                true => "YAML is indented with spaces, never with tabs",
                false => "give YAML, JSON, or Markdown with the packet in a code fence",
            },
        )
    };
    let mut fields = match value.map_err(|failure| not_a_packet(&failure.message))? {
        Value::Object(fields) => fields,
        Value::Null => return Err(not_a_packet("it is empty")),
        _ => Map::new(),
    };
    let is_bare = ["packet_version", "evidence_ledger", "artifact_state", "closure"]
        .iter()
        .any(|field| fields.contains_key(*field));
    match fields.get("verification_packet") {
        Some(Value::Object(_)) => Ok(Packet { document: fields.into() }),
        None if is_bare => {
            let impact = fields.shift_remove_entry("impact");
            let summary = ("verification_packet".to_owned(), fields.into());
            Ok(Packet { document: std::iter::once(summary).chain(impact).collect() })
        }
        Some(_) => Err(not_a_packet("`verification_packet` has no fields indented below it")),
        None => Err(not_a_packet("it has no `verification_packet` and no `packet_version`")),
    }
}

fn in_a_fence(text: &str) -> Result<Option<Packet>> {
    let mut found = None;
    let mut first_failure = None;
    for (line, block) in fenced_blocks(text) {
        if !block.contains("packet_version") && !block.contains("verification_packet") {
            continue;
        }
        match parse(&block) {
            Ok(packet) if found.as_ref().is_some_and(|earlier| *earlier != packet) => {
                return Err(Failure::input(format!("it holds a second packet, at line {line}"))
                    .hint("keep only the one that you mean"));
            }
            Ok(packet) => found = Some(packet),
            Err(failure) => {
                let message = format!("in the fence at line {line}: {}", failure.message);
                first_failure.get_or_insert(Failure { message, ..failure });
            }
        }
    }
    first_failure.filter(|_| found.is_none()).map_or(Ok(found), Err)
}

/// Each fenced block with the line that opens it, less the quote marks and indentation around it.
fn fenced_blocks(text: &str) -> Vec<(usize, String)> {
    let is_margin = |c| matches!(c, ' ' | '\t' | '>');
    let mut blocks = Vec::new();
    let mut lines = text.lines().zip(1..);
    while let Some((opening, number)) = lines.next() {
        let rest = opening.trim_start_matches(is_margin);
        let margin = opening.len() - rest.len();
        let Some(mark) = rest.chars().next().filter(|c| matches!(c, '`' | '~')) else { continue };
        let info = rest.trim_start_matches(mark);
        let length = rest.len() - info.len();
        if length < 3 || info.contains('`') {
            continue;
        }
        let mut block = String::new();
        for (line, _) in lines.by_ref() {
            let line = &line[line.chars().take(margin).take_while(|c| is_margin(*c)).count()..];
            let bare = line.trim();
            if bare.len() >= length && bare.chars().all(|c| c == mark) && !line.starts_with("    ")
            {
                break;
            }
            block.extend([line, "\n"]);
        }
        blocks.push((number, block));
    }
    blocks
}
