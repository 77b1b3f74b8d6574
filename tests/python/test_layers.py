"""The Rust modules depend one way: in the order of docs/architecture.md, and in no circle."""

import re
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).parents[2]


def read_modules():
    """The code of each module, without its comments and its tests."""
    modules = {}
    for path in (ROOT / "src").rglob("*.rs"):
        name = path.relative_to(ROOT / "src").with_suffix("").parts
        is_test = name[-1] == "tests" and "#[test]" in path.read_text(encoding="utf-8")
        if name[0] not in ("lib", "main", "fuzz") and not is_test:
            code = re.split(r"#\[cfg\(test\)\]\nmod \w+ \{", path.read_text(encoding="utf-8"))[0]
            modules[name[:-1] if name[-1] == "mod" else name] = re.sub(r"(?m)^ *//.*", "", code)
    return modules


def flatten(tree):
    """`a::{b, c::{d, e}}` gives a::b, a::c::d and a::c::e."""
    tree = re.sub(r"\s+as\s+\w+|\s", "", tree)
    while group := re.search(r"([\w:]*)\{([^{}]*)\}", tree):
        items = ",".join(group[1] + item for item in group[2].split(",") if item)
        tree = tree[: group.start()] + items + tree[group.end() :]
    return tree.split(",")


def absolute(module, path):
    names = tuple(path.split("::"))
    if names[0] == "crate":
        return names[1:]
    while names and names[0] == "super":
        module, names = module[:-1], names[1:]
    return module + names


def paths_in(module, code):
    trees = re.findall(r"(?m)^\s*(?:pub\S* )?use ([^;]+);", code)
    inline = re.findall(r"\b(?:crate|super)(?:::\w+)+", code)
    return [absolute(module, path) for tree in trees + inline for path in flatten(tree)]


MODULES = read_modules()
PATHS = {module: paths_in(module, code) for module, code in MODULES.items()}


def home(path):
    """The module that defines `path`, through its parent's `use`."""
    size = next((size for size in range(len(path), 0, -1) if path[:size] in MODULES), 0)
    module, name = path[:size], path[size : size + 1]
    for used in PATHS.get(module, ()) if name else ():
        if used[:size] == module and used[: size + 1] in MODULES:
            defines = rf"(struct|enum|fn|const|type) {re.escape(name[0])}\b"
            if used[-1:] == name or re.search(defines, MODULES[used[: size + 1]]):
                return used[: size + 1]
    return module


def uses_among_siblings():
    uses = defaultdict(set)
    for module, paths in PATHS.items():
        for other in map(home, paths):
            apart = [at for at, pair in enumerate(zip(module, other)) if pair[0] != pair[1]]
            if apart:
                uses[module[: apart[0] + 1]].add(other[: apart[0] + 1])
    return uses


def test_no_modules_use_each_other_in_a_circle():
    uses = uses_among_siblings()
    assert ("python",) in uses[("semantic",)]
    TopologicalSorter(uses).prepare()


def test_each_module_uses_only_those_above_it_in_the_table():
    page = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
    cells = re.findall(r"(?m)^\| (`.*?) \|", page)
    order = [name for cell in cells for name in re.findall(r"`(\w+)(?:/|\.rs)`", cell)]
    assert sorted(order) == sorted({module[0] for module in MODULES})
    upward = [
        (user[0], used[0])
        for user, all_used in uses_among_siblings().items()
        for used in all_used
        if len(user) == 1 and order.index(used[0]) > order.index(user[0])
    ]
    assert upward == []
