"""Calls a changed function again, with variations of the arguments that a test gave it.

Each call is made in a fork at the moment of the test's own, so it has that test's objects, patches
and database, and leaves no trace in them.
"""

from __future__ import annotations

import inspect
import marshal
import os
import re
import signal
import sys
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, islice, zip_longest
from types import FunctionType
from typing import Any

from . import calls, events, forks, source, values
from .neighbours import neighbours

# For one call of a test.
MOST = 120
SECONDS = 1.0
MOST_HANGS = 2
LEFT_OUT = object()

Arguments = dict[str, Any]


class Hang(BaseException):
    pass


class Varier:
    def __init__(self, seeds: list[dict[str, Any]], pause: Callable[[], None]) -> None:
        self.seeds = {(it["test"], it["function"], it["number"]): it for it in seeds}
        self.pause = pause
        self.constructions = source.Constructions()
        self.begin, self.end = self.constructions.start, self.constructions.stop

    def visit(
        self, test: str, number: int, nth: int, function: FunctionType, given: Arguments
    ) -> None:
        seed = self.seeds.get((test, number, nth))
        if seed and not forks.has_connections() and not is_under_mock(test, function, given):
            in_fork(lambda: self.explore(seed, function, given))

    def explore(self, seed: dict[str, Any], function: FunctionType, given: Arguments) -> None:
        self.pause()
        self.constructions.stop()
        silent = os.open(os.devnull, os.O_RDWR)
        for descriptor in 0, 1, 2:
            os.dup2(silent, descriptor)

        def attempt(made: source.Constructions | None, label: str, varied: Arguments) -> str:
            writer = source.Writer(made)
            line = source.call(writer, function, varied)
            shown, result = evaluate(line, writer.names)
            told = {"label": label, "call": shown, "imports": writer.imports(line)}
            events.emit("varied", seed=seed["id"], result=result, **told)
            return result[0]

        def replay(made: source.Constructions | None) -> Any:
            writer = source.Writer(made)
            line = source.call(writer, function, given)
            return evaluate(line, writer.names)[1]

        # Objects are written as they were made, if the call then still gives what it does.
        live, written = in_fork(lambda: replay(None)), in_fork(lambda: replay(self.constructions))
        if live is None:
            return
        made = self.constructions if written == live else None
        events.emit("varied", seed=seed["id"], label="", call="", imports=[], result=live)
        only = seed["only"]
        # One variation may alter what the next one sees, and does use an iterator up. The control
        # has each by itself.
        is_apart = only is not None or any(
            values.member(type(it), "__next__") for it in given.values()
        )
        varied = dict(variations(seed, function, given, made)).items()
        chosen = [it for it in varied if it[0] in only] if only is not None else list(varied)
        hangs = 0
        for label, arguments in chosen[:MOST]:
            run = partial(attempt, made, label, arguments)
            hangs += (in_fork(run) if is_apart else run()) == "hang"
            if hangs >= MOST_HANGS:
                return


def is_under_mock(test: str, function: FunctionType, given: Arguments) -> bool:
    """What a stand-in answers to a call that its test never made means nothing."""
    used = [function.__globals__.get(name) for name in function.__code__.co_names]
    files = [it.__code__.co_filename for it in used if type(it) is FunctionType]
    is_patched = any(file.endswith((test.partition("::")[0], "conftest.py")) for file in files)
    return is_patched or any(values.is_mock_class(type(it)) for it in [*used, *given.values()])


def in_fork(work: Callable[[], Any]) -> Any:
    """What `work` gives in a fork, or None if it fails there."""
    reader, writer = os.pipe()
    # A fork seeds `random` anew, and the two sides would then differ by chance.
    random = sys.modules.get("random")
    state = random and random.getstate()
    child = forks.fork()
    if not child:
        try:
            if random:
                random.setstate(state)
            with open(writer, "wb") as pipe:
                pipe.write(marshal.dumps(work()))
        finally:
            os._exit(0)
    os.close(writer)
    with open(reader, "rb") as pipe:
        answer = pipe.read()
    os.waitpid(child, 0)
    return marshal.loads(answer) if answer else None


def evaluate(line: str, names: dict[str, Any]) -> tuple[str, values.Node]:
    """Gives the line as a user would write it, and its result."""

    def stop(*_: object) -> None:
        raise Hang

    async def gather(items: Any) -> list[Any]:
        return [it async for it in items]

    signal.signal(signal.SIGALRM, stop)
    # Compiled code does not stop for Python's handler. This signal ends the process.
    signal.setitimer(signal.ITIMER_PROF, 3 * SECONDS)
    signal.setitimer(signal.ITIMER_REAL, 2 * SECONDS, 0.1)
    began = sum(os.times()[:2])
    try:
        value = eval(line, names)
        if inspect.iscoroutine(value):
            line = f"await {line}"
            value = awaited(value)
        elif inspect.isasyncgen(value):
            line = f"[it async for it in {line}]"
            value = awaited(gather(value))
        elif inspect.isgenerator(value):
            line = f"list({line})"
            value = list(islice(value, values.MOST_ITEMS))
        return line, values.describe(value)
    except Hang:
        # One that only waits may do so for a thread that the fork lacks.
        is_busy = sum(os.times()[:2]) - began > SECONDS / 2
        return line, ("hang", "busy" if is_busy else "idle", "", [])
    except BaseException as error:  # noqa: BLE001
        return line, values.raised(error)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.setitimer(signal.ITIMER_PROF, 0)


def awaited(coroutine: Any) -> Any:
    import asyncio

    asyncio._set_running_loop(None)  # The test's own loop is busy with the call that forked.
    return asyncio.run(coroutine)


def variations(
    seed: dict[str, Any],
    function: FunctionType,
    given: Arguments,
    made: source.Constructions | None,
) -> Iterator[tuple[str, Arguments]]:
    """Each has a label that is the same on both sides. The parameters take turns."""
    literals = parsed(seed["literals"])
    slots = [
        of_parameter(function, given, name, literals, parsed(seed["pool"].get(name, [])))
        for name in [
            *seed["parameters"],
            *(it for it in given if it not in calls.parameters(function)),
        ]
    ]
    receiver = made.of(given["self"]) if made and "self" in given else None
    if receiver and function.__name__ != "__init__":
        slots += of_receiver(seed["reads"], given, receiver, literals)
    return (it for it in chain.from_iterable(zip_longest(*slots)) if it)


def of_parameter(
    function: FunctionType, given: Arguments, name: str, literals: list[Any], seen: list[Any]
) -> Iterator[tuple[str, Arguments]]:
    usual = calls.defaults(function)
    value = given.get(name, usual.get(name))
    annotation = str(annotations_of(function).get(name, ""))
    near = list(neighbours(value, literals))
    near[4:4] = seen
    if name in given and name in usual:
        near.insert(0, LEFT_OUT)
    elif value is not None and ("None" in annotation or annotation.startswith("Optional")):
        near.insert(0, None)
    if value is None:
        # Its annotation may name the type of another argument, or of a value that is plain.
        others = [*given.values(), 0, 1, "", "a"]
        words = re.findall(r"\w+", annotation)
        near += [it for it in others if any(cls.__name__ in words for cls in type(it).__mro__[:-1])]
    for it in near:
        if it is LEFT_OUT:
            yield f"{name} left out", {key: it for key, it in given.items() if key != name}
        elif (text := literal(it)) and text != literal(value):
            yield f"{name}={text}", {**given, name: it}


def of_receiver(
    read: list[str], given: Arguments, made: source.Constructed, literals: list[Any]
) -> list[Iterator[tuple[str, Arguments]]]:
    """The object is made anew, with other values for what the method reads, or as a subclass."""

    def with_receiver(name: str) -> Iterator[tuple[str, Arguments]]:
        for label, varied in of_parameter(made.function, made.given, name, literals, []):
            yield (
                f"self.{label}",
                {**given, "self": source.Constructed(made.cls, made.function, varied)},
            )

    names = [it for it in {**made.given, **calls.defaults(made.function)} if it in read]
    subclasses: list[type] = type.__subclasses__(made.cls)
    kin = [it for it in subclasses if values.member(it, "__init__") is made.function][:3]
    as_kin = (
        (
            f"self={it.__name__}",
            {**given, "self": source.Constructed(it, made.function, made.given)},
        )
        for it in kin
    )
    return [*map(with_receiver, names), as_kin]


def annotations_of(function: FunctionType) -> dict[str, Any]:
    try:
        return function.__annotations__
    except NameError:
        return {}  # From Python 3.14 they are worked out when they are asked for.


def literal(value: object) -> str | None:
    try:
        return source.Writer(None).literal(value, 4)
    except (ValueError, RecursionError):
        return None


def parsed(sources: list[str]) -> list[Any]:
    found = []
    for text in sources:
        try:
            found.append(eval(source.checked(text), dict(source.NAMES)))
        except ValueError:
            continue
    return found
