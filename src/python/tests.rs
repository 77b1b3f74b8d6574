use super::*;

fn imported(source: &str) -> Vec<String> {
    let facts = facts(source.as_bytes());
    facts.imports.iter().map(|import| facts.imported_name(import)).collect()
}

fn digests(source: &str) -> Vec<Digests> {
    facts(source.as_bytes()).symbols.iter().map(|symbol| symbol.digests).collect()
}

#[test]
fn valid_python_that_the_grammar_rejects_is_no_problem() {
    for source in [
        "class Box[T: object = int, *Ts = *tuple[int], **P = ...]: pass",
        "type Row[T = str] = dict[str, T]",
        "lazy from a import b\nif b: lazy import c",
        "flat = [*row for row in rows], {**row for row in rows}",
        "match x:\n    case +1: pass",
        "def f():\n    return (a.\n  b)\n",
        "x = y[*(1, 2)]",
    ] {
        assert!(facts(source.as_bytes()).problem.is_none(), "{source}");
    }
}

#[test]
fn a_broken_file_keeps_its_imports() {
    let source = "import a\ndef f(x:\n    from b import c\n    return c(\n";
    assert!(facts(source.as_bytes()).problem.is_some());
    assert_eq!(imported(source), ["a", "b.c"]);
    assert_eq!(facts(b"def f():\nx = 1\n").problem.map(|problem| problem.line), Some(1));
}

#[test]
fn lone_carriage_returns_end_lines_and_identifiers_are_normalised() {
    let facts = facts("x = 1\rimport \u{fb01}le\r".as_bytes());
    assert_eq!((facts.imports[0].line, facts.name(facts.imports[0].module)), (2, "file"));
}

#[test]
fn layout_and_quoting_change_no_digest() {
    let tidy = "def f(a, b=1):\n    '''Doc.'''\n    return g('it\\'s', (a), [b]), 1\n";
    let loose = "def f(\n  a,\n  b = 1,\n):\n  \"\"\"\n  Doc.\n  \"\"\"\n  # why\n  return (g(\"it\" \"'s\", a, [b,],), 1)\n";
    assert_eq!(digests(tidy), digests(loose));
}

#[test]
fn small_edits_change_a_digest() {
    for (old, new) in [
        ("x[a:]", "x[:a]"),
        ("x[a]", "x[a,]"),
        ("(a + b) * c", "a + b * c"),
        ("a < b", "a <= b"),
        ("'a'", "b'a'"),
        ("'\\n'", "r'\\n'"),
        ("f'{a:3}'", "f'{a:4}'"),
        ("f'{a!r}'", "f'{a!s}'"),
        ("f'{a=}'", "f'{a = }'"),
        ("[a]", "(a,)"),
        ("(a)", "(a,)"),
        ("1\n if a:\n  b\n c", "1\n if a:\n  b\n  c"),
    ] {
        let in_function = |code| digests(&format!("def f():\n x = {code}\n"));
        assert_ne!(in_function(old), in_function(new), "{old} and {new}");
    }
}

#[test]
fn any_nesting_is_read_without_overflow() {
    let deep = 100_000;
    for code in [
        format!("{}needle{}", "[".repeat(deep), "]".repeat(deep)),
        format!("needle{}", ".a()".repeat(deep)),
        format!("needle{}", " + 1".repeat(deep)),
        format!("{}needle", "lambda: ".repeat(deep)),
        format!("needle\n{}", " x = x + x\n".repeat(deep)),
    ] {
        let facts = facts(format!("def f():\n x = {code}\n").as_bytes());
        let named = |site: &Use| facts.dotted(site.expr).is_some_and(|name| name == "needle");
        assert!(facts.uses.iter().any(named), "{}", &code[..20]);
    }
}

#[test]
fn a_strict_tree_of_any_depth_is_visited_or_declined() {
    for (before, after) in [("[", "]"), ("", ".a"), ("", " + 1"), ("lambda a, b: ", ""), ("-", "")]
    {
        let parse = |depth| {
            let code = format!("x = {}y{}", before.repeat(depth), after.repeat(depth));
            Ast::parse(code.as_bytes()).map(Ast::into_hashes)
        };
        assert!(parse(100).is_ok(), "{before}{after}");
        assert!(!matches!(parse(495), Err(Unparsed::Invalid(_))), "{before}{after}");
        assert!(matches!(parse(100_000), Err(Unparsed::TooLarge)), "{before}{after}");
    }
}

#[test]
fn encodings_are_refused_as_cpython_refuses_them() {
    let cases: [(&[u8], bool); 9] = [
        (b"# caf\xe9\nx = 1", true),
        (b"x = 'caf\xe9'", false),
        (b"# coding: latin_1\nx = 'caf\xe9'", true),
        (b"# coding: cp437\nx = 'caf\x82'", true),
        (b"# coding: ascii\n# \xc3\xa9", false),
        (b"# coding: utf-16\nx = 1", false),
        (b"\xef\xbb\xbf# coding: UTF_8\r\nx = 1", true),
        (b"\xef\xbb\xbf# coding: latin-1\nx = 1", false),
        (b"x = 1  # \0", false),
    ];
    for (source, is_valid) in cases {
        assert_eq!(Ast::parse(source).is_ok(), is_valid, "{}", source.escape_ascii());
    }
}

#[test]
fn comments_in_strings_are_not_comments() {
    assert_eq!(comments("a = '# no'\nb = f'{x['#']:#x}'  # yes\n"), [(2, "# yes")]);
}

#[test]
fn the_parser_version_is_the_locked_one() {
    let (name, version) = PARSER.split_once(' ').unwrap();
    let entry = format!("name = \"{name}\"\nversion = \"{version}\"");
    assert!(include_str!("../../Cargo.lock").contains(&entry));
}
