//! The renderings, `caveat show` and `caveat schema`.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;

use pulldown_cmark::{Event, Parser};
use serde_json::{Value, json};

use crate::support::{Repo, text};

const SAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/packets/format-1.yaml");

fn shop() -> Repo {
    let importers: String =
        (0..30).map(|at| format!("#- both shop/p{}/m{at}.py\nimport shop.tax\n", at % 9)).collect();
    Repo::new(&format!(
        "{importers}
#- both shop/__init__.py
#- base shop/tax.py
def rate(): return 1
#- head shop/tax.py
def rate(): return 2
#- both shop/__cart__ @a #1.py
from shop.tax import rate
def total(): return rate()
#- both tests/test_tax.py
from shop.tax import rate
def test_rate(): assert rate()
def test_other(): pass
#- head rates.json
{{}}"
    ))
}

/// Runs Python on the files that a test wrote, and gives what it printed.
fn python(repo: &Repo, script: &str) -> String {
    let output = repo.command("python3").args(["-c", script]).output().unwrap();
    assert!(output.status.success(), "{}", text(&output.stderr));
    text(&output.stdout)
}

/// Every change, relationship, test, finding and gap, as the views for people name them.
fn population(document: &Value) -> BTreeSet<String> {
    let items = |list: &Value| list.as_array().unwrap().clone();
    let place = |item: &Value| match item["line"].as_u64() {
        Some(line) => format!("{}:{line}", item["path"].as_str().unwrap()),
        None => item["path"].as_str().unwrap().to_owned(),
    };
    let impact = &document["impact"];
    let changes = items(&impact["changes"]);
    let links = changes.iter().flat_map(|change| items(&change["relationships"]));
    let symbols = changes.iter().flat_map(|change| {
        let symbols = items(&change["symbols"]).into_iter();
        symbols.map(|symbol| json!({"path": change["path"], "line": symbol["line"]}))
    });
    let cited = |link: Value| match link["first_use"]["line"].as_u64() {
        Some(line) => json!({"path": link["consumer"], "line": line}),
        None => link["witnesses"][0].clone(),
    };
    let placed = links.map(cited).chain(symbols).chain(changes.clone());
    let others = ["findings", "dismissed_findings", "gaps"].map(|list| items(&impact[list]));
    let tests = [items(&impact["tests"]["selected"]), items(&impact["tests"]["edited"])].concat();
    let ids = tests.iter().map(|test| test["id"].as_str().unwrap().to_owned());
    placed.chain(others.concat()).map(|item| place(&item)).chain(ids).collect()
}

fn assert_one_population(repo: &Repo, command: &[&str], at_least: usize) {
    let render = |flags: &[&str]| repo.stdout(&[command, flags].concat());
    let document = repo.json(command);
    assert_eq!(serde_yaml::from_str::<Value>(&render(&[])).unwrap(), document);
    let expected = population(&document);
    assert!(expected.len() >= at_least, "{expected:?}");

    let page = render(&["-v"]);
    let in_text = page.lines().flat_map(|line| line.split("  ")).map(str::to_owned).collect();
    assert_eq!(Vec::from_iter(expected.difference(&in_text)), [""; 0], "{page}");

    let comment = render(&["--format", "markdown", "-v"]);
    let spans = Parser::new(&comment).filter_map(|event| match event {
        Event::Code(code) => Some(code.to_string()),
        _ => None,
    });
    assert_eq!(Vec::from_iter(expected.difference(&spans.collect())), [""; 0], "{comment}");
}

#[test]
fn each_rendering_holds_the_same_population() {
    let repo = shop();
    assert_one_population(&repo, &["packet", "--since", "HEAD"], 35);
    assert_one_population(&repo, &["show", SAMPLE], 17);
}

#[test]
fn the_first_screen_names_only_the_consumer_that_uses_the_change() {
    let page = shop().stdout(&["packet", "--since", "HEAD", "--format", "text"]);
    assert!(page.contains("; `total` uses `rate` (shop/__cart__ @a #1.py:2); "), "{page}");
    assert!(!page.contains("shop/p0"), "{page}");
}

#[test]
fn yaml_1_1_and_1_2_load_the_values_of_the_json() {
    let names = [
        "no",
        "12:30",
        "2026-01-01",
        "on",
        "1_000",
        "0o17",
        "1e3",
        "=",
        "<<",
        "~",
        "null",
        ".inf",
        "a: b",
        "a #b",
        " ",
        "é\u{85}\u{2028}",
        "a\nb",
        "*a",
        "y",
    ];
    let repo = Repo::new("#- both a.py");
    names.iter().for_each(|name| repo.write(name, ""));
    for file in ["../packet.yaml", "../packet.json"] {
        repo.stdout(&[&["packet", "--objective", "yes", "-o", file], &names[..]].concat());
    }
    let script = "
import json, yaml, ruamel.yaml
expected = json.load(open('../packet.json', encoding='utf-8'))
text = open('../packet.yaml', encoding='utf-8').read()
assert yaml.safe_load(text) == expected
assert ruamel.yaml.YAML(typ='safe', pure=True).load(text) == expected
print(len(expected['impact']['changes']))";
    assert_eq!(python(&repo, script).trim(), names.len().to_string());
    repo.stdout(&["check", "../packet.yaml"]);
}

#[test]
fn the_schema_is_current_and_admits_real_packets_but_no_verdict() {
    let repo = shop();
    let schema = repo.stdout(&["schema"]);
    let is_current = schema == include_str!("../../docs/packet.schema.json");
    assert!(is_current, "run `cargo run -- schema > docs/packet.schema.json`");
    repo.write("../schema.json", schema);
    repo.stdout(&["packet", "--since", "HEAD", "-o", "../real.json"]);
    repo.stdout(&["show", SAMPLE, "-o", "../sample.json"]);
    let script = "
import json, jsonschema
validator = jsonschema.Draft202012Validator(json.load(open('../schema.json')))
for name in 'real', 'sample':
    packet = json.load(open(f'../{name}.json'))
    validator.validate(packet)
    packet['verification_packet']['closure']['readiness'] = 'pass'
    print(validator.is_valid(packet))";
    assert_eq!(python(&repo, script), "False\nFalse\n");
}

#[test]
fn the_manual_explains_the_words_of_the_schema() {
    let schema: Value = serde_json::from_str(&Repo::empty().stdout(&["schema"])).unwrap();
    let pages = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/reference")).unwrap();
    let pages = pages.map(|page| page.unwrap().path());
    let manual: String = pages.map(|page| std::fs::read_to_string(page).unwrap()).collect();
    let documented = "Readiness State Edit SymbolKind SymbolChange Relation Qualifier Status Basis \
                      RunClass Rule DeclaredKind LinkFreshness GapScope GapKind";
    for name in documented.split(' ') {
        let definition = &schema["$defs"][name];
        let choices = definition["oneOf"].as_array().into_iter().flatten().chain([definition]);
        let words = choices
            .flat_map(|it| it["enum"].as_array().into_iter().flatten().chain([&it["const"]]));
        let words: BTreeSet<&str> = words.filter_map(Value::as_str).collect();
        let lacking: Vec<_> =
            words.iter().filter(|it| !manual.contains(&format!("`{it}`"))).collect();
        assert!(!words.is_empty() && lacking.is_empty(), "the manual lacks {name}: {lacking:?}");
    }
}

/// People keep packets. Never regenerate this fixture: if it stops opening, the format broke.
#[test]
fn a_packet_of_format_1_must_keep_opening() {
    let repo = Repo::empty();
    repo.stdout(&["check", "--structure-only", SAMPLE]);
    let page = repo.stdout(&["show", SAMPLE, "--format", "text"]);
    assert!(page.contains("`Rate.apply` gained a required parameter `year`  src/shop/tax.py:14"));
    assert!(page.contains("Tax rounds half up") && page.contains("tests/test_cli.py::test_refund"));
}

#[test]
fn show_sets_a_persons_edits_apart_and_keeps_them() {
    let repo = shop();
    let mut packet = repo.packet();
    let show = |packet: &Value, format: &str| {
        repo.write("../packet.json", packet.to_string());
        repo.stdout(&["show", "../packet.json", "--format", format])
    };
    assert!(!show(&packet, "text").contains("summary differs"));
    packet["verification_packet"]["closure"]["readiness"] = json!("pass");
    let edits = "what this caveat would write\n  closure\n    readiness  pass\n";
    assert!(show(&packet, "text").ends_with(edits));
    assert!(show(&packet, "markdown").contains("    readiness: pass\n"));
    assert_eq!(serde_json::from_str::<Value>(&show(&packet, "json")).unwrap(), packet);
    assert!(show(&packet["verification_packet"], "text").contains("packet_version  CBV-GATE-v1"));

    packet["impact"]["schema"] = json!(2);
    repo.write("../packet.json", packet.to_string());
    assert!(repo.stderr(2, &["show", "../packet.json"]).contains("hint: upgrade caveat"));
}

#[test]
fn colour_goes_only_where_it_is_wanted() {
    let repo = Repo::empty();
    let is_coloured = |variables: &[&str], flags: &[&str]| {
        let mut command = repo.caveat(&[&["show", SAMPLE, "-q"], flags].concat());
        command.envs(variables.iter().map(|name| (name, "1")));
        command.assert().success().get_output().stdout.contains(&0x1b)
    };
    assert!(is_coloured(&["CLICOLOR_FORCE"], &[]));
    assert!(!is_coloured(&[], &[]) && !is_coloured(&["CLICOLOR_FORCE", "NO_COLOR"], &[]));
    is_coloured(&["CLICOLOR_FORCE"], &["-o", "note.txt"]);
    assert!(
        repo.read("note.txt").starts_with("caveat: ") && !repo.read("note.txt").contains('\x1b')
    );
}

#[test]
fn an_output_file_is_replaced_whole_through_its_link_and_keeps_its_mode() {
    let repo = Repo::empty();
    repo.write("old.yaml", "old");
    let old = repo.root.join("old.yaml");
    fs::set_permissions(&old, fs::Permissions::from_mode(0o640)).unwrap();
    std::os::unix::fs::symlink("old.yaml", repo.root.join("link.yaml")).unwrap();
    let reader = fs::File::open(&old).unwrap();
    assert_eq!(repo.stdout(&["show", SAMPLE, "-o", "link.yaml"]), "");
    assert_eq!(std::io::read_to_string(reader).unwrap(), "old");
    assert!(repo.read("old.yaml").starts_with("verification_packet:\n"));
    assert_eq!(old.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    assert!(
        repo.stderr(2, &["show", SAMPLE, "-o", "no/such.yaml"]).contains("cannot write no/such")
    );
}

#[test]
fn a_closed_pipe_is_no_error() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let repo = Repo::empty();
    let output = repo.command("caveat").args(["show", SAMPLE]).stdout(writer).output().unwrap();
    assert_eq!((output.status.code(), text(&output.stderr).as_str()), (Some(0), ""));
}
