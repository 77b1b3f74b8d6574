//! What a file is, going by its path.

use super::roles::{DATA_FOLDERS, DOC_FOLDERS, TEST_FOLDERS, in_folder};
use crate::path::{RepoPath, folder_of};
use crate::text::is_among;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    /// `.py` and `.pyi`.
    Python,
    /// Documentation: a README, a changelog, a licence.
    Prose,
    Other,
}

impl FileKind {
    pub fn of(path: &RepoPath) -> Self {
        match path.extension() {
            Some("py" | "pyi") => Self::Python,
            _ if is_prose(path) => Self::Prose,
            _ => Self::Other,
        }
    }
}

/// Goes up whenever more kinds of file become inputs.
pub const ROSTER_RULE: u32 = 3;

/// Whether `path` belongs in the roster whatever is selected.
pub fn is_input(path: &RepoPath) -> bool {
    (0..=ROSTER_RULE).any(|rule| is_input_by(rule, path))
}

/// Whether this roster rule made `path` an input. A stored packet is checked by the rules of its day.
pub fn is_input_by(rule: u32, path: &RepoPath) -> bool {
    let name = path.file_name();
    let is_plain_list = || {
        let folder = folder_of(path).rsplit('/').next().unwrap_or_default();
        REQUIREMENTS_FOLDERS.contains(&folder) || is_named_for_requirements(name)
    };
    match (rule, path.extension()) {
        (0, Some("py" | "pyi")) => true,
        (0, Some("json")) => is_claim(path),
        (0, extension) => {
            (is_project_file(path) && name != "tox.toml")
                || (is_requirements(path) && is_plain_list())
                || is_codeowners(path)
                || is_claim(path)
                || (is_template(path)
                    && (extension == Some("txt")
                        || TEMPLATES.contains(&extension.unwrap_or_default())))
                || is_searched_for_mentions(path)
        }
        (1, _) => is_configuration(path) || is_project_file(path) || is_requirements(path),
        (2, _) => {
            is_notebook(path)
                || is_template(path)
                || LOCKS.contains(&name)
                || may_hold_options(path)
                || TOOL_SETTINGS.contains(&name.trim_start_matches('.'))
        }
        _ => embeds_python(path),
    }
}

/// `pytest-options.txt` or `ci.args`, which pytest's `addopts` may name.
fn may_hold_options(path: &RepoPath) -> bool {
    let mut words = path.file_name().split(['.', '-', '_']);
    path.extension().is_none_or(|it| is_among("txt opts args", it))
        && words.any(|it| is_among("opts options addopts args", it))
}

/// The lock files that say what each package needs.
pub(super) const LOCKS: [&str; 3] = ["uv.lock", "poetry.lock", "pdm.lock"];

/// Files that say which Python is meant, or what a checker asks for.
const TOOL_SETTINGS: [&str; 7] = [
    "python-version",
    "tool-versions",
    "coveragerc",
    "ruff.toml",
    "flake8",
    "pylintrc",
    "pyrightconfig.json",
];

/// A page, a template or a dialect that holds Python, and that only its own tool can parse.
pub fn embeds_python(path: &RepoPath) -> bool {
    path.extension().is_some_and(|it| is_among("pyx pxi spt psp mako mak rpy tac wsgi xsh", it))
}

/// Source in C, Cython, Rust or the like.
pub fn is_compiled(path: &RepoPath) -> bool {
    path.extension().is_some_and(|it| is_among("c h cc cpp cxx hpp cu f90 rs pyx pxd pxi", it))
}

pub fn is_notebook(path: &RepoPath) -> bool {
    path.extension() == Some("ipynb") && !in_folder(path, &[".ipynb_checkpoints"])
}

/// A file that a program may be set up from, and so may name a class for it to build.
pub fn is_configuration(path: &RepoPath) -> bool {
    let name = path.file_name();
    let is_generated = name.contains("lock.")
        || name == "pyvenv.cfg"
        || in_folder(path, &["cassettes", "translations"]);
    match path.extension() {
        Some("ini" | "cfg" | "conf" | "yaml" | "yml") => !is_generated && !is_ci(path),
        Some("json" | "toml") => name.starts_with("log") || name.contains("logging"),
        _ => false,
    }
}

pub fn is_conftest(path: &RepoPath) -> bool {
    path.file_name() == "conftest.py"
}

pub fn is_template(path: &RepoPath) -> bool {
    const TEXTS: &str = "txt xml rss atom svg htm xhtml json js css csv md rst tex sql yaml yml toml \
        ini conf ics eml mjml tmpl tpl";
    // A manual has pages about templates.
    let is_in_templates = || in_folder(path, &["templates"]) && !path.is_under("docs");
    path.extension()
        .is_some_and(|it| TEMPLATES.contains(&it) || (is_in_templates() && is_among(TEXTS, it)))
}

const TEMPLATES: [&str; 4] = ["html", "jinja", "jinja2", "j2"];

/// Documents, shell scripts, Makefiles, workflows and job files.
pub fn is_searched_for_mentions(path: &RepoPath) -> bool {
    is_document(path) || is_script(path) || is_ci(path) || is_container(path)
}

/// `requirements.txt`, `dev-requirements.in`, `requirements/test.txt`, `constraints.txt`.
pub fn is_requirements(path: &RepoPath) -> bool {
    let name = path.file_name();
    matches!(path.extension(), Some("txt" | "in" | "pip"))
        && (is_named_for_requirements(name)
            || (in_folder(path, REQUIREMENTS_FOLDERS) && !is_notice(name)))
}

const REQUIREMENTS_FOLDERS: &[&str] = &["requirements", "requirements.d", "reqs"];

fn is_named_for_requirements(name: &str) -> bool {
    name.contains("requirements") || name.contains("constraints")
}

pub fn is_lock_file(path: &RepoPath) -> bool {
    let name = path.file_name();
    matches!(name, "uv.lock" | "poetry.lock" | "pdm.lock" | "Pipfile.lock" | "pixi.lock")
        || (name.starts_with("pylock.") && name.ends_with(".toml"))
        || (name.starts_with("requirements") && name.ends_with(".lock"))
}

/// Workflows and the job files of other CI services.
pub fn is_ci(path: &RepoPath) -> bool {
    let name = path.file_name();
    match path.extension() {
        Some("yml" | "yaml") => {
            const FOLDERS: &[&str] = &[
                ".github",
                ".gitlab",
                ".circleci",
                ".buildkite",
                ".azure-pipelines",
                ".woodpecker",
                ".forgejo",
                ".gitea",
                ".ci",
                "ci",
            ];
            const NAMES: &[&str] = &[
                "gitlab-ci",
                "travis",
                "azure-pipelines",
                "bitbucket-pipelines",
                "appveyor",
                "cirrus",
                "drone",
                "woodpecker",
                "readthedocs",
                "cloudbuild",
                "buildspec",
                "action.",
                "pre-commit-",
                "lefthook",
            ];
            NAMES.iter().any(|start| name.trim_start_matches('.').starts_with(start))
                || (in_folder(path, FOLDERS) && !path.contains("_TEMPLATE/"))
        }
        _ => name == "Jenkinsfile",
    }
}

/// What builds or starts the project's containers and processes.
pub fn is_container(path: &RepoPath) -> bool {
    let name = path.file_name();
    match path.extension() {
        Some("yml" | "yaml") => name.starts_with("docker-compose") || name.starts_with("compose."),
        Some("dockerfile" | "Dockerfile" | "service" | "cron") => true,
        _ => {
            matches!(name.split('.').next(), Some("Dockerfile" | "Containerfile" | "Procfile"))
                || name == "crontab"
        }
    }
}

/// Shell scripts and the files of task runners.
pub fn is_script(path: &RepoPath) -> bool {
    matches!(path.extension(), Some("sh" | "bash" | "zsh" | "mk" | "just"))
        || matches!(
            path.file_name(),
            "Makefile"
                | "makefile"
                | "GNUmakefile"
                | "justfile"
                | "Justfile"
                | ".justfile"
                | "Taskfile.yml"
                | "Taskfile.yaml"
                | "tox.ini"
        )
}

pub fn is_codeowners(path: &RepoPath) -> bool {
    CODEOWNERS.contains(&path.as_str())
}

/// Where a CODEOWNERS file may be. The first that exists counts.
pub const CODEOWNERS: [&str; 4] =
    [".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS"];

/// A changelog, or a fragment of the next one.
pub fn is_changelog(path: &RepoPath) -> bool {
    const STARTS: [&str; 6] = ["changelog", "changes", "history", "news", "release", "whatsnew"];
    let is_named_so = |name: &str| STARTS.iter().any(|start| name.starts_with(start));
    path.to_lowercase().split('/').any(is_named_so) && is_prose(path)
}

pub fn is_project_file(path: &RepoPath) -> bool {
    matches!(
        path.file_name(),
        "pyproject.toml"
            | "setup.cfg"
            | "tox.ini"
            | "tox.toml"
            | "pytest.ini"
            | ".pytest.ini"
            | "pytest.toml"
            | ".pytest.toml"
            | "hatch.toml"
            | "Pipfile"
    ) || path.as_str() == "caveat.toml"
}

pub(super) fn is_claim(path: &RepoPath) -> bool {
    path.is_under(".caveat/claims")
}

fn is_document(path: &RepoPath) -> bool {
    let is_text = matches!(path.extension(), None | Some("txt")) || has_markup(path);
    is_text && is_prose(path)
}

fn has_markup(path: &RepoPath) -> bool {
    matches!(path.extension(), Some("md" | "markdown" | "mdx" | "rst" | "adoc" | "asciidoc"))
}

fn is_prose(path: &RepoPath) -> bool {
    const NEWS_FOLDERS: &[&str] =
        &["changelog", "changelog.d", "changes", "news", "newsfragments", "LICENSES", "licenses"];
    let is_image = matches!(
        path.extension(),
        Some("png" | "jpg" | "jpeg" | "gif" | "svg" | "webp" | "ico" | "pdf" | "drawio")
    );
    let is_plain = matches!(path.extension(), None | Some("txt"));
    if !(is_image || is_plain || has_markup(path)) {
        return is_notice(path.file_name()) || in_folder(path, &["newsfragments", "changelog.d"]);
    }
    if is_requirements(path) || is_codeowners(path) {
        return false;
    }
    // The outermost folder with a telling name decides: `docs/testing/` is documentation, and
    // `tests/docs/` is not.
    let mut among_tests = false;
    let mut folders = folder_of(path).split('/');
    while let Some(folder) = folders.next() {
        if DATA_FOLDERS.contains(&folder) {
            // A sample project has documentation of its own.
            let is_manual = has_markup(path) && folders.skip(1).any(|it| DOC_FOLDERS.contains(&it));
            let is_for_people = is_manual || path.file_name().starts_with("README");
            return is_for_people && !among_tests && folder != "templates";
        }
        among_tests |= TEST_FOLDERS.contains(&folder);
        if !among_tests && (DOC_FOLDERS.contains(&folder) || NEWS_FOLDERS.contains(&folder)) {
            return path.extension().is_some() || is_notice(path.file_name());
        }
    }
    match is_image {
        true => folder_of(path).is_empty() || path.is_under(".github"),
        false => is_notice(path.file_name()) || (has_markup(path) && !among_tests),
    }
}

/// `README`, `LICENSE-MIT`, `COPYING.LESSER`, `changelog.md`.
pub(super) fn is_notice(name: &str) -> bool {
    const NOTICES: &[&str] = &[
        "README",
        "LICENSE",
        "LICENCE",
        "COPYING",
        "COPYRIGHT",
        "NOTICE",
        "AUTHORS",
        "CHANGELOG",
        "CHANGES",
        "HISTORY",
        "NEWS",
        "CONTRIBUTING",
        "CONTRIBUTORS",
        "MAINTAINERS",
        "CREDITS",
        "THANKS",
        "CITATION",
        "INSTALL",
        "TODO",
    ];
    let (stem, extension) = name.split_once('.').unwrap_or((name, ""));
    let word = stem.split(['-', '_']).next().unwrap_or_default();
    match extension {
        "md" | "rst" | "txt" => NOTICES.iter().any(|notice| notice.eq_ignore_ascii_case(word)),
        _ => {
            NOTICES.contains(&word)
                && (extension == "cff" || !extension.contains(|c: char| c.is_lowercase()))
        }
    }
}
