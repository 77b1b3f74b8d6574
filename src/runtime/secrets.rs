//! Keeps the values of the environment and of ignored `.env` files out of what caveat writes.
//!
//! A value is replaced by the name of its variable: `DB_PASSWORD=$DB_PASSWORD pytest`.

use std::borrow::Cow;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use rayon::prelude::*;
use regex::Regex;
use rustc_hash::FxHashSet;

use crate::capture::Snapshot;

/// A shorter value cannot be told from chance, whatever its name.
const SHORTEST_SECRET: usize = 4;
/// The same for a variable that is not named like a secret, and for a part of one that is.
const SHORTEST_VALUE: usize = 8;
/// A part of only letters is this long, or it would be any long word.
const SHORTEST_WORD: usize = 12;

#[derive(Default)]
pub struct Secrets {
    finder: Option<AhoCorasick>,
    /// For each of the finder's patterns, the variable that it is from.
    names: Vec<String>,
}

struct Candidate {
    name: String,
    value: String,
    /// Whether its name, or its place in a URL, says that it is a secret.
    is_marked: bool,
}

impl Secrets {
    /// `variables` come besides those of the environment.
    pub fn new(variables: impl Iterator<Item = (String, String)>, snapshot: &Snapshot) -> Self {
        let own = std::env::vars_os().map(|(name, value)| {
            (name.to_string_lossy().into_owned(), value.to_string_lossy().into_owned())
        });
        let sources =
            snapshot.inputs.iter().filter(|(path, _)| !path.file_name().starts_with(".env"));
        let paths = snapshot.listing.iter().map(|path| path.as_bytes());
        let sources = Vec::from_iter(sources.map(|(_, it)| &it.bytes[..]).chain(paths));
        Self::among(variables.chain(own), &sources)
    }

    fn among(variables: impl Iterator<Item = (String, String)>, sources: &[&[u8]]) -> Self {
        let candidates =
            Vec::from_iter(variables.flat_map(|(name, value)| candidates(&name, &value)));
        // A test's name may hold `postgres` or `shop.settings`, which the repository shows anyway.
        let public = found_in(&candidates, sources);
        let (mut patterns, mut names) = (Vec::new(), Vec::new());
        for (at, Candidate { name, value, is_marked }) in candidates.iter().enumerate() {
            let is_word =
                value.chars().all(char::is_alphabetic) || value.chars().all(char::is_numeric);
            if public.contains(&at) && (is_word || !is_marked) {
                continue;
            }
            patterns.push(value.as_bytes().to_vec());
            if *is_marked {
                patterns.extend(spellings(value).iter().flat_map(|it| parts(it.as_bytes())));
            }
            names.resize(patterns.len(), format!("${name}"));
        }
        let finder = AhoCorasick::builder().ascii_case_insensitive(true).build(patterns).ok();
        Self { finder, names }
    }

    pub fn redact<'t>(&self, text: &'t str) -> Cow<'t, str> {
        match self.redact_bytes(text.as_bytes()) {
            Some(bytes) => String::from_utf8_lossy(&bytes).into_owned().into(),
            None => text.into(),
        }
    }

    /// Gives nothing if there is nothing to hide.
    pub fn redact_bytes(&self, text: &[u8]) -> Option<Vec<u8>> {
        let mut found = Vec::from_iter(self.finder.as_ref()?.find_overlapping_iter(text));
        found.sort_by_key(|it| (it.start(), std::cmp::Reverse(it.end()), it.pattern()));
        found.first()?;
        let (mut redacted, mut end) = (Vec::new(), 0);
        for (at, secret) in found.iter().enumerate() {
            if at == 0 || secret.start() > end {
                redacted.extend(&text[end..secret.start()]);
                redacted.extend(self.names[secret.pattern()].as_bytes());
            }
            end = end.max(secret.end());
        }
        redacted.extend(&text[end..]);
        Some(redacted)
    }
}

fn candidates(name: &str, value: &str) -> Vec<Candidate> {
    static SECRET_NAME: LazyLock<Regex> = LazyLock::new(|| {
        let words = "secret|token|passw|passphrase|credential|private|apikey|webhook|cookie";
        let parts = "key|keys|pass|pw|auth|authorization|salt|pepper|dsn|pat|pin|sig|signature";
        Regex::new(&format!(r"(?i-u){words}|(^|_)({parts})($|_)|[a-z_]pwd$"))
            .expect("the pattern is valid")
    });
    // The password of a URL, its user if that is all there is, or a keyword's value.
    static INSIDE: LazyLock<Regex> = LazyLock::new(|| {
        let keyword = r#"(?:password|pwd|token|secret|key|sig)["']?\s*[=:]\s*["']?([^\s&;,"']+)"#;
        Regex::new(&format!(r"(?i)://[^/:@\s]*:(\S+)@|://([^/:@\s]{{16,}})@|{keyword}"))
            .expect("the pattern is valid")
    });
    let candidate = |value: &str, is_marked| {
        let shortest = if is_marked { SHORTEST_SECRET } else { SHORTEST_VALUE };
        let is_flag = ["true", "false", "none", "null"].contains(&&*value.to_lowercase());
        (value.len() >= shortest && !is_flag).then(|| Candidate {
            name: name.to_owned(),
            value: value.to_owned(),
            is_marked,
        })
    };
    let inside = INSIDE.captures_iter(value).filter_map(|it| it.iter().skip(1).flatten().next());
    let mut found = Vec::from_iter(inside.filter_map(|it| candidate(it.as_str(), true)));
    let is_place =
        value.starts_with('/') && value.split(':').any(|it| std::path::Path::new(it).exists());
    if !is_place && name != "OLDPWD" {
        let is_marked = found.is_empty() && SECRET_NAME.is_match(name);
        found.extend(candidate(value.trim(), is_marked));
    }
    found
}

/// The places of the candidates that some source holds.
fn found_in(candidates: &[Candidate], sources: &[&[u8]]) -> FxHashSet<usize> {
    let finder = AhoCorasick::builder()
        .ascii_case_insensitive(true)
        .build(candidates.iter().map(|it| &it.value));
    let Ok(finder) = finder else { return FxHashSet::default() };
    let found = sources.par_iter().flat_map_iter(|source| finder.find_overlapping_iter(source));
    found.map(|it| it.pattern().as_usize()).collect()
}

/// A secret as URLs, `repr` and HTTP's basic authentication write it.
fn spellings(value: &str) -> Vec<String> {
    let mut spellings = vec![
        value.to_owned(),
        percent_decode_str(value).decode_utf8_lossy().into_owned(),
        utf8_percent_encode(value, NON_ALPHANUMERIC).to_string(),
        value.replace('\\', "\\\\").replace('\'', "\\'").replace('\n', "\\n"),
    ];
    // Base 64 takes three bytes at a time, and the secret may start at any of them.
    let groups = (0..3).filter_map(|skip| value.as_bytes().get(skip..));
    let groups = groups.map(|rest| STANDARD_NO_PAD.encode(&rest[..rest.len() / 3 * 3]));
    spellings.extend(groups.filter(|it| it.len() >= SHORTEST_VALUE));
    spellings.retain(|it| it.len() >= SHORTEST_SECRET);
    spellings
}

/// The whole, and each stretch that gives it away: pytest cuts the middle out of a long value.
fn parts(secret: &[u8]) -> Vec<Vec<u8>> {
    let is_telling =
        |part: &&[u8]| !part.iter().all(|it| it.is_ascii_alphabetic() || b" _-".contains(it));
    let short = secret.windows(SHORTEST_VALUE).filter(is_telling);
    short.chain(secret.windows(SHORTEST_WORD)).chain([secret]).map(<[u8]>::to_vec).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn redacted(name: &str, value: &str, text: &str) -> String {
        let source: &[u8] = b"ENGINE = 'postgres'; SETTINGS = 'shop.settings'";
        Secrets::among([(name.into(), value.into())].into_iter(), &[source])
            .redact(text)
            .into_owned()
    }

    #[test]
    fn a_secret_is_hidden_whole_cut_or_encoded() {
        let token = |text| redacted("API_TOKEN", "tk-5f1c9a77e3b04d62/x", text);
        assert_eq!(token("Bearer tk-5f1c9a77e3b04d62/x."), "Bearer $API_TOKEN.");
        assert_eq!(token("'TK-5F1C9A7...3b04d62/x'"), "'$API_TOKEN...$API_TOKEN'");
        assert_eq!(token("Basic Y2k6dGstNWYxYzlhNzdlM2IwNGQ2Mi94"), "Basic Y2k6$API_TOKEN");
        let url = |text| redacted("DB", "postgres://ci:p%40ss@db/shop", text);
        assert_eq!(url("test[postgres://ci:p%40ss@db/shop]"), "test[$DB]");
        assert_eq!(url("postgres refused p@ss"), "postgres refused $DB");
        assert_eq!(redacted("STRIPE", "sk_live_9911", "sk_live_9911 failed"), "$STRIPE failed");
    }

    #[test]
    fn what_the_repository_shows_or_chance_explains_is_left() {
        for (name, value, text) in [
            ("DB_PASSWORD", "postgres", "test_postgres"),
            ("DJANGO_SETTINGS_MODULE", "shop.settings", "no shop.settings"),
            ("USE_AUTH", "true", "assert true"),
            ("DB_PASSWORD", "made-up-password", "a wrong password"),
            ("CI", "1", "assert 1"),
        ] {
            assert_eq!(redacted(name, value, text), text);
        }
    }
}
