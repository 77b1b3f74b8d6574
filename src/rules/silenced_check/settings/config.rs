//! All that one tool is told in one folder, under canonical keys.

use std::collections::BTreeMap;
use std::str::SplitWhitespace;

use super::tools::{self, Effect};
use crate::packet::{Location, Side};

#[derive(Clone)]
pub struct Setting {
    pub words: Vec<String>,
    pub at: Location,
    /// The key as it is written, or the key that implies this one.
    pub source: String,
    pub is_implied: bool,
    /// It adds to the default, as `extend-select` does.
    pub extends: bool,
}

#[derive(Clone)]
pub struct ToolConfig {
    pub tool: &'static str,
    side: Side,
    /// By the modules or files that it is for (empty for all), and the key.
    pub settings: BTreeMap<(String, String), Setting>,
    /// A file that does not parse, or one that `extend` names, may set what is unset here.
    pub is_partial: bool,
}

impl ToolConfig {
    pub fn new(tool: &'static str, side: Side) -> Self {
        Self { tool, side, settings: BTreeMap::new(), is_partial: false }
    }

    pub fn own(&self, scope: &str, key: &str) -> Option<&Setting> {
        self.settings.get(&(scope.to_owned(), key.to_owned()))
    }

    pub fn get(&self, scope: &str, key: &str) -> Option<&Setting> {
        self.own(scope, key).or(self.own("", key))
    }

    /// The words that hold for `scope`: its own, then the general ones, then the default.
    pub fn words(&self, scope: &str, key: &str) -> Vec<&str> {
        let general = self.own("", key);
        let stated = self.own(scope, key).filter(|_| !scope.is_empty()).into_iter().chain(general);
        let default = self.default(key).filter(|_| general.is_none_or(|it| it.extends));
        stated.flat_map(|it| &it.words).map(String::as_str).chain(default).collect()
    }

    pub fn default(&self, key: &str) -> SplitWhitespace<'_> {
        let mode = self.own("", "typecheckingmode").and_then(|it| it.words.first());
        tools::default(self.tool, key, mode.map(String::as_str), self.side).split_whitespace()
    }

    /// A later value comes first, and so overrides one that is no list.
    pub fn add(&mut self, scope: &str, key: &str, mut setting: Setting) {
        let key = (scope.to_owned(), key.to_owned());
        if let Some(earlier) = self.settings.remove(&key) {
            setting.words.extend(earlier.words);
            setting.extends &= earlier.extends;
        }
        self.settings.insert(key, setting);
    }

    /// For an option of a command in a job. Another job may check more, so it can only tighten.
    pub fn tighten(&mut self, key: &str, setting: &Setting) {
        let Some(effect) = tools::effect(self.tool, "", key) else { return };
        let asked = setting.words.first().and_then(|it| effect.strictness(it));
        let held = self.words("", key).first().and_then(|it| effect.strictness(it));
        if effect == Effect::Selection || asked > held {
            self.add("", key, Setting { extends: true, ..setting.clone() });
        }
    }

    /// Spells out `strict` and its like.
    pub fn expanded(mut self) -> Self {
        for (_, key, value, implied) in tools::IMPLIED.iter().filter(|it| it.0 == self.tool) {
            let holds = |it: &Setting| match *value {
                "true" => it.words.first().is_some_and(|word| tools::is_on(word)),
                _ => it.words.iter().any(|word| word == value),
            };
            let causes = self.settings.iter().filter(|((_, name), it)| name == key && holds(it));
            let causes: Vec<_> =
                causes.map(|((scope, _), it)| (scope.clone(), it.clone())).collect();
            for (scope, cause) in causes {
                for (name, word) in
                    implied.split_whitespace().map(|it| it.split_once('=').unwrap_or((it, "true")))
                {
                    let (words, source) = (vec![word.to_owned()], (*key).to_owned());
                    let setting = Setting { words, source, is_implied: true, ..cause.clone() };
                    self.settings.entry((scope.clone(), name.to_owned())).or_insert(setting);
                }
            }
        }
        self
    }
}
