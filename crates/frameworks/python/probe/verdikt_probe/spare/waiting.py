"""Lets pytest start in its true order, until a step that must wait for the run. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import os
import sys
import time
from functools import partial
from json import dumps, loads
from select import select
from stat import S_ISDIR, S_ISREG
from types import FrameType
from typing import Any, Callable

from ..channel import Channel, Event
from . import effects
from .notes import Notes, is_existence_check, observe_stat, restore_stat, status_of
from .stack import PROBE, callers, is_project, module_of


class Spare:
    def __init__(self, plan: str) -> None:
        #: The `Plan` of spare.rs.
        self.plan: Event = loads(plan)
        self.replies = open(os.environ["VERDIKT_REPLIES"], "rb")
        self.folder = os.path.dirname(self.replies.name)
        self.notes = Notes(self.folder)
        #: The settings of the run, once it has come.
        self.greeting: Event | None = None
        self.claimed_at: float | None = None
        #: The replies that were given ahead of the runner, which has yet to confirm them.
        self.assumed: list[bytes] = []
        #: The probe's own work is not to be watched.
        self.is_busy = False
        self.is_loading_pytest = False
        self.opaque_module = ""
        #: Of the project's source files that it has used.
        self.sizes: dict[str, int] = {}
        self.terminal: Any = None

    def start(self) -> None:
        if not hasattr(sys, "addaudithook"):
            self.start_cold()
        Channel.spare = self
        self.notes.past()
        observe_stat(partial(self.watch, self.on_stat))
        # An audit hook cannot be removed, so the tests pay for it too. A method would cost them four times as much.
        sys.addaudithook(lambda event, args: None if self.is_busy else self.audit(event, args))

    def start_cold(self) -> None:
        """Python 3.7 shows no effects, so nothing is done until the run has come."""
        self.notes.write({"note": "waits", "before": "its start, under Python 3.7"})
        # Nobody reads the pipe yet, and these two hints could fill it.
        greeting = {**loads(self.replies.readline()), "ranks": {}, "unchanged": {}}
        with open(self.replies.name, "w") as again:
            print(dumps(greeting), file=again)
        os.execvp(self.plan["words"][0], self.plan["words"] + greeting["args"])

    def settings(self) -> Event:
        if not self.greeting and self.plan["settings"]:
            self.watch(sys.setprofile, self.profile)
            assumed: Event = self.plan["settings"]
            return assumed
        self.wait("its settings")
        return self.greeting or {}

    def reply_to(self, question: Event) -> bytes:
        paths = self.plan["paths"]
        if not self.greeting and question["event"] == "namespaces" and paths is not None:
            wanted = (any(f"{ns}/".startswith(path) for path in paths) for ns in question["names"])
            self.assumed.append(b"".join(b"1" if one else b"0" for one in wanted) + b"\n")
            return self.assumed[-1]
        self.wait("the choice of tests")
        while self.assumed:
            if self.assumed.pop(0) != self.replies.readline():
                raise RuntimeError("the spare has collected other files than the run wants: use --cold")
        return self.replies.readline()

    def wait(self, before: str, file: str | None = None) -> None:
        """Takes all hooks away, and returns when the run has come."""
        if self.greeting:
            return
        self.is_busy = True
        if sys.getprofile() == self.profile:
            sys.setprofile(None)
        restore_stat()
        places = ((frame.f_code.co_filename, frame.f_lineno) for frame in callers())
        path, line = (file, None) if file else next((one for one in places if is_project(one[0])), (None, None))
        self.notes.write({"note": "waits", "before": before, "path": path, "line": line})
        os.close(self.notes.file)
        greeting = self.replies.readline()
        if not greeting:
            os._exit(1)
        self.greeting, self.claimed_at = loads(greeting), time.perf_counter()
        if self.plan["settings"]:
            self.plan["settings"].update({**loads(greeting), **self.plan["settings"]})
        else:
            for words in (sys.argv, getattr(sys, "orig_argv", [])):
                words.extend(loads(greeting)["args"])
        self.restart_timer()

    def restart_timer(self) -> None:
        """pytest's summary is not to count the wait. Its timer has another name since 8.4."""
        timer = vars(self.terminal) if self.terminal else {}
        if "_session_start" in timer:
            timer["_session_start"] = type(timer["_session_start"])()
        elif "_sessionstarttime" in timer:
            timer["_sessionstarttime"] = time.time()

    def watch(self, handle: Callable[..., None], *args: Any) -> None:
        """Whatever goes wrong in here is a reason to wait, and never the watched code's error."""
        if self.is_busy:
            return
        self.is_busy = True
        try:
            handle(*args)
        except Exception as error:
            self.wait(f"a step that it could not follow ({type(error).__name__})")
        self.is_busy = bool(self.greeting)

    def audit(self, event: str, args: tuple[Any, ...]) -> None:
        if not event.startswith(effects.HARMLESS):
            self.watch(self.on_event, event, args)
        if event == "import" and not self.plan["settings"] and args[0].partition(".")[0] in ("pytest", "_pytest"):
            self.load_pytest()

    def load_pytest(self) -> None:
        """A spare for any arguments: pytest reads them before it has imported all of itself."""
        if not self.is_loading_pytest:
            self.is_loading_pytest = True
            try:
                __import__("pytest")
            finally:
                self.wait("reading its arguments")

    def on_event(self, event: str, args: tuple[Any, ...]) -> None:
        if event == "import":
            self.on_import(args[0], args[1])
        elif event == "open":
            self.on_open(args[0], args[2])
        elif event in ("os.listdir", "os.scandir"):
            self.notes.listing(absolute(args[0] or "."))
        elif not effects.is_harmless(event, args):
            self.wait(f"a step with an effect ({event})")

    def on_import(self, module: str, extension_file: str | None) -> None:
        if select([self.replies], [], [], 0)[0]:
            # The run has come early, and should not be slowed by the hooks.
            return self.wait(f"importing {module}")
        if extension_file:
            self.notes.stamp(extension_file)
            if effects.is_opaque(module, extension_file):
                self.opaque_module = module

    def on_open(self, file: Any, flags: int) -> None:
        if isinstance(file, int):
            return
        path = absolute(file)
        if path == os.devnull or path.startswith((self.folder, PROBE)):
            return
        if flags & effects.WRITING:
            return None if effects.is_for_capture() else self.wait(f"writing {path}")
        status = status_of(path)
        if path.startswith(("/proc/", "/sys/")) or (
            status and not (S_ISREG(status.st_mode) or S_ISDIR(status.st_mode))
        ):
            return self.wait(f"reading {path}")
        self.consume(path, self.notes.read)

    def on_stat(self, function: str, file: Any, options: dict[str, Any]) -> None:
        if isinstance(file, int):
            return
        if options.get("dir_fd") is not None:
            self.wait("a path that it cannot name")
        elif function == "readlink":
            self.notes.link(absolute(file))
        elif is_existence_check():
            self.notes.found(absolute(file))
        else:
            self.consume(absolute(file), self.notes.stamp)

    def consume(self, path: str, note: Callable[[str], None]) -> None:
        status = status_of(path) if path.endswith(".py") and is_project(path) else None
        if status:
            self.sizes[path] = status.st_size
            if not self.plan["edited"] and sum(self.sizes.values()) > self.plan["allowance"]:
                return self.wait("the project's code", path)
            if os.path.realpath(path) == self.plan["edited"]:
                return self.wait("the file that was edited last", path)
        note(path)

    def profile(self, frame: FrameType, event: str, function: Any) -> None:
        if event == "c_call" and function.__name__ in WATCHED_CALLS:
            self.watch(self.on_call, function.__name__)
        elif self.opaque_module and not self.is_busy:
            running = frame.f_back if event == "return" and frame.f_back else frame
            if is_project(running.f_code.co_filename):
                self.wait(f"project code that could call the native code of {self.opaque_module}")

    def on_call(self, name: str) -> None:
        if name in effects.UNAUDITED:
            self.wait(f"a step with an effect ({name})")
        elif effects.clock_matters():
            self.wait("reading the clock")
        else:
            reporters = (frame.f_locals.get("self") for frame in callers() if module_of(frame) == "_pytest.terminal")
            self.terminal = self.terminal or next(reporters, None)


WATCHED_CALLS = effects.CLOCKS | effects.UNAUDITED


def absolute(path: Any) -> str:
    """`abspath` would drop a `..` that follows a link."""
    return os.path.join(os.getcwd(), os.fsdecode(path))
