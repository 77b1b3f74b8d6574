//! Values that are checked as they are read, so that a mistake is reported with its line.

use std::fmt;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::Duration;

use globset::{GlobBuilder, GlobSet};
use regex::Regex;
use serde::de::Error;
use serde::{Deserialize, Deserializer};

/// Path patterns as in `.gitignore`: one without a slash matches at any depth, and a folder
/// stands for everything in it.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct Globs(GlobSet, Vec<String>);

impl Globs {
    /// As they were written.
    pub fn patterns(&self) -> &[String] {
        &self.1
    }

    pub fn matches(&self, path: &str) -> bool {
        !self.0.is_empty() && self.0.is_match(path)
    }
}

impl TryFrom<Vec<String>> for Globs {
    type Error = String;

    fn try_from(patterns: Vec<String>) -> Result<Self, String> {
        let mut set = GlobSet::builder();
        for pattern in &patterns {
            let trimmed = pattern.trim_end_matches('/');
            let body = trimmed.strip_prefix("./").unwrap_or(trimmed).trim_start_matches('/');
            if body.starts_with('!') {
                return Err(format!("`{pattern}` is negated, which a pattern cannot be"));
            }
            if body.is_empty() || body.split('/').any(|part| matches!(part, "." | "..")) {
                return Err(format!("`{pattern}` names nothing inside the repository"));
            }
            let depth = if trimmed.contains('/') { "" } else { "**/" };
            for glob in [format!("{depth}{body}"), format!("{depth}{body}/**")] {
                let glob = GlobBuilder::new(&glob).literal_separator(true).build();
                set.add(glob.map_err(|error| format!("`{pattern}` is no glob: {}", error.kind()))?);
            }
        }
        set.build().map(|set| Self(set, patterns)).map_err(|error| error.to_string())
    }
}

/// Finds requirement anchors. Its first group, or else its whole match, is the requirement's id.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "String")]
pub struct AnchorPattern(Option<Regex>);

impl AnchorPattern {
    /// The ids in `text`, each with its offset.
    pub fn find<'a>(&self, text: &'a str) -> Vec<(usize, &'a str)> {
        static DEFAULT: OnceLock<Regex> = OnceLock::new();
        let pattern = match &self.0 {
            Some(pattern) => pattern,
            // Most runs never pay for compiling the default.
            None if !text.contains("@covers") => return Vec::new(),
            None => DEFAULT.get_or_init(|| {
                Regex::new(
                    r#"(?-u)@covers(?::?[ \t]+|\(\s*["'])((?:\w+[-.])*\w*\d\w*(?:[-.]\w+)*)"#,
                )
                .expect("the default pattern is valid")
            }),
        };
        let ids = pattern.captures_iter(text).filter_map(|found| found.get(1).or(found.get(0)));
        ids.filter(|id| !id.is_empty()).map(|id| (id.start(), id.as_str())).collect()
    }
}

impl TryFrom<String> for AnchorPattern {
    type Error = String;

    fn try_from(pattern: String) -> Result<Self, String> {
        let compiled = regex::RegexBuilder::new(&pattern).multi_line(true).build();
        compiled.map(|pattern| Self(Some(pattern))).map_err(|error| {
            let error = error.to_string();
            let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
            format!("`{pattern}` is no regular expression: {cause}")
        })
    }
}

/// A length of time above zero, written as a number of seconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Seconds(pub Duration);

impl Seconds {
    pub const fn new(seconds: u64) -> Self {
        Self(Duration::from_secs(seconds))
    }
}

impl<'de> Deserialize<'de> for Seconds {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // The bound keeps a deadline from overflowing.
        let seconds = f64::deserialize(deserializer).ok().filter(|seconds| *seconds > 0.0);
        let seconds =
            seconds.ok_or_else(|| Error::custom("expected a number of seconds above 0"))?;
        Ok(Self(Duration::from_secs_f64(seconds.min(1e9))))
    }
}

/// A number of seconds, which may be 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "f64")]
pub struct Budget(pub Duration);

impl TryFrom<f64> for Budget {
    type Error = &'static str;

    fn try_from(seconds: f64) -> Result<Self, Self::Error> {
        let duration = (seconds >= 0.0).then(|| Duration::from_secs_f64(seconds.min(1e9)));
        duration.map(Self).ok_or("expected a number of seconds, or 0")
    }
}

impl std::str::FromStr for Budget {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse().unwrap_or(f64::NAN).try_into()
    }
}

/// A server, written as `localhost:5432` or as the path of a Unix socket or of its folder.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub enum Service {
    Server { host: String, port: u16 },
    Socket(PathBuf),
}

impl TryFrom<String> for Service {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let server = text.rsplit_once(':').and_then(|(host, port)| {
            let host = host.trim_matches(['[', ']']).to_owned();
            let is_host = !host.is_empty() && !host.contains(['/', '@', ' ']);
            Some(Self::Server { host, port: port.parse().ok().filter(|it| is_host && *it > 0)? })
        });
        let socket = text.starts_with('/').then(|| Self::Socket(text.as_str().into()));
        socket.or(server).ok_or_else(|| {
            "expected a server such as `localhost:5432`, or the absolute path of a socket".into()
        })
    }
}

impl fmt::Display for Service {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Server { host, port } => write!(f, "{host}:{port}"),
            Self::Socket(path) => path.display().fmt(f),
        }
    }
}

pub(super) fn default_tier() -> u8 {
    2
}

pub(super) fn tier<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u8, D::Error> {
    let tier = u8::deserialize(deserializer).ok().filter(|tier| *tier <= 3);
    tier.ok_or_else(|| Error::custom("expected a tier from 0 to 3"))
}
