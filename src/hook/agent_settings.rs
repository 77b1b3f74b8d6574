//! caveat's entry in a coding agent's settings. All else in the file is kept.

use serde::Serialize;
use serde_json::ser::PrettyFormatter;
use serde_json::{Map, Value, json};

use super::agent::Agent;
use crate::error::{Context, Failure, Result};
use crate::text::decode;

const COMMAND: &str = "caveat hook agent";

pub struct AgentSettings {
    agent: Agent,
    root: Map<String, Value>,
    indent: String,
    has_crlf: bool,
}

impl Agent {
    /// From the repository's root.
    pub fn settings_file(self) -> &'static str {
        match self {
            Self::Claude => ".claude/settings.json",
            Self::Codex => ".codex/hooks.json",
            Self::Cursor => ".cursor/hooks.json",
        }
    }

    fn event(self) -> &'static str {
        if self == Self::Cursor { "stop" } else { "Stop" }
    }
}

impl AgentSettings {
    /// `bytes` is empty if there is no file.
    pub fn parse(agent: Agent, bytes: &[u8]) -> Result<Self> {
        let text = decode(bytes);
        let root = match text.trim() {
            "" => Map::new(),
            json => {
                serde_json::from_str(json).map_err(|error| refusal(agent, &error.to_string()))?
            }
        };
        let first_key = text.lines().find(|line| line.trim_start().starts_with('"'));
        let indent = first_key.and_then(|line| line.split('"').next()).filter(|it| !it.is_empty());
        Ok(Self {
            agent,
            root,
            indent: indent.unwrap_or("  ").to_owned(),
            has_crlf: bytes.contains(&b'\r'),
        })
    }

    /// False if it is there already.
    pub fn add(&mut self) -> Result<bool> {
        let agent = self.agent;
        // Exit status 2, which a caveat without this command gives, would prolong every turn.
        let command = format!("{COMMAND} {agent} || true");
        let entry = match agent {
            Agent::Cursor => {
                self.root.entry("version").or_insert(json!(1));
                json!({"command": command})
            }
            Agent::Claude | Agent::Codex => {
                json!({"hooks": [{"type": "command", "command": command}]})
            }
        };
        let hooks = self.root.entry("hooks").or_insert(json!({})).as_object_mut();
        let entries =
            hooks.and_then(|it| it.entry(agent.event()).or_insert(json!([])).as_array_mut());
        let entries = entries
            .ok_or_else(|| refusal(agent, &format!("`hooks.{}` is no list", agent.event())))?;
        let is_new = !without_ours(&mut entries.clone());
        entries.extend(is_new.then_some(entry));
        Ok(is_new)
    }

    /// False if it was not there.
    pub fn remove(&mut self) -> bool {
        let Some(hooks) = self.root.get_mut("hooks").and_then(Value::as_object_mut) else {
            return false;
        };
        let entries = hooks.get_mut(self.agent.event()).and_then(Value::as_array_mut);
        if !entries.is_some_and(without_ours) {
            return false;
        }
        hooks.retain(|event, entries| event != self.agent.event() || *entries != json!([]));
        self.root.retain(|key, hooks| key != "hooks" || *hooks != json!({}));
        true
    }

    /// None if nothing is left that is worth a file.
    pub fn text(&self) -> Result<Option<String>> {
        if self.root.keys().all(|key| key == "version" && self.agent == Agent::Cursor) {
            return Ok(None);
        }
        let (mut bytes, formatter) =
            (Vec::new(), PrettyFormatter::with_indent(self.indent.as_bytes()));
        let mut writer = serde_json::Serializer::with_formatter(&mut bytes, formatter);
        self.root.serialize(&mut writer).context("cannot write JSON")?;
        let text = String::from_utf8_lossy(&bytes) + "\n";
        Ok(Some(if self.has_crlf { text.replace('\n', "\r\n") } else { text.into_owned() }))
    }
}

/// Takes caveat's entries out, also from groups that hold others. False if there was none.
fn without_ours(entries: &mut Vec<Value>) -> bool {
    let mut found = false;
    entries.retain_mut(|entry| {
        let is_ours = entry["command"].as_str().is_some_and(|it| it.contains(COMMAND));
        let group = entry.get_mut("hooks").and_then(Value::as_array_mut);
        let (had_ours, is_empty) =
            group.map_or((false, false), |it| (without_ours(it), it.is_empty()));
        found |= is_ours || had_ours;
        !(is_ours || had_ours && is_empty)
    });
    found
}

fn refusal(agent: Agent, why: &str) -> Failure {
    Failure::input(format!(
        "{} was left as it is, as it cannot be read: {why}",
        agent.settings_file()
    ))
    .hint("make it a JSON object without comments, and run this again")
}
