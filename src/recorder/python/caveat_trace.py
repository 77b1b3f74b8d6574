"""Notes which of the project's functions each test enters, and which files it opens.

Each process writes a log of its own, which `log.rs` reads. Whatever is met gets a number, and the
numbers gather in the innermost of a stack of sets: one for the runner, one for each test or shared
set-up, and one for each running keeper, which is a function or an import whose result may be kept.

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

TYPE_CHECKING = False  # Importing typing would slow every process down.
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from types import CodeType, FrameType
    from typing import Any

TOOL = 4
MONITORING: Any = getattr(sys, "monitoring", None)
STANDARD_LIBRARY = os.path.dirname(os.__file__) + "/"
SUSPENDS = 0x20 | 0x80 | 0x200  # The flags of generators and coroutines.
SPAWNS = {"subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.fork", "os.forkpty"}
EVENTS = frozenset({"open", "os.listdir", "os.scandir", "sqlite3.connect", *SPAWNS})
# A child says at most this often that it is at work. No test that waits for it is over sooner.
TICK_NS = 200_000
# The share of the time that may go into finding out which objects outlive a test.
COLLECTING_SHARE = 0.03
MOST_LINKS = 40


class Gathering:
    """The numbers that were met during one test, one set-up or one run of a keeper."""

    __slots__ = ("frame", "holder", "is_import", "met", "number")

    def __init__(self, number: int = 0, frame: FrameType | None = None) -> None:
        self.met: set[int] = set()
        self.number = number
        self.frame = frame
        self.is_import = False
        # The object that keeps the result, unless a variable does.
        self.holder: Callable[[], object] | None = None


class Tracer:
    def __init__(self, root: str, folder: str) -> None:
        self.root, self.folder = root + "/", folder
        self.now, self.write = time.perf_counter_ns, posix.write
        self.open, self.close = posix.open, posix.close
        self.getcwd, self.readlink = posix.getcwd, posix.readlink
        self.keepers: dict[tuple[str, int], str] = {}
        for line, holder, path in self.table("keepers"):
            self.keepers[path, int(line)] = holder
        self.loaders = {name: (file, attrgetter(to)) for name, to, file in self.table("loaders")}
        self.real_paths = {"": ""}
        self.names: dict[str, str | None] = {}
        self.is_forking = False
        self.reset()

    def table(self, name: str) -> list[list[str]]:
        with open(f"{self.folder}/{name}", "rb") as file:
            return [os.fsdecode(row).split(" ", 2) for row in file.read().split(b"\0")[:-1]]

    def reset(self) -> None:
        self.began = self.now()
        self.log = f"{self.folder}/{os.getpid()}-{self.began}.log"
        self.counter = count(1)
        self.numbers: dict[str, int] = {}
        # By file and first line: the number of each function that needs only to be noted.
        self.plain: dict[str, dict[int, int]] = {}
        self.stack = [Gathering()]
        self.met = self.stack[0].met
        self.running: dict[FrameType, Gathering] = {}
        self.kept: dict[int, set[int]] = {}
        self.held: list[Gathering] = []
        self.shared: dict[str, int] = {}
        self.standing: set[str] = set()
        self.spans: list[tuple[Gathering, int, bool]] = []
        self.runs_tests, self.next_tick, self.collecting = False, 0, 0
        version = "{}.{}.{}".format(*sys.version_info)
        self.say(f"process {os.getpid()} {os.getppid()} {self.began} {version}")

    def say(self, row: str) -> None:
        # A descriptor that stayed open could be closed by a test, and its number used again.
        try:
            file = self.open(self.log, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
            try:
                self.write(file, row.encode(errors="surrogateescape") + b"\0")
            finally:
                self.close(file)
        except (OSError, UnicodeError):
            return  # A test that uses what is missing from the log has no whole trace.

    def number(self, what: str) -> int:
        number = self.numbers.get(what)
        if number is None:
            number = self.numbers[what] = next(self.counter)
            self.say(f"item {number} {what}")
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

    def number_of(self, code: CodeType, path: str) -> int:
        kind = {"<module>": "module", "<lambda>": "lambda"}.get(code.co_name, "function")
        return self.number(f"{kind} {code.co_firstlineno} {path}")

    def on_start(self, code: CodeType, _: int = 0) -> object:
        """The hot path. Code objects are slow to hash, and `id` would call the audit hook."""
        try:
            self.met.add(self.plain[code.co_filename][code.co_firstlineno])
        except KeyError:
            return None if self.meet(sys._getframe(1), code) else MONITORING.DISABLE
        if not self.runs_tests:
            self.tick()
        return None

    def on_return(self, code: CodeType, _: int, value: object) -> None:
        if self.running or code.co_name in self.loaders:
            self.leave(sys._getframe(1), code, value)

    def on_profile(self, frame: FrameType, event: str, value: object) -> None:
        """What stands in for the two above before Python 3.12."""
        if event == "call":
            code = frame.f_code
            try:
                self.met.add(self.plain[code.co_filename][code.co_firstlineno])
            except KeyError:
                if self.names.get(code.co_filename, "") is not None or is_wrapping(code):
                    self.meet(frame, code)
            else:
                if not self.runs_tests:
                    self.tick()
        elif event == "return":
            code = frame.f_code
            is_watched = frame in self.running or code.co_name in self.loaders
            if is_watched and not code.co_flags & SUSPENDS:
                self.leave(frame, code, value)

    def tick(self) -> None:
        now = self.now()
        if now >= self.next_tick:
            self.say(f"tick {now}")
            self.next_tick = self.now() + TICK_NS

    def meet(self, frame: FrameType, code: CodeType) -> bool:
        """Notes code that is new or a keeper, and says whether it should be heard of again."""
        path = self.file_of(code)
        if path is None:
            if is_wrapping(code):
                self.note_cache(frame.f_locals["wrapper"], frame.f_locals["wrapped"])
                return True
            if self.is_loader(code):
                self.watch_return(code)
            return False
        number, line = self.number_of(code, path), code.co_firstlineno
        self.met.add(number)
        if not self.runs_tests:
            self.tick()
        is_module = code.co_name == "<module>"
        is_import = is_module and frame.f_globals.get("__name__") not in ("__main__", "__mp_main__")
        holder = None if is_module else self.keepers.get((path, line))
        if holder is None and not is_import:
            # A module's own code has the first line too.
            if line > 1:
                self.plain.setdefault(code.co_filename, {})[line] = number
        elif frame not in self.running:
            keeper = self.running[frame] = Gathering(number, frame)
            keeper.is_import = is_import
            keeper.holder = weakly(frame.f_locals.get(holder)) if holder else None
            self.watch_return(code)
            self.push(keeper)
        return True

    def note_cache(self, wrapper: object, function: Any) -> None:
        """Makes a keeper of what `functools` caches, by whatever name or way it was asked to."""
        if type(wrapper).__name__ != "_lru_cache_wrapper":
            return
        inner = [function, getattr(function, "__wrapped__", None), getattr(function, "func", None)]
        for each in [*inner, vars(function).get("__init__") if type(function) is type else None]:
            code = getattr(each, "__code__", None)
            path = self.file_of(code) if type(code) is type(weakly.__code__) else None
            if code and path:
                self.keepers[path, code.co_firstlineno] = ""
                self.plain.get(code.co_filename, {}).pop(code.co_firstlineno, None)
                self.say(f"bypassed {self.number_of(code, path)}")

    def is_loader(self, code: CodeType) -> bool:
        loader = self.loaders.get(code.co_name)
        return loader is not None and code.co_filename.endswith(loader[0])

    def watch_return(self, code: CodeType) -> None:
        if MONITORING:
            MONITORING.set_local_events(TOOL, code, MONITORING.events.PY_RETURN)

    def leave(self, frame: FrameType, code: CodeType, value: object) -> None:
        keeper = self.running.pop(frame, None)
        if keeper:
            # Another thread's keeper may lie above it, and then it gathers until that one ends.
            keeper.frame = None
            while self.stack[-1].number and self.stack[-1].frame is None:
                self.pop()
        elif self.is_loader(code):
            try:
                path = self.name_of(self.loaders[code.co_name][1](value))
            except (AttributeError, TypeError, OSError):
                return
            if path:
                self.met.add(self.number(f"file {path}"))

    def push(self, gathering: Gathering) -> None:
        self.stack.append(gathering)
        self.met = gathering.met

    def pop(self) -> None:
        done = self.stack.pop()
        self.met = self.stack[-1].met
        if not done.number:
            return
        if done.frame:
            self.running.pop(done.frame, None)
            done.frame = None
        if not done.is_import:
            self.met |= done.met
        if done.holder is None:
            self.keep(done.number, done.met)
        elif done.number not in self.kept or not done.met <= self.kept[done.number]:
            self.held.append(done)

    def keep(self, keeper: int, met: set[int]) -> None:
        is_new = keeper not in self.kept
        more = met - self.kept.setdefault(keeper, set())
        if more or is_new:
            self.kept[keeper] |= more
            self.say(f"kept {keeper} {listed(more)}")

    def settle(self) -> None:
        """Counts the results that an object keeps, if it has outlived its test."""
        if self.forget_the_dead():
            before = self.now()
            gc.collect(2 if self.collecting < COLLECTING_SHARE * (before - self.began) else 1)
            self.collecting += self.now() - before
            self.forget_the_dead()
        while self.held:
            done = self.held.pop()
            self.keep(done.number, done.met)

    def forget_the_dead(self) -> bool:
        self.held = [done for done in self.held if done.holder and done.holder() is not None]
        return bool(self.held)

    def on_audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        try:
            frame = sys._getframe(2)
            if event in SPAWNS:
                self.is_forking = event.startswith("os.fork")
                if event != "os.posix_spawn" or frame.f_globals.get("__name__") != "subprocess":
                    self.met.add(self.number(f"spawn {self.now()}"))
            elif event != "open" or arguments[2] & os.O_ACCMODE != os.O_WRONLY:
                given = os.fsdecode("." if arguments[0] is None else arguments[0])
                is_litter = "__pycache__" in given or given.startswith(self.folder)
                path = None if is_litter else self.name_of(given)
                if path is not None:
                    self.note_read(frame, "folder" if event.startswith("os.") else "file", path)
        except Exception:  # noqa: BLE001
            return  # Such as a descriptor for a path. No test must fail for being watched.

    def note_read(self, frame: FrameType | None, kind: str, path: str) -> None:
        """Another distribution may keep what it reads, for whoever asks as this caller did."""
        is_code = kind == "folder" or path.endswith(".py")
        is_foreign = is_heard_again = False
        while frame and self.file_of(frame.f_code) is None:
            source = frame.f_code.co_filename
            if is_code and (source.startswith("<frozen importlib") or "/linecache." in source):
                return  # An import or a traceback.
            is_standard = source.startswith(("<", STANDARD_LIBRARY)) and "-packages/" not in source
            is_foreign |= not is_standard
            is_heard_again |= self.is_loader(frame.f_code)
            frame = frame.f_back
        if frame is None and is_code:
            return  # The runner looks for tests.
        number = self.number(f"{kind} {path}")
        self.met.add(number)
        if is_foreign and not is_heard_again:
            self.say(f"bypassed {number}")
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
        is_teardown = span in self.standing
        if is_teardown:
            self.standing.remove(span)
            self.settle()
        elif span.startswith("<"):
            self.standing.add(span)
            self.shared[span] = self.number(f"shared {self.now()}")
        self.spans.append((Gathering(), self.now(), is_teardown))
        self.push(self.spans[-1][0])

    def end(self, span: str, uses: list[str]) -> None:
        if not self.spans:
            return  # It began before a fork.
        own, began, is_teardown = self.spans.pop()
        self.note_threads()
        while own in self.stack:
            self.pop()
        own.met.update(self.shared[key] for key in uses if key in self.shared)
        if not self.is_listening():
            own.met.add(self.number("deaf"))
            self.listen()
        if is_teardown and self.spans:
            self.met |= own.met  # The runner blames its failure on the test that it followed.
        self.forget_the_dead()
        whose = f"shared {self.shared[span]}" if span in self.shared else f"test {span}"
        self.say(f"span {began} {self.now()} {listed(own.met)} {whose}")

    def note_threads(self) -> None:
        """A thread may have entered its function long before this test."""
        frames = sys._current_frames()
        for top in frames.values() if len(frames) > 1 else ():
            found: list[int] = []
            frame: FrameType | None = top
            while frame and frame.f_globals is not globals():
                path = self.file_of(frame.f_code)
                found += [self.number_of(frame.f_code, path)] if path else []
                frame = frame.f_back
            self.met.update([] if frame else found)

    def flush(self) -> None:
        if self.stack[0].met:
            self.say(f"runner {listed(self.stack[0].met)}")
            self.stack[0].met.clear()

    def finish(self) -> None:
        while len(self.stack) > 1:
            self.pop()
        self.settle()
        self.flush()

    def is_listening(self) -> bool:
        if MONITORING:
            return bool(MONITORING.get_events(TOOL))
        return sys.getprofile() == self.on_profile

    def listen(self) -> None:
        if not MONITORING:
            import threading

            threading.setprofile(self.on_profile)
            sys.setprofile(self.on_profile)
            return
        events = MONITORING.events
        if MONITORING.get_tool(TOOL) is None:
            MONITORING.use_tool_id(TOOL, "caveat")
        for event in events.PY_START, events.PY_RESUME:
            MONITORING.register_callback(TOOL, event, self.on_start)
        for event in events.PY_RETURN, events.PY_UNWIND:
            MONITORING.register_callback(TOOL, event, self.on_return)
        MONITORING.set_events(TOOL, events.PY_START | events.PY_RESUME | events.PY_UNWIND)


def is_wrapping(code: CodeType) -> bool:
    return code.co_name == "update_wrapper" and code.co_filename.endswith("/functools.py")


def weakly(holder: object) -> Callable[[], object] | None:
    try:
        return ref(holder)
    except TypeError:
        # A plain container was handed in to be filled. Anything else may live long.
        return (lambda: None) if type(holder) in (dict, list, set, type(None)) else None


def listed(numbers: Iterable[int]) -> str:
    return ",".join(map(str, list(numbers)))


_tracers: list[Tracer] = []


def start(root: str, folder: str) -> None:
    tracer = Tracer(root, folder)
    _tracers.append(tracer)

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event in EVENTS:
            tracer.on_audit(event, arguments)

    sys.addaudithook(audit)
    os.register_at_fork(after_in_child=tracer.on_fork)
    atexit.register(tracer.finish)
    tracer.listen()


def begin(span: str) -> None:
    _tracers[0].begin(span)


def end(span: str, uses: list[str]) -> None:
    _tracers[0].end(span, uses)
