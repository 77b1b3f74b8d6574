WATCH = """
    from _caveat import calls
    import shop
    calls.watch({{'most': 2, 'seed': 0, 'vary': []}})
    spans.begin('test')
    {}
    spans.end('test', [])
"""


def watched(project, source, script):
    project.write("shop.py", source)
    project.plan(functions=[{"path": "shop.py", "lines": [[1, 7]]}])
    printed = project.run(WATCH.format(script))
    return printed, project.events("called")[0]


def test_a_watched_function_keeps_its_locals_its_docstring_and_its_depth(project):
    source = """
        def where(a, *, b=2):
            'Says where.'
            import sys
            return sorted(locals()), sys._getframe(1).f_code.co_name, sys._getframe().f_lineno
    """
    printed, _ = watched(project, source, "print(shop.where(1), shop.where.__doc__)")
    assert printed == "(['a', 'b', 'sys'], '<module>', 4) Says where.\n"


def test_defaults_are_left_out_and_calls_past_the_limit_are_only_counted(project):
    source = "def f(a, b=2, *rest, c=3, **more): return a"
    _, event = watched(project, source, "shop.f(1, c=4, d=5); shop.f(1, 0, 9); shop.f(1)")
    names = [[name for name, _ in call["arguments"]] for call in event["calls"]]
    assert (names, event["counts"]) == ([["a", "c", "d"], ["a", "b", "*"]], [[7, 3]])


def test_a_generator_still_gets_what_is_sent_to_it(project):
    source = """
        def outer():
            return (yield from inner())
        def inner():
            yield (yield 1) * 2
    """
    printed, event = watched(project, source, "it = shop.outer(); print(next(it), it.send(4), *it)")
    _, _, size, items = event["calls"][0]["result"]
    assert (printed, size, [item[1][2] for item in items]) == ("1 8\n", "2", ["1", "8"])


def test_an_edit_reaches_functions_that_are_bound_decorated_or_nested(project):
    source = (
        "import functools\n"
        "class Cart:\n"
        "    @functools.cache\n"
        "    def total(self): return {0}\n"
        "def make():\n"
        "    return lambda: {0}\n"
        "made, total = make(), Cart().total\n"
    )
    project.write("shop.py", source.format(1))
    edit = {"path": "shop.py", "source": source.format(2)}
    script = f"import shop\nfrom _caveat import mutants\nmutants.swap({edit!r})\n"
    assert project.run(script + "print(shop.made(), shop.total())") == "2 2\n"
