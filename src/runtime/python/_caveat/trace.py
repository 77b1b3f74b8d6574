"""Notes which of the project's functions each test enters, and which files it uses.

Each process writes a log of its own, which `recorder/log.rs` reads. Each item gets a number, and
the numbers gather in the innermost of a stack of scopes: one for the runner, one for each test or
shared set-up, and one for each running memoizer (a function or an import that may cache a result).

Tests replace parts of `os` and `time`, so this holds on to the primitives that it needs.
"""

from __future__ import annotations

import atexit
import gc
import os
import posix
import sys
import time
from _weakref import ref
from itertools import count
from operator import attrgetter

from . import events, monitor, spans

TYPE_CHECKING = False  # Importing typing would slow every process down.
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from types import CodeType, FrameType
    from typing import Any

STANDARD_LIBRARY = os.path.dirname(os.__file__) + "/"
SUSPENDS = 0x20 | 0x80 | 0x200  # The flags of generators and coroutines.
SPAWNS = {"subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.fork", "os.forkpty"}
EVENTS = frozenset({"open", "os.listdir", "os.scandir", "sqlite3.connect", *SPAWNS})
# Whoever reads a function's parameters, as `inspect.signature` does, reads one of these.
SIGNATURE = frozenset({"__code__", "__defaults__", "__kwdefaults__"})
# What these list or look for is a module, a test or the source for a traceback.
FINDERS = ("/linecache.py", "/unittest/loader.py", "/_pytest/pathlib.py", "/_pytest/main.py")
# A child says at most this often that it is at work. No test that waits for it is over sooner.
TICK_NS = 200_000
# The share of the time that may go into finding out which objects outlive a test.
COLLECTING_SHARE = 0.03
MOST_LINKS = 40
CODE = type((lambda: None).__code__)


class Scope:
    """The numbers that were met during one test, one set-up or one run of a memoizer."""

    __slots__ = ("frame", "holder", "line", "met", "number", "offset", "path")

    def __init__(self, number: int = 0, frame: FrameType | None = None) -> None:
        self.met: set[int] = set()
        self.number = number
        self.frame = frame
        # An import has its file, and the line that it has come to. Another memoizer may have the
        # last line that can add to its cache.
        self.path, self.line, self.offset = "", 0, -1
        # The object that keeps the result, unless a variable does.
        self.holder: Callable[[], object] | None = None


class Tracer:
    def __init__(self, root: str, folder: str) -> None:
        self.root, self.folder = root + "/", folder
        self.now = time.perf_counter_ns
        self.calls = monitor.Calls(self.on_start, self.on_return, self.on_profile)
        self.getcwd, self.readlink = posix.getcwd, posix.readlink
        self.memoizers = {
            (path, int(line)): (holder, int(last))
            for line, last, holder, path in self.table("memoizers", 4)
        }
        self.inherited = {(path, int(line)) for line, path in self.table("inherited", 2)}
        # Functions that give a cached template or module, with the way from that to its file.
        loaders = [
            *self.table("loaders", 3),
            ["import_module", "__file__", "/importlib/__init__.py"],
        ]
        self.loaders = {name: (file, attrgetter(to)) for name, to, file in loaders}
        # Functions of the standard library that show what no audit event does.
        self.hooks = {
            "update_wrapper": ("/functools.py", self.on_wrapper),
            "spawnv_passfds": ("/multiprocessing/util.py", self.on_spawn),
            "getsourcelines": ("/inspect.py", self.on_source),
        }
        self.real_paths = {"": ""}
        self.names: dict[str, str | None] = {}
        self.is_forking = False
        self.reset()

    def table(self, name: str, columns: int) -> list[list[str]]:
        with open(f"{self.folder}/{name}", "rb") as file:
            rows = file.read().split(b"\0")[:-1]
        return [os.fsdecode(row).split(" ", columns - 1) for row in rows]

    def reset(self) -> None:
        self.began = self.now()
        self.log = f"{self.folder}/{os.getpid()}-{self.began}.log"
        self.counter = count(1)
        self.numbers: dict[str, int] = {}
        # By file and first line: the number of each function that needs only to be noted.
        self.plain: dict[str, dict[int, int]] = {}
        # By an inherited method's number, and by a class: the numbers that a call on it adds.
        self.receivers: dict[int, dict[object, list[int]]] = {}
        self.stack = [Scope()]
        self.met = self.stack[0].met
        self.running: dict[FrameType, Scope] = {}
        self.kept: dict[int, set[int]] = {}
        self.held: list[Scope] = []
        self.shared: dict[str, int] = {}
        self.active_set_ups: set[str] = set()
        self.spans: list[tuple[Scope, int, bool]] = []
        self.runs_tests, self.next_tick, self.collecting = False, 0, 0
        self.must_advance = True
        version = "{}.{}.{}".format(*sys.version_info)
        self.write(f"process {os.getpid()} {os.getppid()} {self.began} {version}")

    def write(self, row: str) -> None:
        try:
            events.append(self.log, row.encode(errors="surrogateescape") + b"\0")
        except UnicodeError:
            return  # A test that uses what is missing from the log has no whole trace.

    def number(self, what: str) -> int:
        number = self.numbers.get(what)
        if number is None:
            number = self.numbers[what] = next(self.counter)
            self.write(f"item {number} {what}")
        return number

    def real(self, path: str, links: int = MOST_LINKS) -> str:
        """Resolves an absolute path. The root folder is the empty string."""
        real = self.real_paths.get(path)
        if real is None:
            folder, _, name = path.rpartition("/")
            real = self.real(folder, links)
            if name == "..":
                real = real.rpartition("/")[0]
            elif name not in ("", "."):
                try:
                    target = self.readlink(f"{real}/{name}") if links else name
                    whole = target if target.startswith("/") else f"{real}/{target}"
                    real = self.real(whole, links - 1) if links else whole
                except (OSError, ValueError):
                    real = f"{real}/{name}"
            self.real_paths[path] = real
        return real

    def name_of(self, path: str) -> str | None:
        """The path from the root, if it is the project's."""
        if "-packages/" in path or path.startswith(("<", STANDARD_LIBRARY)):
            return None
        real = self.real(path if path.startswith("/") else f"{self.getcwd()}/{path}") + "/"
        return real[len(self.root) : -1] if real.startswith(self.root) else None

    def file_of(self, code: CodeType) -> str | None:
        if code.co_filename not in self.names:
            try:
                self.names[code.co_filename] = self.name_of(code.co_filename)
            except OSError:
                return None
        return self.names[code.co_filename]

    def note(self, what: str) -> None:
        self.advance()
        self.met.add(self.number(what))

    def number_of(self, code: CodeType, path: str) -> int:
        kind = {"<module>": "module", "<lambda>": "lambda"}.get(code.co_name, "function")
        return self.number(f"{kind} {code.co_firstlineno} {path}")

    def on_start(self, code: CodeType, _: int = 0) -> object:
        """The hot path. Code objects are slow to hash, and `id` would call the audit hook."""
        try:
            number = self.plain[code.co_filename][code.co_firstlineno]
        except KeyError:
            return None if self.meet(sys._getframe(1), code) else monitor.MONITORING.DISABLE
        if self.must_advance:
            self.advance()
        self.met.add(number)
        if number in self.receivers:
            self.note_receiver(sys._getframe(1), code, number)
        return None

    def on_return(self, code: CodeType, _: int, value: object) -> None:
        if self.running or code.co_name in self.loaders:
            self.leave(sys._getframe(1), code, value)

    def on_profile(self, frame: FrameType, event: str, value: object) -> None:
        """What stands in for the two above before Python 3.12."""
        if event == "call":
            code = frame.f_code
            try:
                number = self.plain[code.co_filename][code.co_firstlineno]
            except KeyError:
                if self.names.get(code.co_filename, "") is not None or code.co_name in self.hooks:
                    self.meet(frame, code)
            else:
                self.enter(frame, code, number)
        elif event == "return":
            code = frame.f_code
            is_watched = frame in self.running or code.co_name in self.loaders
            if is_watched and not code.co_flags & SUSPENDS:
                self.leave(frame, code, value)

    def enter(self, frame: FrameType, code: CodeType, number: int) -> None:
        if self.must_advance:
            self.advance()
        self.met.add(number)
        if number in self.receivers:
            self.note_receiver(frame, code, number)

    def advance(self) -> None:
        """Catches up with the time and with the innermost scope's line, before an item is noted."""
        if not self.runs_tests and (now := self.now()) >= self.next_tick:
            self.write(f"tick {now}")
            self.next_tick = self.now() + TICK_NS
        scope = self.stack[-1]
        frame = scope.frame
        if scope.line and frame and frame.f_lasti != scope.offset:
            scope.offset, line = frame.f_lasti, frame.f_lineno or scope.line
            if scope.path:
                self.end_statement(scope)
                scope.line = line
            elif line > scope.line:
                scope.frame = None
                self.pop_finished()

    def end_statement(self, scope: Scope) -> None:
        """What an import runs counts for the top-level statement that ran it."""
        if scope.met:
            statement = self.number(f"statement {scope.line} {scope.path}")
            self.keep(statement, scope.met)
            self.keep(scope.number, {statement})
            scope.met.clear()

    def note_receiver(self, frame: FrameType, code: CodeType, method: int) -> None:
        """Notes the class that a method is called on. Only calls on it would find an override."""
        known = self.receivers[method]
        try:
            receiver = frame.f_locals[code.co_varnames[0]]
            kind = type(receiver)
            for each in (kind, receiver) if issubclass(kind, type) else (kind,):
                numbers = known.get(key := ref(each))
                if numbers is None:
                    names = filter(None, map(self.class_name, each.__mro__))
                    numbers = known[key] = [self.number(f"receiver {method} {it}") for it in names]
                self.met.update(numbers)
        except Exception:  # noqa: BLE001
            self.note(f"receiver {method} unknown")

    def class_name(self, kind: type) -> str | None:
        """`path::name`, if a file of the project's defines the class outside any function."""
        path = self.name_of(vars(sys.modules[kind.__module__]).get("__file__") or "<built-in>")
        is_named = path and "<locals>" not in kind.__qualname__
        return f"{path}::{kind.__qualname__}" if is_named else None

    def meet(self, frame: FrameType, code: CodeType) -> bool:
        """Notes code that is new or a memoizer, and says whether it should be heard of again."""
        path = self.file_of(code)
        if path is None:
            file, hook = self.hooks.get(code.co_name, ("", None))
            if hook and code.co_filename.endswith(file):
                try:
                    hook(frame)
                except Exception:  # noqa: BLE001, S110
                    pass  # The call itself fails on such arguments.
                return True
            if self.is_loader(code):
                self.calls.watch_return(code)
            return False
        number, line = self.number_of(code, path), code.co_firstlineno
        is_module = code.co_name == "<module>"
        is_import = is_module and frame.f_globals.get("__name__") not in ("__main__", "__mp_main__")
        holder, last = (None, 1) if is_module else self.memoizers.get((path, line), (None, 0))
        if (path, line) in self.inherited and code.co_argcount and code.co_name.isidentifier():
            self.receivers.setdefault(number, {})
        self.enter(frame, code, number)
        if holder is None and not is_import:
            # A module's own code has the first line too.
            if line > 1:
                self.plain.setdefault(code.co_filename, {})[line] = number
        elif frame not in self.running:
            memoizer = self.running[frame] = Scope(number, frame)
            memoizer.path, memoizer.line = path if is_import else "", last
            memoizer.holder = weakly(frame.f_locals.get(holder)) if holder else None
            self.calls.watch_return(code)
            self.push(memoizer)
        return True

    def on_wrapper(self, frame: FrameType) -> None:
        """Makes a memoizer of what `functools` caches, by whatever name or way it was asked to."""
        if type(frame.f_locals["wrapper"]).__name__ != "_lru_cache_wrapper":
            return
        function = frame.f_locals["wrapped"]
        inner = [function, getattr(function, "__wrapped__", None), getattr(function, "func", None)]
        for each in [*inner, vars(function).get("__init__") if type(function) is type else None]:
            code = getattr(each, "__code__", None)
            path = self.file_of(code) if type(code) is CODE else None
            if code and path:
                self.memoizers[path, code.co_firstlineno] = "", 0
                self.plain.get(code.co_filename, {}).pop(code.co_firstlineno, None)
                self.write(f"bypassed {self.number_of(code, path)}")

    def on_spawn(self, _: FrameType) -> None:
        self.note(f"spawn {self.now()}")

    def on_source(self, frame: FrameType) -> None:
        """`inspect.getsource` takes the text from `linecache`, which opens a file only once."""
        inspect = frame.f_globals
        path = self.name_of(inspect["getfile"](inspect["unwrap"](frame.f_locals["object"])))
        while frame.f_back and frame.f_globals is inspect:
            frame = frame.f_back
        if path and self.file_of(frame.f_code):
            self.note(f"file {path}")

    def on_signature(self, function: object) -> None:
        # Asking for `__code__` here would raise the same event again.
        for code in gc.get_referents(function):
            if type(code) is CODE and (path := self.file_of(code)):
                self.note(f"inspected function {code.co_firstlineno} {path}")

    def is_loader(self, code: CodeType) -> bool:
        loader = self.loaders.get(code.co_name)
        return loader is not None and code.co_filename.endswith(loader[0])

    def leave(self, frame: FrameType, code: CodeType, value: object) -> None:
        memoizer = self.running.pop(frame, None)
        if memoizer:
            memoizer.frame = None
            self.pop_finished()
        elif self.is_loader(code):
            try:
                path = self.name_of(self.loaders[code.co_name][1](value))
            except Exception:  # noqa: BLE001
                return
            if path and code.co_name != "import_module":
                self.note(f"file {path}")
            elif path and frame.f_back and self.file_of(frame.f_back.f_code):
                self.note(f"inspected module 1 {path}")

    def push(self, scope: Scope) -> None:
        self.stack.append(scope)
        self.switch()

    def switch(self) -> None:
        self.met = self.stack[-1].met
        self.must_advance = bool(self.stack[-1].line) or not self.runs_tests

    def pop_finished(self) -> None:
        """A memoizer that lies below another thread's gathers until that one ends."""
        while self.stack[-1].number and self.stack[-1].frame is None:
            self.pop()

    def pop(self) -> None:
        done = self.stack.pop()
        self.switch()
        if not done.number:
            return
        if done.frame:
            self.running.pop(done.frame, None)
            done.frame = None
        if done.path:
            self.end_statement(done)
        self.met |= done.met
        if done.holder is None:
            self.keep(done.number, done.met)
        elif done.number not in self.kept or not done.met <= self.kept[done.number]:
            self.held.append(done)

    def keep(self, memoizer: int, met: set[int]) -> None:
        is_new = memoizer not in self.kept
        more = met - self.kept.setdefault(memoizer, set())
        if more or is_new:
            self.kept[memoizer] |= more
            self.write(f"kept {memoizer} {listed(more)}")

    def settle(self) -> None:
        """Counts the results that an object keeps, if it has outlived its test."""
        if self.drop_collected():
            before = self.now()
            gc.collect(2 if self.collecting < COLLECTING_SHARE * (before - self.began) else 1)
            self.collecting += self.now() - before
            self.drop_collected()
        while self.held:
            done = self.held.pop()
            self.keep(done.number, done.met)

    def drop_collected(self) -> bool:
        self.held = [done for done in self.held if done.holder and done.holder() is not None]
        return bool(self.held)

    def on_audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        try:
            frame = sys._getframe(2)
            if event in SPAWNS:
                self.is_forking = event.startswith("os.fork")
                if event != "os.posix_spawn" or frame.f_globals.get("__name__") != "subprocess":
                    self.on_spawn(frame)
            elif event != "open" or arguments[2] & os.O_ACCMODE != os.O_WRONLY:
                kind = {"os.listdir": "folder", "os.scandir": "folder", "stat": "stat"}
                given = os.fsdecode("." if arguments[0] is None else arguments[0])
                is_own = "__pycache__" in given or given.startswith(self.folder)
                path = None if is_own else self.name_of(given)
                if path is not None:
                    self.note_read(frame, kind.get(event, "file"), path)
        except Exception:  # noqa: BLE001
            return  # Such as a descriptor for a path. No test must fail for being watched.

    def note_read(self, frame: FrameType | None, kind: str, path: str) -> None:
        """A third-party library may cache what it reads, which makes its caller a memoizer."""
        is_code = kind != "file" or path.endswith(".py")
        is_foreign = is_watched = False
        while frame and self.file_of(frame.f_code) is None:
            source = frame.f_code.co_filename
            if is_code and (source.startswith("<frozen importlib") or source.endswith(FINDERS)):
                return
            is_standard = source.startswith(("<", STANDARD_LIBRARY)) and "-packages/" not in source
            is_foreign |= not is_standard
            is_watched |= self.is_loader(frame.f_code) and not is_standard
            frame = frame.f_back
        if frame is None and is_code:
            return  # The runner looks for tests.
        self.note(f"{kind} {path}")
        number = self.number(f"{kind} {path}")
        if is_foreign and not is_watched and kind != "stat":
            self.write(f"bypassed {number}")
            if frame and frame.f_globals.get("__name__") != "__main__":
                self.keep(self.number_of(frame.f_code, self.file_of(frame.f_code) or ""), {number})

    def on_fork(self) -> None:
        if self.is_forking:
            self.reset()
        else:
            self.log = os.devnull  # This is `subprocess`, about to run another program.

    def begin(self, span: str) -> None:
        self.runs_tests = True
        self.flush()
        is_teardown = span in self.active_set_ups
        if is_teardown:
            self.active_set_ups.remove(span)
            self.settle()
        elif span.startswith("<"):
            self.active_set_ups.add(span)
            self.shared[span] = self.number(f"shared {self.now()}")
        self.spans.append((Scope(), self.now(), is_teardown))
        self.push(self.spans[-1][0])

    def end(self, span: str, uses: list[str]) -> None:
        if not self.spans:
            return  # It began before a fork.
        own, began, is_teardown = self.spans.pop()
        self.note_threads()
        while own in self.stack:
            self.pop()
        own.met.update(self.shared[key] for key in uses if key in self.shared)
        if spans.OTHER_CASES in uses or not self.calls.is_listening():
            own.met.add(self.number("untraced"))
            self.calls.listen()
        if is_teardown and self.spans:
            self.met |= own.met  # The runner blames its failure on the test that it followed.
        self.drop_collected()
        whose = f"shared {self.shared[span]}" if span in self.shared else f"test {span}"
        self.write(f"span {began} {self.now()} {listed(own.met)} {whose}")

    def note_threads(self) -> None:
        """A thread may have entered its function long before this test."""
        frames = sys._current_frames()
        for top in frames.values() if len(frames) > 1 else ():
            found: list[tuple[FrameType, str]] = []
            frame: FrameType | None = top
            while frame and frame.f_globals is not globals():
                path = self.file_of(frame.f_code)
                found += [(frame, path)] if path else []
                frame = frame.f_back
            for entered, path in [] if frame else found:
                self.enter(entered, entered.f_code, self.number_of(entered.f_code, path))

    def flush(self) -> None:
        if self.stack[0].met:
            self.write(f"runner {listed(self.stack[0].met)}")
            self.stack[0].met.clear()

    def finish(self) -> None:
        while len(self.stack) > 1:
            self.pop()
        self.settle()
        self.flush()


class WatchedStat:
    """Stands in for `os.stat` or its like, which raise no audit event.

    It is no function, because a function would become a method where a class holds it.
    """

    def __init__(self, call: Any, tracer: Tracer) -> None:
        self.__wrapped__, self.tracer = call, tracer
        self.__name__, self.__module__ = call.__name__, "os"
        for name, supporting in vars(os).items():
            if name.startswith("supports_") and type(supporting) is set and call in supporting:
                supporting.add(self)

    def __call__(self, path: Any, *arguments: Any, **options: Any) -> Any:
        if options.get("dir_fd") is None:
            self.tracer.on_audit("stat", (path,))
        return self.__wrapped__(path, *arguments, **options)

    def __reduce__(self) -> str:
        return str(self.__name__)


def weakly(holder: object) -> Callable[[], object] | None:
    try:
        return ref(holder)
    except TypeError:
        # A plain container was handed in to be filled. Anything else may live long.
        is_plain = holder is None or issubclass(type(holder), (dict, list, set))
        return (lambda: None) if is_plain else None


def listed(numbers: Iterable[int]) -> str:
    return ",".join(map(str, list(numbers)))


def start(root: str, folder: str) -> Tracer:
    tracer = Tracer(root, folder)

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event in EVENTS:
            tracer.on_audit(event, arguments)
        elif event == "object.__getattr__" and arguments[1] in SIGNATURE:
            tracer.on_signature(arguments[0])

    for name in "stat", "lstat", "access":
        setattr(os, name, WatchedStat(getattr(os, name), tracer))
    sys.addaudithook(audit)
    os.register_at_fork(after_in_child=tracer.on_fork)
    atexit.register(tracer.finish)
    tracer.calls.listen()
    return tracer
