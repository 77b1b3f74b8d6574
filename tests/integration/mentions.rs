//! Mentions, commands that lead to a change, and declared links.

use crate::support::{Repo, rows};

const TAX: &str = "
#- both pyproject.toml
project.scripts.shop = 'shop.cli:main'
#- both src/shop/__init__.py
from shop.tax import Rate
#- base src/shop/tax.py
class Rate:
    def apply(self): return 1
def rate(): return 1
def other(): return 1
#- head src/shop/tax.py
class Rate:
    def apply(self): return 2
def rate(): return 2
def other(): return 1
";

/// Each mention of the change to `TAX`, with the lines in the consumer that show it.
fn mentions(more: &str) -> Vec<String> {
    let packet = Repo::new(&format!("{TAX}{more}")).packet();
    let links = packet["impact"]["changes"][0]["relationships"].as_array().unwrap().iter();
    let shown = |link: &serde_json::Value| {
        let own = link["witnesses"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|it| it["path"] == link["consumer"]);
        let lines: Vec<_> = own.map(|it| it["line"].to_string()).collect();
        format!("{} {}:{}", link["relation"], link["consumer"], lines.join(",")).replace('"', "")
    };
    let mut found: Vec<_> = links.filter(|link| link["section"] == "mentions").map(shown).collect();
    found.sort();
    found
}

#[test]
fn a_document_mentions_the_path_or_a_changed_dotted_name() {
    let found = mentions(
        "#- both docs/yes.md
See shop.tax.rate.
“shop.Rate.apply” is exported.
`Rate.apply` rounds.
[source](../src/shop/tax.py#L1)
https://example.invalid/blob/main/src/shop/tax.py
shop/tax.py
>>> from shop.tax import other, rate
The module `shop.tax`.
#- both docs/no.md
The shop has a tax rate, in tax.py. See shop.tax.other, shop.taxes and myshop.tax.rate.
>>> from shop.tax import other
src/shop/tax.pyc and old/src/shop/tax.py
#- both old/src/shop/tax.py",
    );
    assert_eq!(found, ["mention docs/yes.md:1,2,3,4,5,6,7,8"]);
}

#[test]
fn a_removed_name_is_still_found_and_is_no_part_of_reach() {
    let repo = Repo::new(
        "#- base shop/tax.py\ndef rate(): ...\n#- head shop/tax.py\n#- both Makefile\nx:\n\tserve shop.tax:rate",
    );
    let change = &repo.packet()["impact"]["changes"][0];
    assert_eq!(rows(&change["relationships"], &["consumer", "symbols"]), [r#"Makefile ["rate"]"#]);
    assert_eq!(change["counts"]["files"], 0);
}

#[test]
fn an_argparse_subcommand_leads_to_its_own_handler_only() {
    let found = mentions(
        r#"#- both src/shop/__main__.py
from shop.cli import main
main()
#- both src/shop/cli.py
import argparse
from shop import tax
def show(args): return tax.rate()
def add_rates(commands):
    commands.add_parser("show", aliases=["ls"]).set_defaults(run=lambda args: show(args))
def main(argv=None):
    commands = argparse.ArgumentParser().add_subparsers()
    add_rates(commands.add_parser("rates").add_subparsers())
    other = commands.add_parser("show")
    other.set_defaults(run=tax.other)
#- both .github/workflows/ci.yml
- run: uv run shop --config a.toml rates ls
#- both docs/module.rst
    python -m shop rates show
#- both docs/no.md
`shop show` and `shop rates`. We run shop rates show nights.
shop rates show a rise.
#- both docs/yes.md
```
shop rates show
```
#- both tests/test_cli.py
from shop.cli import main
def test_other(): main(["show"])
def test_rates(): main(["rates", "show"])"#,
    );
    let expected = [
        "command .github/workflows/ci.yml:1",
        "command docs/module.rst:1",
        "command docs/yes.md:2",
        "command tests/test_cli.py:3",
    ];
    assert_eq!(found, expected);
}

#[test]
fn a_subcommand_may_be_dispatched_by_a_comparison() {
    let found = mentions(
        r#"#- both src/shop/cli.py
from shop import tax
def main():
    commands.add_parser("rate")
    commands.add_parser("other")
    if args.command == "rate":
        tax.rate()
    elif args.command == "other":
        tax.other()
#- both run.sh
shop other
shop rate"#,
    );
    assert_eq!(found, ["command run.sh:2"]);
}

#[test]
fn click_and_typer_groups_are_followed_across_files() {
    let click = "import click\n@click.group()\ndef main(): ...\nmain.add_command(group, 'rates')";
    let typer = "import typer\nmain = typer.Typer()\nmain.add_typer(group, name='rates')";
    for (main, group) in
        [(click, "@click.group()\ndef group(): ..."), (typer, "group = typer.Typer()")]
    {
        let found = mentions(&format!(
            "#- both src/shop/cli.py
from shop.rates import group
{main}
#- both src/shop/rates.py
import click, typer
from shop.tax import rate
{group}
@group.command()
def show_all(): rate()
@group.command('other')
def something(): ...
#- both run.sh
shop rates other
shop show-all
shop rates show-all
#- both tests/test_cli.py
from shop.cli import main
def test_show(runner): runner.invoke(main, 'rates show-all')"
        ));
        assert_eq!(found, ["command run.sh:3", "command tests/test_cli.py:2"], "{main}");
    }
}

#[test]
fn a_management_command_is_named_after_its_file() {
    let found = mentions(
        "#- both src/shop/management/commands/reprice.py
from shop.tax import rate
class Command:
    def handle(self): rate()
#- both deploy.sh
python manage.py migrate
python manage.py reprice",
    );
    assert_eq!(found, ["command deploy.sh:2"]);
}

#[test]
fn anchors_and_documents_are_declared_links() {
    let repo = Repo::new(
        r#"#- both caveat.toml
documents = [
  {paths = ["*.py"], document = "docs/tax.md"},
  {paths = ["tax.py"], document = "docs/gone.md"},
  {paths = ["cart.py"], document = "docs/cart.md"},
]
#- both docs/tax.md
#- base tax.py
# @covers REQ-0
#- head tax.py
x = "a"  # @covers REQ-1.2.
@covers("REQ-2")
def rate(): return "write @covers REQ-3 above it""#,
    );
    let links = &repo.packet()["impact"]["declared_links"];
    let mut found = rows(links, &["kind", "target", "freshness", "origin"]);
    found.sort();
    let expected = [
        r#"anchor REQ-0 unpinned {"path":"tax.py","line":1,"side":"base"}"#,
        r#"anchor REQ-1.2 unpinned {"path":"tax.py","line":1}"#,
        r#"anchor REQ-2 unpinned {"path":"tax.py","line":2}"#,
        r#"document docs/gone.md missing {"path":"caveat.toml","line":3}"#,
        r#"document docs/tax.md unpinned {"path":"caveat.toml","line":2}"#,
    ];
    assert_eq!(found, expected);

    repo.write("caveat.toml", r"anchor-pattern = 'Implements (SPEC-\d+)'");
    repo.write("tax.py", "# Implements SPEC-7, and @covers REQ-1");
    assert_eq!(rows(&repo.packet()["impact"]["declared_links"], &["target"]), ["SPEC-7"]);
}
