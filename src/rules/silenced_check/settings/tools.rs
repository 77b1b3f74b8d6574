//! What each tool's keys do: their effect, their other spellings, their defaults, what they imply.

use crate::packet::Side;
use crate::text::is_among;

/// Tools of one group can take each other's place.
pub const TOOLS: [&str; 5] = [
    "mypy pyright basedpyright ty pyrefly",
    "ruff flake8 pylint",
    "coverage diff-cover",
    "pytest",
    "interrogate",
];

pub fn tool_named(is_it: impl Fn(&str) -> bool) -> Option<&'static str> {
    TOOLS.iter().flat_map(|group| group.split(' ')).find(|tool| is_it(tool))
}

#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    /// A flag, with the value that checks more.
    Flag(bool),
    /// A number that must be reached.
    Floor,
    /// A number that must not be passed.
    Ceiling,
    /// One of these, from the least to the most strict. A `|` joins synonyms.
    Level(&'static str),
    /// A list of what is checked.
    Selection,
    /// A list of what is not, with the key of the selection that it is taken from.
    Exemptions(&'static str),
}

/// `scope` is the modules or files that the key is set for, and empty for all.
pub fn effect(tool: &str, scope: &str, key: &str) -> Option<Effect> {
    let starts = |prefixes: &str| prefixes.split(' ').any(|it| key.starts_with(it));
    Some(match (tool.trim_start_matches("based"), key) {
        (_, "fail_under") => Effect::Floor,
        (_, "max_complexity") => Effect::Ceiling,
        ("coverage", "branch") => Effect::Flag(true),
        ("coverage", "omit" | "exclude_lines") => Effect::Exemptions(""),
        ("pytest", "filterwarnings") | ("mypy", "enable_error_code") => Effect::Selection,
        ("pytest", _) if starts("strict") => Effect::Flag(true),
        ("mypy", "disable_error_code") => Effect::Exemptions("enable_error_code"),
        // For one library it only says that the library has no types.
        ("mypy", "ignore_missing_imports") if scope.is_empty() => Effect::Flag(false),
        // One checks no code, and the other became part of `extra_checks`.
        ("mypy", "warn_unused_configs" | "strict_concatenate") => return None,
        ("mypy", _) if starts("implicit_ ignore_errors") => Effect::Flag(false),
        ("mypy", _) if starts("strict disallow_ warn_ check_ extra_checks") => Effect::Flag(true),
        ("pyright", "typecheckingmode") => {
            Effect::Level("off basic standard strict recommended all")
        }
        ("pyright", _) if starts("report") => {
            Effect::Level("none|false hint information warning error|true")
        }
        ("ruff" | "flake8", "select") | ("pylint", "enable") => Effect::Selection,
        ("ruff" | "flake8", "ignore") => Effect::Exemptions("select"),
        ("pylint", "disable") => Effect::Exemptions("enable"),
        ("mypy" | "ruff" | "flake8" | "pylint" | "pyright", "exclude" | "ignore") => {
            Effect::Exemptions("")
        }
        _ => return None,
    })
}

impl Effect {
    /// Higher is stricter. Absent for a list, and for a word that means nothing here.
    pub fn strictness(self, word: &str) -> Option<f64> {
        match self {
            Self::Flag(strict) => Some(u8::from(is_on(word) == strict).into()),
            Self::Floor => word.parse().ok(),
            Self::Ceiling => word.parse().ok().map(|it: f64| -it),
            Self::Level(levels) => {
                let level = levels.split(' ').position(|it| it.split('|').any(|it| it == word));
                level.map(|it| it as f64)
            }
            Self::Selection | Self::Exemptions(_) => None,
        }
    }
}

pub fn is_on(word: &str) -> bool {
    is_among("true 1 yes on", &word.to_lowercase())
}

/// The tool and the key that a key stands for, and whether it is their opposite: mypy's
/// `allow_untyped_defs` is not `disallow_untyped_defs`.
pub fn canonical(tool: &'static str, key: &str) -> (&'static str, String, bool) {
    if tool == "mypy" {
        let positive = key.trim_start_matches("no_");
        return match positive.starts_with("allow_") {
            true => (tool, format!("dis{positive}"), positive == key),
            false => (tool, positive.to_owned(), positive != key),
        };
    }
    let (tool, key) = match (tool, key) {
        ("pytest", "cov_fail_under" | "cov_branch") => ("coverage", &key["cov_".len()..]),
        ("pytest", "xfail_strict") => (tool, "strict_xfail"),
        ("pytest", "pythonwarnings") => (tool, "filterwarnings"),
        ("coverage", "exclude_also") => (tool, "exclude_lines"),
        (_, "per_file_ignores") => (tool, "ignore"),
        _ => (tool, key),
    };
    (tool, key.to_owned(), false)
}

/// ruff's codes and prefixes that stand for others. A rule that ruff has dropped stands for none.
const RUFF_ALIASES: &str = "PL=PLC,PLE,PLR,PLW C=C4,C90 C9=C90 T=T10,T20 T1=T10 T2=T20 U=UP IC=ICN
    PDV=PD TYP=TC TRIO=ASYNC1 M=RUF100 PGH001=S307 PGH002=G010 PLR1701=SIM101 RUF011=B035
    RUF035=S704 TRY200=B904 TRY302=TRY203 ANN101= ANN102= E999= PD901= PLR1706= PT004= PT005= S320=
    S410= UP027= UP038=";

pub fn ruff_codes(code: &str) -> Vec<String> {
    let alias =
        RUFF_ALIASES.split_whitespace().find_map(|it| it.strip_prefix(code)?.strip_prefix('='));
    let codes = alias.unwrap_or(code).split_terminator(',');
    codes.map(|it| it.replace("TCH", "TC")).collect()
}

/// A tool, a key and its value, and the settings that follow unless they are stated.
pub const IMPLIED: [(&str, &str, &str, &str); 4] = [
    (
        "mypy",
        "strict",
        "true",
        "disallow_any_generics disallow_subclassing_any disallow_untyped_calls disallow_untyped_defs
        disallow_incomplete_defs check_untyped_defs disallow_untyped_decorators warn_redundant_casts
        warn_unused_ignores warn_return_any implicit_reexport=false strict_equality extra_checks",
    ),
    ("mypy", "disallow_untyped_defs", "true", "disallow_incomplete_defs"),
    ("pytest", "strict", "true", "strict_config strict_markers strict_parametrization_ids strict_xfail"),
    ("coverage", "plugins", "covdefaults", "branch fail_under=100"),
];

const MYPY_DEFAULTS: &str = "strict_optional strict_bytes warn_no_return implicit_reexport
    disallow_redefinition disallow_untyped_globals disallow_empty_bodies";
const EXCLUDED_FOLDERS: &str = ".bzr .direnv .eggs .git .git-rewrite .hg .ipynb_checkpoints
    .mypy_cache .nox .pants.d .pyenv .pytest_cache .pytype .ruff_cache .svn .tox .venv .vscode
    __pycache__ __pypackages__ _build buck-out build dist node_modules site-packages venv";
/// How the names start of Pyright's rules that no mode turns on, and of those that only `strict` does.
const PYRIGHT_OPTIONAL: &str = "callindefault implicitoverride implicitstring importcycles
    missingsupercall propertytypemismatch shadowedimports uninitialized unnecessarytypeignore
    unreachable unusedcallresult";
const PYRIGHT_STRICT: &str = "constantredefinition deprecated duplicateimport incompletestub
    inconsistentconstructor invalidstub matchnotexhaustive missingparametertype missingtype
    privateusage typecommentusage unknown unnecessary untyped unusedclass unusedfunction
    unusedimport unusedvariable";

/// The words that hold where a key is unset. `mode` is Pyright's `typeCheckingMode`, if it is set.
pub fn default(tool: &str, key: &str, mode: Option<&str>, side: Side) -> &'static str {
    let is_rule_in = |starts: &str| {
        let rule = key.trim_start_matches("report");
        starts.split_whitespace().any(|it| rule.starts_with(it))
    };
    match (tool, key) {
        ("pylint", "fail_under") => "10",
        (_, "fail_under") => "0",
        // ruff's default differs between its versions, so take the one that shows no loosening.
        ("ruff", "select") if side == Side::Base => "F",
        ("ruff", "select") => "E4 E7 E9 F",
        ("flake8", "select") => "E F W",
        ("flake8", "ignore") => "E121 E123 E126 E226 E24 E704 W503 W504",
        (_, "exclude") => EXCLUDED_FOLDERS,
        ("coverage", "exclude_lines") => r"pragma TYPE_CHECKING \.\.\.",
        ("mypy", _) if is_among(MYPY_DEFAULTS, key) => "true",
        ("pyright", "typecheckingmode") => "standard",
        ("basedpyright", "typecheckingmode") => "recommended",
        _ if key.starts_with("report") => {
            match mode.unwrap_or(default(tool, "typecheckingmode", None, side)) {
                "off" => "none",
                "basic" | "standard" | "strict" if is_rule_in(PYRIGHT_OPTIONAL) => "none",
                "basic" | "standard" if is_rule_in(PYRIGHT_STRICT) => "none",
                // The others are warnings or errors, so take the one that shows no loosening.
                "basic" | "standard" | "recommended" if side == Side::Base => "warning",
                _ => "error",
            }
        }
        _ if matches!(effect(tool, "", key), Some(Effect::Flag(_))) => "false",
        _ => "",
    }
}

/// Whether `entry`, in the list under `key`, takes in all that `other` does.
pub fn covers(key: &str, entry: &str, other: &str) -> bool {
    fn folder(path: &str) -> &str {
        path.trim_start_matches("./").trim_start_matches(['*', '/']).trim_end_matches(['*', '/'])
    }
    match key {
        "exclude_lines" => other == entry || other.split('|').all(|it| it.contains(entry)),
        // `error` covers `error::DeprecationWarning`.
        "filterwarnings" => other.starts_with(entry),
        "omit" | "exclude" => folder(other)
            .strip_prefix(folder(entry))
            .is_some_and(|it| it.is_empty() || it.starts_with('/')),
        // `E` covers `E501`, and not `EXE001`.
        _ => {
            entry.eq_ignore_ascii_case("all")
                || other
                    .strip_prefix(entry)
                    .is_some_and(|it| it.bytes().all(|it| it.is_ascii_digit()))
        }
    }
}
