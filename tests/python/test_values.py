import datetime
import enum

from _caveat import source, values
from _caveat.neighbours import neighbours


class Touchy(type):
    def __getattribute__(cls, name):
        raise SystemExit("the project's code ran")


def refuse(*_):
    raise SystemExit("the project's code ran")


class Colour(enum.Enum):
    RED = 1


def test_describing_runs_none_of_the_projects_code():
    names = ["__repr__", "__str__", "__iter__", "__len__", "__eq__", "__getattribute__", "items"]
    hooks = dict.fromkeys(names, refuse)
    made = Touchy(
        "Proxy", (), {**hooks, "__dict__": property(refuse), "__class__": property(refuse)}
    )
    rows = type("Rows", (dict,), hooks)(a=1)
    described = values.describe([type.__call__(made), rows])
    assert [part for _, part in described[3]] == [
        ("object", "Proxy", "", []),
        ("map", "Rows", "", [("'a'", ("atom", "int", "1", []))]),
    ]


def test_an_object_is_its_public_attributes_and_a_cycle_ends():
    class Node:
        __slots__ = ("_cache", "next", "unset")

    node = Node()
    node.next, node._cache = node, 1
    assert values.describe(node) == ("object", "Node", "", [("next", ("unknown", "Node", "", []))])


def test_addresses_line_numbers_and_the_place_of_the_copy_are_masked(project):
    text = f'{object()} File "{project.root}/shop.py", line 12'
    assert values.describe(text)[2] == '<object object at _> File "shop.py", line _'


def test_effects_are_the_parts_that_changed():
    before, after = ({"a": [1, it], "b": 3} for it in (2, 4))
    found = values.effects(values.describe(before), values.describe(after), "self")
    assert [(path, node[2]) for path, node in found] == [("self['a'][1]", "4")]


def test_every_neighbour_has_its_values_type_and_is_written_as_source_that_makes_it():
    now = datetime.datetime(2020, 1, 31, tzinfo=datetime.timezone.utc)
    for value in True, 3, 1.5, "a\nb", b"a", [1], ("a",), {"k": 1}, {1}, Colour.RED, now, now - now:
        near = list(neighbours(value, [10, "x"]))
        assert near
        for it in near:
            writer = source.Writer(None)
            made = eval(writer.literal(it, 4), writer.names)
            assert (type(made), made) == (type(value), it)
