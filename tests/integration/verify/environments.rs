//! Each run imports the code that it is about, whatever is installed.

use super::*;

/// A project in `folder`, installed editable in its own `.venv`.
fn installed(folder: &str) -> Repo {
    let repo = Repo::new(&format!(
        r#"#- both pyproject.toml
project = {{ name = "shop", version = "1" }}
tool.caveat = {{ verify.reruns = 0, hook = {{ verify = true, time-budget = 600 }} }}
#- both .gitignore
.venv
*.egg-info
_version.py
built.bin
#- both {folder}shop/__init__.py
#- base {folder}shop/tax.py
def rate(): return 1
#- head {folder}shop/tax.py
def rate(): return 2
#- head {folder}shop/added.py
#- both tests/test_tax.py
import importlib.util, os, pytest, subprocess, sys
from shop import tax
def test_rate(): assert tax.rate() == 1
def test_child():
    tax.rate()
    subprocess.run([sys.executable, "-c", "import shop.tax as t; assert t.rate() == 1"], check=True)
def test_no_leak():
    tax.rate()
    with pytest.raises(ImportError): import shop.added
def test_git(tmp_path):
    tax.rate()
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    assert (tmp_path / ".git").is_dir()
"#
    ));
    // The new environment borrows pip, setuptools and pytest from the one that the tests run in.
    let script = r#"
        python3 -m venv --without-pip .venv
        packages='import sysconfig; print(sysconfig.get_path("purelib"))'
        python3 -c "$packages" > "$(.venv/bin/python -c "$packages")/tools.pth"
        .venv/bin/python -m pip install -q --no-index --no-deps --no-build-isolation -e ."#;
    let output = repo.command("sh").args(["-ec", script]).output().unwrap();
    assert!(output.status.success(), "{}", text(&output.stderr));
    repo
}

const CLASSES: [&str; 4] =
    ["test_child regression", "test_no_leak regression", "test_rate regression", "test_git passed"];

#[test]
fn the_base_does_not_import_an_editable_install_in_src() {
    let repo = installed("src/");
    assert_eq!(runs(&verify(&repo, &[]), &["class"]), CLASSES);
    let with_uv = verify(&repo, &["--", "uv", "run", "--no-sync", "python", "-m", "pytest"]);
    assert_eq!(runs(&with_uv, &["class"]), CLASSES);
}

#[test]
fn the_base_does_not_import_a_flat_editable_install() {
    let packet = verify(&installed(""), &["--", ".venv/bin/python", "-m", "pytest"]);
    assert_eq!(runs(&packet, &["class"]), CLASSES);
}

#[test]
fn the_base_has_the_ignored_files_the_submodules_and_the_history_that_its_tests_need() {
    let repo = Repo::new(&format!("{ONCE}#- both .gitignore\n_version.py\n.env\ndata/\nbig/"));
    let script = r#"
        touch _version.py .env; mkdir data big; echo 1 > data/dev.db; truncate -s 300M big/model
        git init -q ../lib; echo 'ONE = 1' > ../lib/one.py
        git -C ../lib add .; git -C ../lib commit -qm one
        git -c protocol.file.allow=always submodule -q add ../lib lib
        echo 'def rate(): return 1' > tax.py
        cat > test_tax.py <<-END
	import _version, os, subprocess, tax
	from lib.one import ONE
	assert os.path.isfile('.env') and os.path.getsize('big/model')
	assert subprocess.check_output(['git', 'describe', '--tags']) == b'v1\n'
	open('data/dev.db', 'a').write('1')
	def test_rate(): assert tax.rate() == 1
	def test_submodule(): assert tax.rate() and ONE == 1
	END
        git add .; git commit -qm needs; git tag v1
        echo 'def rate(): return 2' > tax.py
        echo 'ONE = 2' > lib/one.py; git -C lib commit -qam two"#;
    let output = repo.command("sh").args(["-ec", script]).output().unwrap();
    assert!(output.status.success(), "{}", text(&output.stderr));
    assert_eq!(
        runs(&verify(&repo, &[]), &["class"]),
        ["test_rate regression", "test_submodule regression"]
    );
    assert_eq!(repo.read("data/dev.db"), "1\n1");
}

#[test]
fn the_copy_has_what_a_checkout_would_have() {
    let repo = Repo::new(&format!(
        r"{TAX}{ONCE}#- both .gitattributes
tests export-ignore
*.csv eol=crlf
#- both tests/conftest.py
import os
assert open('link', 'rb').read() == b'a\r\n' and os.access('tool', os.X_OK)"
    ));
    let script = r"printf 'a\r\n' > a.csv; ln -s a.csv link; touch tool; chmod +x tool
                   git add a.csv link tool; git commit -q -m more";
    assert!(repo.command("sh").args(["-ec", script]).status().unwrap().success());
    assert_eq!(runs(&verify(&repo, &[]), &["class"]), ["test_rate regression"]);
}

/// Pushes a new branch from `folder` through the hook, and gives the packet that was saved.
fn push(repo: &Repo, folder: &str, branch: &str) -> Value {
    repo.git(&["clone", "--quiet", "--bare", "--single-branch", "-b", "main", ".", "../remote"]);
    repo.git(&["remote", "add", "origin", repo.scratch.path().join("remote").to_str().unwrap()]);
    repo.git(&["fetch", "--quiet", "origin"]);
    repo.stderr(0, &["hook", "install"]);
    repo.git(&["-C", folder, "push", "--quiet", "origin", branch]);
    repo.git(&["-C", folder, "checkout", "--quiet", branch]);
    let mut show = repo.caveat(&["show", "--format", "json"]);
    serde_json::from_slice(&show.current_dir(repo.root.join(folder)).ok().unwrap().stdout).unwrap()
}

fn commit_on_topic(repo: &Repo) {
    repo.git(&["checkout", "--quiet", "-b", "topic"]);
    repo.commit("change");
}

#[test]
fn the_hook_tests_a_linked_worktree_and_keeps_gits_variables_from_the_tests() {
    let repo = installed("src/");
    commit_on_topic(&repo);
    repo.git(&["checkout", "--quiet", "main"]);
    repo.git(&["worktree", "add", "--quiet", "../linked", "topic"]);
    assert_eq!(runs(&push(&repo, "../linked", "topic"), &["class"]), CLASSES);
    assert_eq!(repo.git(&["config", "core.bare"]), "false");
}

#[test]
fn the_hook_tests_a_branch_that_is_not_checked_out_in_a_copy() {
    let settings = "hook = { verify = true, time-budget = 600 }\nverify.reruns = 0";
    let repo = Repo::new(&format!("{TAX}#- both caveat.toml\n{settings}"));
    commit_on_topic(&repo);
    repo.git(&["checkout", "--quiet", "main"]);
    assert_eq!(runs(&push(&repo, ".", "topic"), &["class"]), ["test_rate regression"]);
}

#[test]
fn a_branch_cannot_turn_verification_on_but_an_uncommitted_edit_can() {
    let settings = "hook = { verify = true, time-budget = 600 }\nverify.reruns = 0";
    for is_committed in [true, false] {
        let repo = Repo::new(TAX);
        repo.write("caveat.toml", if is_committed { settings } else { "" });
        commit_on_topic(&repo);
        repo.write("caveat.toml", settings);
        assert_eq!(ran(&push(&repo, ".", "topic")).is_null(), is_committed);
    }
}

#[test]
fn the_hook_saves_the_analysis_before_a_test_can_end_it() {
    let settings = "hook = { verify = true, time-budget = 600 }
                    verify.command = 'sh -c \"kill -KILL $PPID\"'";
    let repo = Repo::new(&format!("{TAX}#- both caveat.toml\n{settings}"));
    commit_on_topic(&repo);
    let packet = push(&repo, ".", "topic");
    assert_eq!(packet["impact"]["changes"][0]["path"], "tax.py");
    assert!(ran(&packet).is_null());
}

#[test]
fn tests_that_outlast_the_hooks_budget_cost_neither_the_push_nor_the_packet() {
    let settings = "hook = { verify = true, time-budget = 10 }\nverify.command = 'sleep 600'";
    let repo = Repo::new(&format!("{TAX}#- both caveat.toml\n{settings}"));
    commit_on_topic(&repo);
    assert_eq!(
        runs(&push(&repo, ".", "topic"), &["class", "detail"]),
        ["test_rate environment the time budget was spent"]
    );
}

#[test]
fn the_copy_has_been_through_the_filters() {
    let repo = Repo::new(&format!("{TAX}{ONCE}"));
    let script =
        "git config filter.rot.clean 'tr a-z n-za-m'; git config filter.rot.smudge 'tr a-z n-za-m'
                  echo '*.py filter=rot' > .gitattributes; echo 'def rate(): return 1' > tax.py
                  git add --renormalize .; git add .; git commit -q -m hidden
                  echo 'def rate(): return 2' > tax.py";
    assert!(repo.command("sh").args(["-ec", script]).status().unwrap().success());
    let classes = || runs(&verify(&repo, &[]), &["class"]);
    assert_eq!(classes(), ["test_rate regression"]);
    repo.git(&["config", "filter.rot.smudge", "false"]);
    assert_eq!(classes(), ["test_rate unclassified"]);
}

#[test]
fn a_partial_clone_fetches_what_the_base_needs() {
    let mut repo =
        Repo::new(&format!("{TAX}{ONCE}#- both data/rate.txt\n«1→2»\n#- both far/x.txt"));
    repo.commit("change");
    repo.git(&["config", "uploadpack.allowFilter", "true"]);
    let url = format!("file://{}", repo.root.display());
    repo.git(&["clone", "--quiet", "--filter=blob:none", "--sparse", &url, "../partial"]);
    repo.root.set_file_name("partial");
    repo.git(&["sparse-checkout", "set", "tests"]);
    let packet = repo.json(&["verify", "tax.py", "--base", "HEAD~"]);
    assert_eq!(runs(&packet, &["class"]), ["test_rate regression"]);
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "its writes stall tests that have time limits, so ci/test.sh runs it alone"]
fn a_large_file_at_the_base_is_never_held_in_memory() {
    let repo = Repo::new(&format!("{TAX}{ONCE}"));
    let script = "truncate -s 600M same.bin; git -c core.compression=1 add same.bin
                  git update-index --add --cacheinfo 100644,$(git rev-parse :same.bin),gone.bin
                  git commit -q -m large
                  ulimit -v 2000000; caveat verify tax.py --base HEAD";
    let output = repo.command("sh").args(["-ec", script]).output().unwrap();
    assert!(output.status.success(), "{}", text(&output.stderr));
    assert_eq!(runs(&repo.json(&["show"]), &["class"]), ["test_rate regression"]);
}
