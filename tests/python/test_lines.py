import sys

import pytest

FEE = """
    def fee(n):
        if (n > 0
                and n < 9):
            n += 1
        return n
"""
TAKE = "import sys\nfor it in {} if hasattr(sys, 'monitoring') else (): sys.monitoring.use_tool_id(it, 'other')"
TESTS = """
    import shop
    for test, n in ('inside', 1), ('again', 2), ('outside', 0):
        spans.begin(test); shop.fee(n); spans.end(test, [])
"""


@pytest.mark.parametrize("taken", [(), (5, 4), range(6)], ids=["free", "some", "fallback"])
def test_each_test_gets_its_lines_and_the_bodies_that_it_skipped(project, taken):
    project.write("shop.py", FEE)
    project.plan(lines=[{"path": "shop.py", "lines": [2, 4], "skips": [[2, 3, 4]]}])
    project.run(TESTS, TAKE.format(taken))
    ran = {it["test"]: sorted(line for _, line in it["lines"]) for it in project.events("ran")}
    assert ran == {"inside": [2, 4], "again": [2, 4], "outside": [-2, 2]}


@pytest.mark.skipif(sys.version_info < (3, 12), reason="there is no sys.monitoring")
def test_the_ids_that_other_tools_ask_for_stay_free(project):
    (project.root / "memoizers").touch()
    (project.root / "inherited").touch()
    (project.root / "loaders").touch()
    project.plan(lines=[{"path": "a.py", "lines": [1], "skips": []}], trace=str(project.root))
    free = project.run("print([it for it in range(6) if not sys.monitoring.get_tool(it)])")
    assert free == "[0, 1, 2, 3]\n"


@pytest.mark.parametrize(("source", "line"), [("def fee(n): return n", 1), ("def fee(n):\n  n", 2)])
def test_a_line_is_heard_of_again_in_the_next_test(project, source, line):
    project.write("shop.py", source)
    project.plan(lines=[{"path": "shop.py", "lines": [line], "skips": []}])
    project.run(TESTS)
    assert [it["test"] for it in project.events("ran") if it["test"]] == [
        "inside",
        "again",
        "outside",
    ]
