//! Results that differ, lines that no test checks, and branches that no test takes.

use std::io::Read;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::*;

/// With a budget that a slow machine does not spend.
fn tried(repo: &Repo, command: &[&str]) -> Value {
    let packet = verify_within(repo, "600", command);
    let runs = runs(&packet, &["class", "detail"]);
    assert!(runs.iter().all(|run| !run.contains(" regression")), "{runs:?}");
    packet
}

fn differences(packet: &Value) -> Vec<String> {
    rows(&ran(packet)["differences"], &["origin", "call", "before", "after"])
}

fn unchecked(packet: &Value) -> Vec<String> {
    rows(&ran(packet)["lines_not_checked"], &["line", "edit"])
}

fn of(code: &str, tests: &str) -> Repo {
    Repo::new(&format!(
        "#- both shop.py\n{code}\n#- both test_shop.py\nimport pytest\nfrom shop import *\n{tests}"
    ))
}

const ZONE: &str = "#- both shop/__init__.py
#- both shop/time.py
def zone(minutes):
    sign = '-' if minutes «<→>=» 0 else '+'
    order = {'minutes': minutes, 'name': sign + str(abs(minutes))}
    «pass→order.update(seen=1)»
    del order['seen' if 'seen' in order else 'minutes']; order['minutes'] = minutes
    return order
#- both shop/tests.py
import unittest
from shop.time import zone
class Zones(unittest.TestCase):
    def test_west(self): assert zone(-360)['minutes'] == -360
";

#[test]
fn each_runner_shows_a_slip_under_a_passing_test_and_every_view_tells_it() {
    let repo = Repo::new(&format!("{ZONE}{DJANGO}"));
    for command in [
        &[][..],
        &["--", "python3", "-m", "unittest"],
        &["--", "pytest", "-n", "2", "shop/tests.py"],
    ] {
        let packet = tried(&repo, command);
        assert_eq!(
            differences(&packet),
            ["passing-test zone(-360)['name'] '-360' '+360'"],
            "{command:?}"
        );
        assert_eq!(unchecked(&packet), ["4 without `order.update(seen=1)`"], "{command:?}");
        assert_eq!(packet["impact"]["review"]["tier"]["suggested"], 2);
    }
    let says = "gave `'-360'`, and now gives `'+360'`; `test_west` passes on both sides";
    for view in [&["--format", "text"][..], &["--format", "markdown"], &["--brief"], &["-q"]] {
        let shown = repo.stdout(&[&["show"], view].concat());
        assert!(shown.contains(says) && shown.contains("does not fail without"), "{shown}");
    }
    repo.caveat(&["check"]).assert().success();
    assert_eq!(repo.git(&["status", "--porcelain"]), " M shop/time.py");
}

#[test]
fn every_kind_of_function_is_compared() {
    let repo = of(
        "import functools
class Cart:
    def __init__(self, n): self.n = n + «0→10»
    @property
    def size(self): return «1→2»
    def fill(self): self.items = ['«a→b»']
@functools.lru_cache
def cached(): return «3→4»
async def fetch(): return «5→6»
def each():
    «yield 7→yield from [8]»
def refuse(item): raise ValueError(«f→»'no {item}')",
        "import asyncio\ndef test_all():\n cart = Cart(1); cart.size; cart.fill(); cached(); list(each())\n \
         asyncio.run(fetch())\n with pytest.raises(ValueError): refuse('lamp')",
    );
    let mut found = differences(&tried(&repo, &[]));
    found.sort();
    let expected = [
        "Cart(1).n 1 11",
        "Cart.fill(); self.items[0] 'a' 'b'",
        "Cart.size 1 2",
        "cached() 3 4",
        "each()[0] 7 8",
        "fetch() 5 6",
        "refuse('lamp') raises ValueError('no lamp') raises ValueError('no {item}')",
    ];
    assert_eq!(found, expected.map(|it| format!("passing-test {it}")));
}

#[test]
fn a_variation_is_a_line_that_a_test_can_hold() {
    let repo = of(
        "def total(prices): return «→prices[0] * 0 + »sum(prices)
class Page:
    def __init__(self, limit=None): self.limit = limit
    def size(self): return «20 if self.limit is None else self.limit→self.limit or 20»
def skip(text):
    while «text[:1] == 'a'→text[:1] in 'a'»: text = text[1:]
    return len(text)",
        "def test_all(): assert (total([1, 2]), Page(5).size(), skip('ab')) == (3, 5, 1)",
    );
    let packet = tried(&repo, &[]);
    let mut found = differences(&packet);
    assert_eq!(found.pop().unwrap(), "variation Page(limit=0).size() 0 20");
    found.sort();
    assert_eq!(
        found,
        [
            "variation skip('') 0 does not end",
            "variation total([]) 0 raises IndexError('list index out of range')"
        ]
    );
}

#[test]
fn a_route_is_known_by_its_status_and_its_body() {
    let django = Repo::new(&format!(
        "{DJANGO}#- both shop/__init__.py\n#- both shop/urls.py\nfrom django.http import JsonResponse\n\
         from django.urls import path\ndef total(request): return JsonResponse({{'sum': «1→2»}})\n\
         urlpatterns = [path('total', total)]\n#- both shop/tests.py\nfrom django.test import *\n\
         @override_settings(ROOT_URLCONF='shop.urls')\nclass T(SimpleTestCase):\n \
         def test_it(self): assert self.client.get('/total?a=1').status_code == 200"
    ));
    assert_eq!(differences(&tried(&django, &[])), ["passing-test GET /total?a=1: body['sum'] 1 2"]);
    let flask = of(
        "import flask\napp = flask.Flask('shop')\n@app.post('/orders')\ndef order(): return 'made', «201→200»",
        "def test_it(): assert app.test_client().post('/orders').text == 'made'",
    );
    assert_eq!(differences(&tried(&flask, &[])), ["passing-test POST /orders: status 201 200"]);
    let fastapi = of(
        "import fastapi\napp = fastapi.FastAPI()\n@app.post('/orders'«, status_code=201→»)\ndef order(): return 1",
        "from fastapi.testclient import TestClient\ndef test_it(): assert TestClient(app).post('/orders').json() == 1",
    );
    assert_eq!(differences(&tried(&fastapi, &[])), ["passing-test POST /orders: status 201 200"]);
}

#[test]
fn a_refactor_gets_no_difference_from_clocks_chance_paths_or_private_state() {
    let repo = of(
        "import hashlib, itertools, os, random, time, uuid
STARTED, IDS = uuid.uuid4(), itertools.count()
class Stamp:
    def __init__(self): self.«_at = []→_seen = {}»
def «_parts→_split»(text): return «text.split()→tuple(text.split())»
def receipt(folder, text):
    words = set(«_parts→_split»(text))
    return [time.time(), int(time.time()), STARTED, next(IDS), os.getpid(), random.random() < 0.5, str(folder),
            hashlib.md5(__file__.encode()).hexdigest(), str(words), repr(Stamp()), Stamp()]",
        "def test_receipt(tmp_path): assert receipt(tmp_path, 'red green blue grey')",
    );
    let packet = tried(&repo, &[]);
    assert_eq!(differences(&packet), [""; 0]);
    assert!(ran(&packet)["not_worked_out"].to_string().contains("varies from run to run"));
    assert_eq!(packet["impact"]["review"]["tier"]["suggested"], 1);
}

#[test]
fn what_a_new_test_expects_is_shown_once_and_is_no_news() {
    let repo = of(
        "def fee(n): return n * «2→3»",
        "def test_any(): assert fee(1) and fee(2)\n«→def test_new(): assert fee(5) == 15»",
    );
    let packet = tried(&repo, &[]);
    assert_eq!(differences(&packet), ["failing-test fee(5) 10 15"]);
    assert_eq!(packet["impact"]["review"]["tier"]["suggested"], 1);
}

#[test]
fn a_long_value_is_cut_to_its_difference_after_it_is_redacted() {
    let repo = of(
        "import os\ndef header(): return 'x' * 200 + '«Token→Bearer» ' + os.environ['SHOP_TOKEN']",
        "def test_header(): assert header()",
    );
    let mut command =
        repo.caveat(&["verify", "--since", "HEAD", "--budget", "600", "--format", "json"]);
    let output = command.env("SHOP_TOKEN", "tk-5f1c9a77e3b04d62".repeat(6)).ok().unwrap();
    let found = differences(&serde_json::from_slice(&output.stdout).unwrap());
    assert!(found[0].ends_with("xBearer $SHOP_TOKEN'") && found[0].len() < 200, "{found:?}");
    assert!(!text(&output.stdout).contains("5f1c"));
}

const ACCEPT: &str = "import functools, logging
def check(age, max_age=None): return max_age is None or age <= max_age
@functools.cache
def countries():
    found = ['NO']
    «pass→found.append('SE')»
    return found
def accept(age, notes):
    «pass→logging.info('accepting')»
    «pass→if age < 0: return False»
    while age > 5000:
        age «= 4000→//= 2»
    return check(age«→, max_age=60»)";

#[test]
fn a_line_is_unchecked_only_if_every_selected_test_passes_without_it() {
    let weak = "def test_fresh(): assert accept(10, []) and countries()\ndef test_odd(): accept(9000, []); assert not accept(-1, [])\n";
    assert_eq!(
        unchecked(&tried(&of(ACCEPT, weak), &[])),
        ["6 without `found.append('SE')`", "13 without `max_age=60`"]
    );
    // The second of these reads a cached result, and never runs the line.
    let strong = format!(
        "{weak}«→def test_old(): assert not accept(99, [])»\n«→def test_sweden(): assert 'SE' in countries()»"
    );
    assert_eq!(unchecked(&tried(&of(ACCEPT, &strong), &[])), [""; 0]);
    let skipped = format!("{weak}@pytest.mark.skip\ndef test_later(): assert not accept(99, [])");
    assert_eq!(unchecked(&tried(&of(ACCEPT, &skipped), &[])), ["6 without `found.append('SE')`"]);
}

#[test]
fn a_mutant_is_tried_in_a_fresh_process_where_a_thread_runs_or_a_child_process_checks() {
    let repo = of(
        "import threading\nthreading.Thread(target=threading.Event().wait, daemon=True).start()\n\
         def cancel(order):\n «pass→order.append(1)»\n «pass→order.append(2)»\n return order",
        "import subprocess, sys\ndef test_child():\n \
         subprocess.run([sys.executable, '-c', 'import shop; assert «1→1 in shop.cancel([])»'], check=True)",
    );
    assert_eq!(unchecked(&tried(&repo, &[])), ["5 without `order.append(2)`"]);
}

#[test]
fn a_branch_is_named_where_every_changed_line_ran() {
    let repo = of(
        "def fee(n):
    if n > «0→1»:
        n += 1
    if n > «50→60»:
        n = 0
    if n > «0→1»:  # pragma: no branch
        n += 1
    for it in 1, 2:
        if it > «0→1»:
            n += 1
    return n",
        "def test_fee(): assert fee(5)",
    );
    let branches = &verify(&repo, &[])["impact"]["tests"]["verification"]["branches_not_taken"];
    let found = rows(branches, &["line", "to", "source", "condition"]);
    assert_eq!(found, ["2 4 n > 1 false", "4 5 n > 60 true"]);
}

#[test]
fn the_way_past_an_early_return_is_told_once() {
    let repo = of(
        "def fee(n):
    if n > «0→1»:
        return 1
    return «2→3»
def tip(n):
    if n > «0→1»:
        return 1
    return 2",
        "def test_all(): assert fee(5) and tip(5)",
    );
    let ran = &verify(&repo, &[])["impact"]["tests"]["verification"];
    assert_eq!(ran["lines_not_run"][0]["lines"], json!([4]));
    assert_eq!(rows(&ran["branches_not_taken"], &["line", "to", "condition"]), ["6 8 false"]);
}

#[test]
fn a_new_test_of_a_new_name_is_a_negative_check_only_if_it_looks_at_the_result() {
    let repo = Repo::new(
        "#- both text.py\nONE = 1\n«→def slug(words): return '-'.join(words)»\n#- head test_text.py\nimport text\n\
         def test_runs(): text.slug('ab')\ndef test_stable(): assert text.slug('ab') == text.slug('ab')\n\
         def test_value(): assert text.slug('ab') == 'a-b'",
    );
    assert_eq!(
        tried(&repo, &[])["verification_packet"]["validation"]["negative_or_counterexample_checks"],
        json!(["`test_text.py::test_value` is new, and fails when changed code is taken out"])
    );
}

#[test]
fn an_edited_template_is_never_said_to_make_no_difference() {
    let repo = of(
        "def page(): return open('page.html').read()\n#- both page.html\n«a→b»",
        "def test_page(): assert page()",
    );
    let packet = tried(&repo, &[]);
    assert!(ran(&packet)["differences"].is_null());
    assert_eq!(
        rows(&ran(&packet)["not_worked_out"], &["why"]),
        ["only changed functions are compared, and not what reads page.html"]
    );
}

#[test]
fn what_the_budget_leaves_untried_is_said() {
    let repo = Repo::new(ZONE);
    for (budget, why) in [("0", "the budget is 0"), ("0.001", "the budget ran out")] {
        let packet = verify_within(&repo, budget, &["--", "python3", "-m", "unittest"]);
        let open = ["differences", "lines-not-checked"].map(|check| format!("{check} {why}"));
        assert_eq!(rows(&ran(&packet)["not_worked_out"], &["check", "why"]), open);
    }
    assert!(
        repo.stderr(2, &["verify", "shop", "--budget=-1"]).contains("expected a number of seconds")
    );
}

#[test]
fn an_interrupt_during_the_experiments_leaves_the_rest_of_the_packet_whole() {
    let repo = of(
        "def rate(): return «1→2»",
        "import os, time\ndef test_rate():\n assert rate()\n while '/copy/' in __file__: time.sleep(1)",
    );
    let mut command = repo.command("caveat");
    command.args(["verify", "--since", "HEAD", "--format", "json"]);
    let mut caveat = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let (mut said, mut byte) = (Vec::new(), [0]);
    while !said.ends_with(b"to compare results") {
        caveat.stderr.as_mut().unwrap().read_exact(&mut byte).unwrap();
        said.push(byte[0]);
    }
    kill_process(Pid::from_child(&caveat), Signal::INT).unwrap();
    let output = caveat.wait_with_output().unwrap();
    assert_eq!(output.status.signal(), Some(Signal::INT.as_raw()));
    let packet: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(runs(&packet, &["class"]), ["test_rate passed"]);
    assert_eq!(
        rows(&ran(&packet)["not_worked_out"], &["check", "why"])[0],
        "differences interrupted"
    );
}

#[test]
fn a_function_is_followed_to_another_file_and_into_a_field_and_an_iterator_is_replayed() {
    let repo = Repo::new(
        "#- both shop.py
import dataclasses, decimal
«def moved(x): return x - 1→from util import moved»
def double(x): return x * «2→3»
@dataclasses.dataclass
class Item:
    qty: int = «1→0»
def make(): return Item()
def total(items, start): return sum(items) + «abs(start)→start»
#- head util.py
def moved(x): return x + 1
#- both test_shop.py
from shop import *
def test_all(): moved(5); double(3); make(); total(iter([1, 2]), decimal.Decimal(1))",
    );
    let packet = tried(&repo, &[]);
    let mut found = rows(&ran(&packet)["differences"], &["call", "before", "after", "imports"]);
    found.sort();
    let varied = r#"total(items, Decimal('-1')) Decimal('4') Decimal('2') ["from shop import total","from decimal import Decimal"]"#;
    assert_eq!(found, ["double(3) 6 9", "make().qty 1 0", "moved(5) 4 6", varied]);
}

#[test]
fn shortcuts_caches_and_renames_are_not_edited_and_a_conditions_tests_are_all_counted() {
    let repo = of(
        "_CACHE = {}
def «note→remark»(seen, *more): seen.append(1)
def total(items, seen):
    «pass→if not items: return 0»
    «pass→_CACHE[1] = items»
    «note→remark»(seen)
    if len(items) > «9→1»:
        items = items[:5]
    for it in items: return it
    return 0",
        "def test_none(): assert total([], []) == 0\ndef test_one(): assert total([1], []) == 1\n\
         def test_two(): assert total([1, 2], []) == 1",
    );
    let found = rows(&ran(&tried(&repo, &[]))["lines_not_checked"], &["edit", "tests"]);
    assert_eq!(found, ["if `len(items) > 1` is never true 2"]);
}

#[test]
fn a_result_in_a_form_that_the_annotation_announces_is_no_news() {
    let repo = of(
        "def hooks() -> «dict[str, int]→dict[str, list]»: return «{'a': 1, 'b': 2}→{'a': [1]}»\n\
         def size() -> «object→int»: return «1→2»",
        "def test_all(): assert hooks() and size()",
    );
    assert_eq!(differences(&tried(&repo, &[])), ["passing-test size() 1 2"]);
}

#[test]
fn a_helper_differs_only_where_its_changed_caller_does_not_make_up_for_it() {
    let repo = of(
        "def _net(n): return n«→ * 100»
def total(n): return _net(n)«→ // 100»
def _tip(n): return n + «1→2»
def pay(n): print(_tip(n)«→, end=''»)",
        "def test_total(): assert total(5) == 5\ndef test_pay(): pay(5)",
    );
    assert_eq!(differences(&tried(&repo, &[])), ["passing-test _tip(5) 6 7"]);
}

#[test]
fn an_edit_for_speed_and_a_way_out_for_no_items_are_not_edited() {
    let repo = of(
        "def find(text):
    «pass→# Fast path: most texts are short.»
    «pass→if len(text) < 3: return text.upper()[:2]»
    return text.upper()
def show(items, seen):
    «pass→if not items: return»
    for it in items: seen.append(it)
    «pass→seen.append('`')»",
        "def test_find(): assert find('ab') == 'AB'\ndef test_show(): show([], []); show([1], [])",
    );
    assert_eq!(unchecked(&tried(&repo, &[])), ["8 without ``seen.append('`')``"]);
}

#[test]
fn a_reworded_error_is_listed_and_is_no_news() {
    let repo = of(
        "def pay(n): raise ValueError('«no→no funds»')",
        "def test_pay():\n    with pytest.raises(ValueError): pay(1)",
    );
    let packet = tried(&repo, &[]);
    assert_eq!(
        differences(&packet),
        ["passing-test pay(1) raises ValueError('no') raises ValueError('no funds')"]
    );
    assert_eq!(packet["impact"]["review"]["tier"]["suggested"], 1);
}

#[test]
fn a_condition_under_another_is_one_place_with_it_and_one_that_moved_is_no_new_branch() {
    let repo = Repo::new(
        "#- base shop.py
def mark(n, seen):
    if n < 9:
        seen.append(0)
#- head shop.py
def mark(n, seen):
    if n > 0:
        if n > 1:
            seen.append(2)
        if n < 9:
            seen.append(0)
#- both test_shop.py
from shop import mark
def test_none(): mark(0, [])
def test_one(): mark(1, [])
def test_two(): mark(2, [])",
    );
    let packet = tried(&repo, &[]);
    assert_eq!(unchecked(&packet), ["2 if `n > 0` is never true"]);
    assert_eq!(ran(&packet)["branches_not_taken"], json!([]));
}

#[test]
fn a_difference_that_is_meant_does_not_hide_one_under_another_option() {
    let repo = of(
        "def price(grams, express=False):
    cents = 500 + (grams > 9) * «0→70»
    return cents + express * «400→300»",
        "def test_heavy(): assert price(10)\ndef test_express(): assert price(1, express=True)",
    );
    assert_eq!(
        differences(&tried(&repo, &[])),
        ["passing-test price(10) 500 570", "passing-test price(1, express=True) 900 800"]
    );
}
