//! Small seeded edits of valid modules, held against CPython.

use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::support::{Repo, text};

const EDITS: u64 = 1500;

const MODULES: [&str; 5] = [
    "'''Rates.'''\nimport os\nimport re\nA = 1\nB = (A, 2)\ndef rate(x, y=2):\n    '''The rate.'''\n    \
     z = x\n    pass\n    return f'{z=} {y:>3}'\ndef fee(): ...\n",
    "class Box(dict):\n    size: int = 1\n    'Its size.'\n    @property\n    def area(self):\n        \
     if self:\n            return 1\n        return -2\n    def grow(self): pass\n",
    "try:\n    import a\nexcept OSError:\n    b = 1\nexcept:\n    b = 2\nelse:\n    c = 3\n\
     with a as d:\n    e = d[1:]\nfor f in e:\n    g = 4\n    break\nh = 5\n",
    "from __future__ import annotations\nfrom . import a, b\nn = 0\nasync def run(p, *q):\n    \
     global n\n    n = await p\n    def inner():\n        nonlocal p\n        yield [r for r in q]\n",
    "# note\nif __name__ == '__main__':\n    print('a' 'b', r'\\n', b'c')\n    del x\n\
     while 1:\n    continue\nk = lambda: {1: 2}  # why\nassert k, 'm'\n",
];

const PIECES: [&str; 20] = [
    " ",
    "    ",
    "\t",
    "\n",
    "\\\n",
    "\r",
    "\x0c",
    "\0",
    "\u{200b}",
    "\u{a0}",
    "\u{feff}",
    "#",
    "(",
    ",",
    ";",
    "*",
    "'",
    "=",
    "async ",
    "# coding: x\n",
];

/// Prints a letter for each file: refused, different from its old version, or the same.
const JUDGE: &str = "
import ast, sys
for n in range(int(sys.argv[1])):
    old, new = (open(f'{it}/m{n}.py', 'rb').read() for it in ('../old', '.'))
    try:
        compile(new, 'new', 'exec', dont_inherit=True)
        print('s' if ast.dump(ast.parse(old)) == ast.dump(ast.parse(new)) else 'd', end='')
    except (SyntaxError, ValueError):
        print('r', end='')
";

fn edited(module: &str, case: u64) -> String {
    let roll = |draw: u8, limit: usize| xxh3_64_with_seed(&[draw], case) as usize % limit;
    let mut lines: Vec<String> = module.split_inclusive('\n').map(str::to_owned).collect();
    let (at, piece) = (roll(0, lines.len() - 1), PIECES[roll(1, PIECES.len())]);
    let column = roll(2, lines[at].len());
    match roll(3, 8) {
        0 => lines.swap(at, at + 1),
        1 => drop(lines.remove(at)),
        2 => lines[at] = lines[at].replacen("    ", "", 1),
        3 => drop(lines[at].remove(column)),
        4 => lines[at].insert_str(0, piece),
        5 => lines[at].insert(column, ' '),
        _ => lines[at].insert_str(column, piece),
    }
    lines.concat()
}

#[test]
fn an_edit_is_layout_only_if_cpython_reads_the_same_tree() {
    let repo = Repo::empty();
    let module = |case: u64| MODULES[case as usize % MODULES.len()];
    for case in 0..EDITS {
        repo.write(format!("m{case}.py"), module(case));
        repo.write(format!("../old/m{case}.py"), module(case));
    }
    repo.commit("base");
    (0..EDITS).for_each(|case| repo.write(format!("m{case}.py"), edited(module(case), case)));
    let judge = repo.command("python3").args(["-c", JUDGE, &EDITS.to_string()]).output().unwrap();
    let verdicts = text(&judge.stdout);
    assert!("rds".chars().all(|it| verdicts.matches(it).count() > 100), "{}", text(&judge.stderr));

    let impact = &repo.json(&["packet", "--since", "HEAD"])["impact"];
    let list = |key: &str| impact[key].as_array().into_iter().flatten();
    let is_empty = |list: &Value| list.as_array().is_none_or(Vec::is_empty);
    let mut wrong = Vec::new();
    for change in list("changes") {
        let path = change["path"].as_str().unwrap();
        let case: u64 = path.trim_matches(|c: char| !c.is_ascii_digit()).parse().unwrap();
        let verdict = verdicts.as_bytes()[case as usize];
        let is_layout = change["state"] == "scanned" && is_empty(&change["symbols"]);
        let is_refused =
            list("findings").any(|it| it["rule"] == "syntax-error" && it["path"] == path);
        if (is_layout && verdict != b's') || (is_refused && verdict != b'r') {
            wrong.push(format!("{}: {:?}", verdict as char, edited(module(case), case)));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    // Newer versions of Python accept a little more.
    let findings = list("findings").filter(|it| it["rule"] == "syntax-error").count();
    assert!(findings * 100 >= verdicts.matches('r').count() * 98, "{findings} findings");
}
