use std::collections::BTreeMap;

use super::*;
use crate::path::RepoPath;
use crate::settings::Settings;

fn path(path: &str) -> RepoPath {
    RepoPath::new(path).unwrap()
}

/// A project from files that are each headed `#- PATH`, and their paths.
fn project(fixture: &str) -> (Project, Vec<RepoPath>) {
    let files =
        fixture.split("#- ").skip(1).map(|file| file.split_once('\n').unwrap_or((file, "")));
    let files: BTreeMap<_, _> = files.map(|(name, text)| (path(name), text.as_bytes())).collect();
    let settings = Settings::load(|name| files.get(name).map(|bytes| bytes.to_vec())).unwrap();
    let listing: Vec<_> = files.keys().filter(|it| !settings.excludes(it)).cloned().collect();
    let inputs = listing.iter().filter(|it| is_input(it)).map(|it| (it, files[it])).collect();
    (Project::discover(&settings, &listing, &inputs), listing)
}

/// The roots besides the repository's own.
fn roots(fixture: &str) -> Vec<String> {
    let shown = |root: &ImportRoot| {
        let package = if root.package.is_empty() { "" } else { "=" };
        let isolated = if root.isolated { " (isolated)" } else { "" };
        format!("{}{package}{}{isolated}", root.folder, root.package)
    };
    project(fixture).0.roots.iter().map(shown).filter(|root| !root.is_empty()).collect()
}

fn entry_points(fixture: &str) -> Vec<String> {
    let shown = |it: &EntryPoint| {
        format!("{} {} {}:{} {}", it.group, it.name, it.module, it.attribute, it.at)
    };
    project(fixture).0.entry_points.iter().map(shown).collect()
}

fn files_where(fixture: &str, holds: fn(&Project, &RepoPath) -> bool) -> Vec<String> {
    let (project, listing) = project(fixture);
    listing.iter().filter(|it| holds(&project, it)).map(RepoPath::to_string).collect()
}

#[test]
fn every_build_tool_can_name_the_source_folder() {
    for declaration in [
        "pyproject.toml\n[tool.setuptools]\npackage-dir = {'' = 'code'}",
        "pyproject.toml\n[tool.setuptools]\npackage-dir = {shop = 'code/shop'}",
        "pyproject.toml\n[tool.setuptools.packages.find]\nwhere = ['code']",
        "pyproject.toml\n[tool.hatch.build.targets.wheel]\npackages = ['code/shop/']",
        "pyproject.toml\n[tool.poetry]\npackages = [{include = 'shop', from = 'code'}]",
        "pyproject.toml\n[tool.pdm.build]\npackage-dir = 'code'",
        "pyproject.toml\n[tool.maturin]\npython-source = './code'",
        "pyproject.toml\n[tool.uv.build-backend]\nmodule-root = 'code'",
        "hatch.toml\n[build]\nsources = ['code']",
        "setup.cfg\n[options]\npackage_dir =\n    # ours\n    =code",
        "setup.cfg\n\u{feff}[options.packages.find]\r\nwhere = code\r",
        "setup.py\nimport setuptools\nD = 'code'\nsetuptools.setup(package_dir={'': D})",
        "setup.py\nimport setuptools as s\nA = dict(packages=s.find_packages('code'))\ns.setup(**A)",
    ] {
        let fixture = format!("#- {declaration}\n#- code/shop/tax.py\n#- src/stale.py");
        assert_eq!(roots(&fixture), ["code"], "{declaration}");
    }
}

#[test]
fn a_folder_can_be_a_package_of_another_name() {
    let fixture = "#- setup.cfg\n[options]\npackage_dir = shop = lib\n#- lib/__init__.py";
    assert_eq!(roots(fixture), ["lib=shop"]);
}

#[test]
fn src_is_a_root_unless_it_is_a_package() {
    assert_eq!(roots("#- src/shop/tax.py"), ["src"]);
    assert_eq!(roots("#- src/__init__.py\n#- src/logging.py"), [""; 0]);
    let stray =
        "#- pyproject.toml\nproject.name = 'shop'\n#- src/__init__.py\n#- src/shop/__init__.py";
    assert_eq!(roots(stray), ["src"]);
}

#[test]
fn examples_and_test_data_stay_apart_unless_they_are_members() {
    let fixture = "\
#- pyproject.toml
tool.uv.workspace.members = ['examples/m*']
project.scripts.run = 'app:main'
#- app/setup.py
def setup(): ...
#- backend/manage.py
import django
#- examples/demo/pyproject.toml
project.scripts = {run = 'demo:main', demo = 'demo'}
#- examples/demo/demo.py
#- examples/member/pyproject.toml
[project]
#- examples/member/src/member.py
#- tests/data/broken/pyproject.toml
project.scripts.data = 'data:main'
[oops
#- tests/data/broken/data.py";
    let expected = [
        "backend",
        "examples/demo (isolated)",
        "examples/member",
        "examples/member/src",
        "tests/data/broken (isolated)",
    ];
    assert_eq!(roots(fixture), expected);
    let expected = [
        "console_scripts demo demo: examples/demo/pyproject.toml:1",
        "console_scripts run app:main pyproject.toml:2",
    ];
    assert_eq!(entry_points(fixture), expected);
    assert_eq!(project(fixture).0.gaps, []);
}

#[test]
fn a_configured_root_wins() {
    let fixture = "\
#- caveat.toml
source-roots = ['code']
test-roots = ['checks']
#- checks/test_new.py
#- code/shop/__init__.py
#- shop/__init__.py
#- src/shop/__init__.py
#- tests/test_old.py";
    let (found, listing) = project(fixture);
    assert_eq!(found.roots.iter().map(|root| &*root.folder).collect::<Vec<_>>(), ["code"]);
    assert!(!listing.iter().any(|it| it.is_under("src") || it.is_under("tests")));
    assert_eq!(files_where(fixture, Project::is_test_file), ["checks/test_new.py"]);
}

#[test]
fn entry_points_keep_their_lines() {
    let fixture = r#"
#- a/pyproject.toml
[tool.poetry.scripts]
one = {callable = "a.cli:App.run"}
file = {reference = "run.sh", type = "file"}
[project.entry-points."a.plugins"]
two = "a.two [extra]"
#- b/setup.cfg
[options.entry_points]
console_scripts =
    # the main one
    three = b:main
#- c/setup.py
from setuptools import setup
setup(entry_points={"pytest11": [
    "four = c.plugin",
]})
#- d/setup.py
from setuptools import setup
setup(entry_points="""
    [gui_scripts]
    five=d:show
""")"#;
    let expected = [
        "console_scripts one a.cli:App.run a/pyproject.toml:2",
        "a.plugins two a.two: a/pyproject.toml:5",
        "console_scripts three b:main b/setup.cfg:4",
        "pytest11 four c.plugin: c/setup.py:3",
        "gui_scripts five d:show d/setup.py:4",
    ];
    assert_eq!(entry_points(fixture), expected);
}

#[test]
fn a_setup_script_that_refers_to_itself_is_read_to_an_end() {
    let fixture =
        "#- setup.py\nimport setuptools\nA = [A, A, A, A, A, A, A, A]\nsetup(entry_points=A)";
    assert_eq!(entry_points(fixture), [""; 0]);
}

#[test]
fn only_the_first_pytest_configuration_counts() {
    let files = "#- check_a.py\n#- test_a.py\n#- tox.ini\n[pytest]\npython_files = check_*.py\n";
    let tests = |more: &str| files_where(&format!("{files}{more}"), Project::is_test_file);
    assert_eq!(tests("#- pyproject.toml\n[project]"), ["check_a.py"]);
    assert_eq!(tests("#- pyproject.toml\n[tool.pytest]\nstrict = true"), ["test_a.py"]);
    assert_eq!(tests("#- pytest.ini\n"), ["test_a.py"]);
}

#[test]
fn collection_follows_testpaths_and_what_is_skipped() {
    let fixture = "\
#- pytest.ini
[pytest]
testpaths = parts/*/checks smoke.py gone
addopts = --ignore parts/a/checks/slow --ignore-glob=*_old.py
#- member/pyproject.toml
[project]
#- member/test_member.py
#- parts/a/checks/build/test_built.py
#- parts/a/checks/helper.py
#- parts/a/checks/slow/test_slow.py
#- parts/a/checks/test_a.py
#- parts/a/checks/test_old.py
#- parts/a/test_outside.py
#- smoke.py";
    let expected = ["member/test_member.py", "parts/a/checks/test_a.py", "smoke.py"];
    assert_eq!(files_where(fixture, Project::is_test_file), expected);
    assert!(project(fixture).0.is_test_code(&path("parts/a/checks/helper.py")));
}

#[test]
fn pytest_options_are_read_from_addopts_too() {
    let (project, _) = project(
        "#- setup.cfg
[tool:pytest]
python_classes = *Suite Check
addopts = -p no:cacheprovider
    -pshop.plugin --ds=shop.settings -o pythonpath=lib --doctest-glob='*.md'",
    );
    let suite = &project.suites[0];
    assert_eq!(
        suite.plugins,
        [("shop.plugin".into(), crate::packet::Location::new(&path("setup.cfg"), 4))]
    );
    assert_eq!(suite.django_settings.as_ref().unwrap().0, "shop.settings");
    assert_eq!(suite.pythonpath, [path("lib")]);
    assert_eq!(
        ["TaxSuite", "CheckTax", "TestTax"].map(|it| suite.is_test_class(it)),
        [true, true, false]
    );
    assert_eq!(["a.md", "a.py"].map(|it| project.runs_doctests(&path(it))), [true, false]);
}

#[test]
fn without_pytest_settings_unittest_names_count_if_they_hold_tests() {
    let fixture = "\
#- app/__init__.py
#- app/test/client.py
#- app/test/testcases.py
class TestCase:
    def test_example(self): ...
#- app/testing.py
def test_client(): ...
#- app/tests.py
class Inherited(Base): ...
#- app/testviews.py
class Views(TestCase):
    def test_index(self): ...";
    assert_eq!(
        files_where(fixture, Project::is_test_code),
        ["app/test/testcases.py", "app/tests.py", "app/testviews.py"]
    );
}

#[test]
fn prose_is_told_from_data() {
    let is_prose = |name| FileKind::of(&path(name)) == FileKind::Prose;
    for name in [
        "README",
        "LICENSE-MIT",
        "a/changelog.txt",
        "docs/ref/a.txt",
        "docs/a.png",
        "docs/testing/a.md",
        "tests/README.md",
    ] {
        assert!(is_prose(name), "{name}");
    }
    for name in [
        "docs/requirements.txt",
        "tests/basic/a.txt",
        "tests/a.md",
        "tests/data/README.md",
        "app/words.txt",
        "app/static/a.png",
        "docs/Makefile",
        "history.json",
    ] {
        assert!(!is_prose(name), "{name}");
    }
}

#[test]
fn a_change_is_judged_by_the_keys_that_differ() {
    let whole = |reason: &str| SuiteEffect::WholeSuite(format!("changes {reason}"));
    let own = "[[package]]\nname = 'shop'\nversion = '?'\nsource = {editable = '.'}";
    let foreign = "[[package]]\nname = 'idna'\nversion = '?'\nsource = {registry = 'r'}";
    for (name, text, expected) in [
        ("pyproject.toml", "[project]\nversion = '?'\ndependencies = ['a']", SuiteEffect::Nothing),
        (
            "pyproject.toml",
            "[tool.ruff]\nline-length = ?\n[tool.pytest]\na = 1",
            SuiteEffect::Nothing,
        ),
        ("pyproject.toml", "[project]\ndependencies = ['a>?']", whole("the dependencies")),
        (
            "pyproject.toml",
            "[tool.pytest.ini_options]\ntimeout = ?",
            whole("how the tests are run"),
        ),
        ("pyproject.toml", "[project.scripts]\na = 'm:f?'", whole("the project's entry points")),
        ("pyproject.toml", "[tool.shop]\nrate = ?", SuiteEffect::Data),
        ("setup.cfg", "[metadata]\nversion = ?\n[flake8]\nmax = ?", SuiteEffect::Nothing),
        (
            "setup.py",
            "import setuptools\nVERSION = '?'\nsetup(version='?', name='a')",
            SuiteEffect::Nothing,
        ),
        (
            "setup.py",
            "import setuptools\nsetup(ext_modules=[E('?')])",
            whole("how the project is built"),
        ),
        ("uv.lock", own, SuiteEffect::Nothing),
        ("uv.lock", foreign, whole("the dependencies")),
        ("requirements.txt", "a==1  # ?", SuiteEffect::Nothing),
        ("requirements/test.txt", "a==?", whole("the dependencies")),
        (".github/workflows/ci.yml", "?", SuiteEffect::Nothing),
        ("src/fast.pyx", "?", SuiteEffect::WholeSuite("is source for a compiled extension".into())),
        ("tests/data/.gitignore", "?", SuiteEffect::Data),
        ("tox.toml", "[env_run_base]\ndeps = ['a>?']", whole("the dependencies")),
        ("tox.toml", "[env.'3.13']\ndeps = ['a>?']", whole("the dependencies")),
        ("tox.toml", "[env.docs]\ndeps = ['a>?']", SuiteEffect::Nothing),
        ("tox.ini", "[testenv:py{39,313}]\ndeps = a>?", whole("the dependencies")),
        ("tox.ini", "[testenv:lint]\ncommands = ruff ?", SuiteEffect::Nothing),
        ("hatch.toml", "[envs.default]\nextra-dependencies = ['a>?']", whole("the dependencies")),
        (
            "pyproject.toml",
            "tool.hatch.envs.test.dependencies = ['a>?']",
            whole("the dependencies"),
        ),
        ("pyproject.toml", "tool.hatch.envs.types.dependencies = ['a>?']", SuiteEffect::Nothing),
        ("docker/pins.txt", "a==?\nb>=2", whole("the dependencies")),
        ("docker/Dockerfile", "RUN pip install pytest \\\n a==?", whole("the dependencies")),
        ("docker/Dockerfile", "RUN pip install a\nEXPOSE ?", SuiteEffect::Data),
        ("requirements/docs-and-tests.txt", "a==?", whole("the dependencies")),
        ("tests/data/requirements.txt", "a==?", SuiteEffect::Data),
    ] {
        let [old, new] = ["1", "2"].map(|value| text.replace('?', value));
        assert_eq!(
            Project::default().effect(&path(name), Some(old.as_bytes()), Some(new.as_bytes())),
            expected,
            "{text}"
        );
    }
}

#[test]
fn only_comments_that_a_tool_acts_on_are_a_concern() {
    let script = |pin| format!("# /// script\n# dependencies = ['rich{pin}']\n# ///\n");
    for (old, new, expected) in [
        (&*script("<13"), &*script(">=14"), Some((Concern::Dependencies, 1))),
        ("a  # noqa\nb", "a  # noqa\nb  # why # NOQA", Some((Concern::Checkers, 2))),
        ("a  # type: ignore[x]", "a  # type: ignore", Some((Concern::Checkers, 1))),
        ("a  # type: ignore\nb", "b\na  #type:ignore", None),
        ("a  # type: ignore", "a = '# noqa'  # fine", None),
        ("#!/bin/python3", "#!/bin/python2", Some((Concern::Build, 1))),
    ] {
        let found = comment_concerns(Some(old.as_bytes()), Some(new.as_bytes()));
        assert_eq!(found, expected.into_iter().collect(), "{new}");
    }
}
