//! The cache changes how long a run takes, and nothing else.

use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::capture::SHOP;
use crate::support::{Repo, text};

const RUN: [&str; 3] = ["packet", "shop/tax.py", "--format=json"];

fn packs(store: &Path) -> Vec<PathBuf> {
    let children = |folder: &Path| {
        fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path())
    };
    let files = children(&store.join("facts")).flat_map(|build| children(&build));
    files.filter(|file| file.extension().is_some_and(|extension| extension == "pack")).collect()
}

fn uncached(repo: &Repo, args: &[&str]) -> String {
    repo.stdout(&[args, &["--no-cache"]].concat())
}

#[derive(Clone, Debug)]
enum Edit {
    /// Module `.0` imports module `.1`. All such files have one size and one modification time.
    Write(u8, u8),
    Rename(u8, u8),
    Delete(u8),
}

#[test]
fn cached_and_uncached_runs_give_the_same_bytes() {
    let edit = prop_oneof![
        3 => (0..4u8, 0..4u8).prop_map(|(module, imported)| Edit::Write(module, imported)),
        1 => (0..4u8, 0..4u8).prop_map(|(from, to)| Edit::Rename(from, to)),
        1 => (0..4u8).prop_map(Edit::Delete),
    ];
    let config = Config {
        cases: 4,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    proptest!(config, |(edits in prop::collection::vec(edit, 8))| {
        let repo = Repo::new("#- both p/__init__.py\n#- both p/m0.py\ndef f(): pass\n#- both test_p.py\nfrom p.m1 import f\ndef test_f(): f()");
        let path = |module| repo.root.join(format!("p/m{module}.py"));
        for edit in edits {
            match edit {
                Edit::Write(module, imported) => {
                    repo.write(path(module), format!("from . import m{imported}\ndef f(): m{imported}.f()\n"));
                    File::open(path(module)).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
                }
                Edit::Rename(from, to) => _ = fs::rename(path(from), path(to)),
                Edit::Delete(module) => _ = fs::remove_file(path(module)),
            }
            let run = ["packet", "p", "--base", "HEAD"];
            prop_assert_eq!(repo.stdout(&run), uncached(&repo, &run));
        }
        prop_assert!(!packs(&repo.root.join(".git/caveat")).is_empty());
    });
}

/// Each version of a module changes what the unchanged files around it link to.
#[test]
fn a_series_of_edits_leaves_no_stale_link() {
    const VERSIONS: [&str; 8] = [
        "def f(): return 1\nclass C:\n    def run(self): return f()\n",
        "from .NEXT import C, f\n",
        "from .NEXT import *\n",
        "from . import NEXT\nf = NEXT.f\nclass C(NEXT.C): pass\n",
        "from . import NEXT\ndef f() -> NEXT.C: return NEXT.C()\nclass C:\n    def walk(self): return f().run()\n",
        "import importlib\ndef f(): return importlib.import_module('p.NEXT').f()\nclass C: run = f\n",
        "def __getattr__(name):\n    from . import NEXT\n    return getattr(NEXT, name)\n",
        "def f(:\n",
    ];
    let config = Config {
        cases: 4,
        rng_seed: RngSeed::Fixed(2),
        failure_persistence: None,
        ..Config::default()
    };
    proptest!(config, |(edits in prop::collection::vec((0..3usize, 0..VERSIONS.len()), 10))| {
        let user = |at| format!("#- both p/m{at}.py\n{}#- both test_{at}.py\nfrom p.m{at} import C, f\n\
            def test_f(): f().run()\ndef test_c(): C().run()\ndef test_any(thing): thing.walk()\n", VERSIONS[0]);
        let repo = Repo::new(&format!("#- both p/__init__.py\n{}", String::from_iter((0..3).map(user))));
        for (module, version) in edits {
            let text = VERSIONS[version].replace("NEXT", &format!("m{}", (module + 1) % 3));
            repo.write(format!("p/m{module}.py"), text);
            let run = ["packet", "--since", "HEAD"];
            prop_assert_eq!(repo.stdout(&run), uncached(&repo, &run));
            repo.commit("edit");
        }
    });
}

#[test]
fn worktrees_share_one_cache_and_a_warm_run_writes_nothing() {
    let mut repo = Repo::new(SHOP);
    let store = repo.root.join(".git/caveat");
    uncached(&repo, &RUN);
    assert!(!store.exists());
    repo.stdout(&RUN);
    let filled = packs(&store);
    repo.git(&["worktree", "add", "--quiet", "../linked"]);
    repo.root.set_file_name("linked");
    repo.stdout(&RUN);
    assert_eq!((packs(&store), filled.len()), (filled.clone(), 1));
    repo.write("new.py", "new = 1");
    repo.stdout(&RUN);
    assert_ne!(packs(&store), filled);
}

#[test]
fn a_damaged_cache_costs_time_and_is_mended() {
    let repo = Repo::new(SHOP);
    let store = repo.root.join(".git/caveat");
    let expected = repo.stdout(&RUN);
    let intact = fs::read(&packs(&store)[0]).unwrap();
    let flipped = |at: usize| [&intact[..at], &[!intact[at]], &intact[at + 1..]].concat();
    for damaged in [
        vec![],
        intact[..intact.len() / 2].to_vec(),
        flipped(0),
        flipped(15),
        flipped(intact.len() - 1),
    ] {
        fs::write(&packs(&store)[0], damaged).unwrap();
        assert_eq!(repo.stdout(&RUN), expected);
        assert_eq!(
            Vec::from_iter(packs(&store).iter().map(|pack| fs::read(pack).unwrap())),
            [&intact[..]]
        );
    }
}

#[test]
fn a_cache_that_cannot_be_written_costs_time_only() {
    let repo = Repo::new(SHOP);
    let expected = uncached(&repo, &RUN);
    let full_disk =
        repo.command("sh").args(["-c", "ulimit -f 0; exec caveat \"$@\"", "sh"]).args(RUN).output();
    assert_eq!(text(&full_disk.unwrap().stdout), expected);
    repo.write(".git/caveat", "a file in the folder's place");
    assert_eq!(repo.stdout(&RUN), expected);
}

#[test]
fn runs_at_the_same_time_agree() {
    let repo = Repo::new(SHOP);
    let start = |_| repo.command("caveat").args(RUN).stdout(Stdio::piped()).spawn().unwrap();
    let (runs, expected) = (Vec::from_iter((0..6).map(start)), uncached(&repo, &RUN));
    for run in runs {
        assert_eq!(text(&run.wait_with_output().unwrap().stdout), expected);
    }
    assert_eq!(repo.stdout(&RUN), expected);
}

#[test]
fn a_named_cache_stays_out_of_the_tree_and_is_never_one_that_is_tracked() {
    let repo = Repo::new(SHOP);
    symlink("shop", repo.root.join("link")).unwrap();
    repo.commit("link");
    let expected = uncached(&repo, &RUN);
    let run = |folder| {
        let run = repo.caveat(&RUN).env("CAVEAT_CACHE_DIR", folder).assert().success();
        assert_eq!(text(&run.get_output().stdout), expected);
        assert_eq!(repo.git(&["status", "--porcelain"]), "");
        (
            text(&run.get_output().stderr).contains("holds tracked files"),
            packs(&repo.root.join(folder)).len(),
        )
    };
    assert_eq!(["../cache", ".cache"].map(run), [(false, 1); 2]);
    assert_eq!([".", "shop", "link", "link/below"].map(run), [(true, 0); 4]);
}
