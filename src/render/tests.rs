use std::collections::BTreeMap;

use proptest::prelude::*;
use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::{Value, json};

use super::*;
use crate::capture::seeded;
use crate::packet::{Document, GapScope, Impact, State};
use crate::path::RepoPath;
use crate::words::printable;

/// Pieces that mean something to YAML, Markdown, Mermaid, GitHub or a terminal.
#[rustfmt::skip]
const PIECES: &[&str] = &[
    "a", "é", "1", "no", "~", " ", "  ", "\n", "\r", "\t", "\x1b[2J", "\u{85}", "\u{202e}", "\u{feff}",
    ":", ": ", "- ", "#", "#12", "@name", "`", "``", "```", "*", "__", "<b>", "-->", "</details>", "|",
    "[", "](", ")", "{", "\"", "'", "\\", "&amp;", "www.a.org", ":tada:", "1.", "!", "<<", "=", "$",
];

fn awkward() -> impl Strategy<Value = String> {
    prop::collection::vec(prop::sample::select(PIECES), 1..6).prop_map(|pieces| pieces.concat())
}

fn any_value() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        any::<i16>().prop_map(|quarters| Value::from(f64::from(quarters) / 4.0)),
        awkward().prop_map(Value::from),
        any::<String>().prop_map(Value::from),
    ];
    leaf.prop_recursive(4, 24, 4, |inner| {
        let key = awkward().prop_filter("merges a map", |key| key != "<<");
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec((key, inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

fn sample() -> Impact {
    let packet = read_packet(include_bytes!("../../fixtures/packets/format-1.yaml")).unwrap();
    packet.to_document().unwrap().impact
}

/// The sample with `text` wherever a user's text can go.
fn sample_with(text: &str) -> Document {
    let mut impact = sample();
    let path = RepoPath::new(&format!("x{text}.py")).unwrap();
    impact.objective = Some(text.into());
    impact.capture.branch = Some(text.into());
    impact.changes[1].path = path.clone();
    impact.changes[1].symbols[1].name = text.into();
    impact.changes[1].relationships[0].package = text.into();
    impact.changes[1].relationships[0].consumer = path.clone();
    impact.findings[0].message = text.into();
    impact.findings[0].cause.says = text.into();
    impact.review.tier.drivers[0].says = text.into();
    impact.declared_links[1].claim.as_mut().unwrap().text = Some(text.into());
    impact.tests.selected[0].id = format!("{path}::test");
    impact.gaps[0].path = path;
    Document::new(impact)
}

/// The sample with `times` as many of everything.
fn crowded(times: usize) -> Document {
    let mut impact = sample();
    for copy in 1..times {
        let path = RepoPath::new(&format!("copy{copy}/tax.py")).unwrap();
        let mut change = impact.changes[1].clone();
        change.relationships[0].consumer = path.clone();
        change.relationships[0].package = format!("copy{copy}");
        impact.changes.push(crate::packet::Change { path: path.clone(), ..change });
        let mut finding = impact.findings[0].clone();
        finding.cause.at.path = path;
        impact.findings.push(finding);
        impact.gaps.push(impact.gaps[0].clone());
        impact.review.questions.push(impact.review.questions[0].clone());
    }
    Document::new(impact)
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn yaml_and_json_read_back_as_the_value_that_was_written(value in any_value()) {
        prop_assert_eq!(&from_yaml::<Value>(&to_yaml(&value).unwrap()).unwrap(), &value);
        prop_assert_eq!(&parse::json_value(&to_json(&value).unwrap()).unwrap(), &value);
    }

    #[test]
    fn a_code_span_holds_exactly_its_text(text in awkward()) {
        let span = format!("a {}", escape::code(&text));
        let spans: Vec<_> = Parser::new(&span).filter(|it| matches!(it, Event::Code(_))).collect();
        prop_assert_eq!(spans, [Event::Code(printable(&text).into_owned().into())]);
    }

    #[test]
    fn quoted_code_keeps_its_backticks_in_a_sentence(text in "[a` ]{0,6}a[a` ]{0,6}") {
        let item = escape::sentence(&format!("gave {} once", crate::words::code(&text)));
        let spans: Vec<_> = Parser::new(&item).filter(|it| matches!(it, Event::Code(_))).collect();
        prop_assert_eq!(spans, [Event::Code(text.into())]);
    }

    #[test]
    fn a_sentence_is_never_markup(text in awkward()) {
        let item = format!("- {}", escape::sentence(&text));
        let mut shown = String::new();
        for event in Parser::new_ext(&item, Options::all()).skip(2) {
            match event {
                Event::Text(words) => {
                    prop_assert!(!words.contains(['@', '#', '<', '&']) && !words.contains("www."));
                    shown.push_str(&words);
                }
                Event::Code(code) => shown.push_str(&code),
                Event::End(_) => {}
                other => prop_assert!(false, "{item:?} holds {other:?}"),
            }
        }
        let letters = |text: &str| text.replace(['`', ' '], "");
        let quotes = |text: String| text.replace(['“', '”'], "\"").replace(['‘', '’'], "'");
        prop_assert_eq!(quotes(letters(&shown)), letters(&printable(&text)));
    }

    #[test]
    fn a_mermaid_label_has_nothing_that_could_end_it(text in awkward()) {
        let label = mermaid::label(&text);
        prop_assert!(!label[1..label.len() - 1].contains(['"', '<', '`', '\n', '%', '\\', '$', ':']));
    }

    #[test]
    fn any_text_ends_in_a_packet_or_a_message(text in prop::collection::vec(awkward(), 0..6)) {
        let text = format!("packet_version: {}", text.join("\n"));
        match read_packet(text.as_bytes()) {
            Ok(packet) => prop_assert!(!crate::check::structure(&packet).defects.is_empty()),
            Err(failure) => prop_assert!(failure.hint.is_some()),
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, ..seeded() })]

    #[test]
    fn a_packet_survives_each_rendering_whatever_its_text(users in awkward()) {
        let document = sample_with(&users);
        for written in [to_yaml(&document).unwrap(), to_json(&document).unwrap()] {
            let read = read_packet(written.as_bytes()).unwrap();
            prop_assert_eq!(&read.to_document().unwrap(), &document);
        }

        let comment = markdown(&document);
        let read = read_packet(comment.as_bytes()).unwrap();
        prop_assert_eq!(read.summary(), &json!(document.verification_packet));
        prop_assert!(crate::check::structure(&read).defects.is_empty());
        let markup = |comment: &str| {
            let events = Parser::new_ext(comment, Options::all());
            events.filter(|event| matches!(event, Event::Html(_) | Event::InlineHtml(_) | Event::Rule
                | Event::Start(Tag::Link { .. } | Tag::Emphasis | Tag::Strong | Tag::CodeBlock(_)
                    | Tag::Heading { .. } | Tag::BlockQuote(_)))).count()
        };
        prop_assert_eq!(markup(&comment), markup(&markdown(&sample_with("a"))));

        let page = text(&document, Verbosity::Verbose);
        let harmless = text(&sample_with("a"), Verbosity::Verbose);
        prop_assert_eq!(page.lines().count(), harmless.lines().count());
        prop_assert!(!page.contains("\x1b[2J") && !page.contains(['\r', '\u{202e}']), "{page:?}");
    }
}

#[test]
fn a_key_too_long_to_stand_alone_is_marked() {
    let value = json!([{"a": 1, "k".repeat(2000): {"b": []}}]);
    assert_eq!(from_yaml::<Value>(&to_yaml(&value).unwrap()).unwrap(), value);
    assert_eq!(to_yaml(&BTreeMap::from([(1, 2.0)])).unwrap(), "\"1\": 2.0\n");
}

#[test]
fn yaml_that_would_exhaust_the_reader_is_refused() {
    let refusal = |text: String| from_yaml::<Value>(&text).unwrap_err().message;
    let wide = format!("a: &a {}\nb: [{}]", "x".repeat(100_000), "*a,".repeat(10_000));
    assert!(refusal(wide).contains("aliases expand"));
    let levels =
        (1..12).map(|at| format!("a{at}: &a{at} [{}]\n", format!("*a{},", at - 1).repeat(9)));
    let laughs = refusal(format!("a0: &a0 x\n{}", levels.collect::<String>()));
    assert!(laughs.contains("aliases expand") || laughs.contains("repetition"), "{laughs}");
    assert_eq!(
        refusal(format!("\n{}", "[']',".repeat(100_000))),
        "nested more than 128 deep at line 2"
    );
    assert!(refusal("- ".repeat(100_000)).contains("recursion limit"));
    assert!(refusal("a: 1\na: 2".into()).contains("`a` is given twice"));
}

#[test]
fn a_note_stays_short_and_counts_what_it_leaves_out() {
    let note = unstyled(&note(&crowded(300), "caveat show"));
    assert!(note.lines().count() <= 20, "{note}");
    assert!(note.contains("src/shop/billing/refund.py:9  `refund` passes no `year`"), "{note}");
    assert!(note.contains("more causes)") && note.contains("likewise 299 more places"), "{note}");
    assert!(note.lines().next().unwrap().contains(": caveat show"));
}

#[test]
fn with_nothing_to_act_on_a_note_is_one_line() {
    let mut impact = sample();
    (impact.findings, impact.dismissed_findings, impact.declared_links) = Default::default();
    (impact.tests.runs, impact.tests.edited, impact.tests.verification) = Default::default();
    impact.review = Default::default();
    impact.review.tier.suggested = 1;
    impact.gaps.retain(|gap| gap.scope == GapScope::Standing);
    assert_eq!(
        unstyled(&note(&Document::new(impact), "caveat show")),
        "caveat: rounding vs origin/main, 2 files. Suggested tier 1. Nothing to add to the diff of \
         `Rate.apply`, `rate_for`. Details: caveat show\n"
    );
}

#[test]
fn nothing_found_is_said_only_of_a_path_that_was_searched() {
    let mut impact = sample();
    impact.changes.truncate(1);
    let every_view = |impact: &Impact| {
        let document = Document::new(impact.clone());
        (text(&document, Verbosity::Verbose) + &markdown(&document)).to_lowercase()
    };
    assert!(!every_view(&impact).contains("no consumer"));
    impact.changes[0].state = State::Scanned;
    assert!(every_view(&impact).contains("no consumer found in 16 python files"));
}

#[test]
fn a_comment_that_is_cut_fits_and_accounts_for_the_rest() {
    let document = crowded(300);
    for budget in [0, 50, 3000, 8000, 30_000, 65_536] {
        assert!(markdown_within(&document, budget, "See the artifact.", None).len() <= budget);
    }
    let comment = markdown_within(&document, 65_536, "See the artifact.", None);
    assert!(comment.len() > 60_000 && comment.contains("left out. See the artifact."));
    let (_, counts) = comment.split_once("Changes and their consumers: ").unwrap();
    let counts: Vec<usize> = counts.split(' ').take(6).filter_map(|it| it.parse().ok()).collect();
    assert_eq!(counts[0] + counts[2], counts[1]);
    assert_eq!(
        read_packet(comment.as_bytes()).unwrap().summary(),
        &json!(document.verification_packet)
    );

    let small = Document::new(sample());
    assert!(markdown(&small).ends_with(&markdown_within(
        &small,
        65_536,
        "See the artifact.",
        None
    )));
}
