//! `# caveat: ignore[rule]`

use rustc_hash::FxHashMap;

use crate::capture::Snapshot;
use crate::packet::{Finding, Side};
use crate::python;

/// The findings that stand, and those that a comment dismisses.
pub fn divide(snapshot: &Snapshot, findings: Vec<Finding>) -> (Vec<Finding>, Vec<Finding>) {
    let mut by_path = FxHashMap::default();
    findings.into_iter().partition(|finding| {
        let comments = by_path.entry(finding.path.clone()).or_insert_with(|| {
            snapshot.inputs.get(&finding.path).map_or_else(Vec::new, |input| read(&input.bytes))
        });
        !comments.iter().any(|comment| comment.dismisses(finding))
    })
}

struct Comment {
    /// Its own line, or the next line of code if it stands alone.
    line: u32,
    rules: Vec<String>,
    /// What follows the bracket.
    remark: String,
}

impl Comment {
    fn dismisses(&self, finding: &Finding) -> bool {
        let is_here = match finding.side {
            Side::Current => self.line == finding.line,
            // What was removed has no line to carry a comment, so the comment names it.
            Side::Base => {
                let name = finding.cause.subject.rsplit('.').next();
                let mut words = self.remark.split(|c: char| !c.is_alphanumeric() && c != '_');
                words.any(|word| Some(word) == name)
            }
        };
        is_here && self.rules.contains(&finding.rule.to_string())
    }
}

fn read(bytes: &[u8]) -> Vec<Comment> {
    let text = python::text(bytes);
    if !text.contains("caveat:") {
        return Vec::new();
    }
    let lines: Vec<&str> = text.lines().collect();
    let parse = |(line, comment): (u32, &str)| {
        let (_, rest) = comment.split_once("caveat:")?;
        let (rules, remark) = rest.trim_start().strip_prefix("ignore[")?.split_once(']')?;
        let from_here = lines.iter().skip(line as usize - 1);
        let alone = from_here.take_while(|line| line.trim_start().starts_with('#')).count();
        Some(Comment {
            line: line + alone as u32,
            rules: rules.split(',').map(|rule| rule.trim().to_owned()).collect(),
            remark: remark.to_owned(),
        })
    };
    python::comments(&text).into_iter().filter_map(parse).collect()
}
