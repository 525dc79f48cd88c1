"""The two pipes to the runner. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import os

# Bound now, before a test can mock them.
from json import JSONEncoder, loads
from os import F_LOCK, F_ULOCK, lockf

# Importing `typing` would add a tenth to a short run of unittest.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict

    Event = Dict[str, Any]
else:
    Event = dict

#: The engine's `LIMITS`, once the settings have been read.
LIMITS: dict[str, int] = {}

encode = JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":")).encode


def hide_probe() -> None:
    """Neither the tests nor their children are to see how the probe was loaded."""
    first, _, inherited = os.environ.get("PYTHONPATH", "").partition(os.pathsep)
    if first == os.path.dirname(os.path.dirname(__file__)):
        os.environ["PYTHONPATH"] = inherited
        if not inherited:
            del os.environ["PYTHONPATH"]


class Channel:
    #: In a process that was started ahead of its run, this reads the replies.
    spare: Any = None

    def __init__(self, events: str, replies: str, settings: Event | None, is_shared: bool = False) -> None:
        self.folder = os.path.dirname(events)
        self.events = open(events, "ab")
        self.replies = open(replies, "rb")
        self.settings: Event = settings or (self.spare.settings() if self.spare else loads(self.replies.readline()))
        LIMITS.update(self.settings["limits"])
        self.address = {"events": events, "replies": replies, "settings": self.settings}
        #: Other processes write to the same pipe.
        self.is_shared = is_shared
        self.lock = os.open(os.path.join(self.folder, "lock"), os.O_WRONLY | os.O_CREAT, 0o600)
        self.unsent: list[Event] = []
        #: The last answer came to this process from the runner, and not from another worker.
        self.has_asked = True

    @staticmethod
    def from_environment() -> Channel | None:
        events, replies = (os.environ.pop(name, None) for name in ("VERDIKT_EVENTS", "VERDIKT_REPLIES"))
        return Channel(events, replies, None) if events and replies else None

    def late_setting(self, key: str) -> Any:
        """One that a spare may have to wait for."""
        if key not in self.settings:
            self.spare.wait("its settings")
        return self.settings[key]

    def send(self, *events: Event) -> None:
        """Writes whatever is unsent, and then these."""
        if self.is_shared:
            lockf(self.lock, F_LOCK, 0)
        self.write(*events)
        if self.is_shared:
            lockf(self.lock, F_ULOCK, 0)

    def ask(self, topic: str, *events: Event) -> list[bool]:
        """The reply to the last event. Workers must all collect alike, so only the first one asks."""
        if not self.is_shared:
            self.write(*events)
            return self.read_reply(events[-1])
        from hashlib import sha256

        path = os.path.join(self.folder, sha256(os.fsencode(topic)).hexdigest())
        lockf(self.lock, F_LOCK, 0)
        with open(path, "a+", encoding="utf-8") as answer:
            self.has_asked = not answer.tell()
            if self.has_asked:
                self.write(*events)
                answer.write(encode(self.read_reply(events[-1])))
            answer.seek(0)
            picks: list[bool] = loads(answer.read())
        lockf(self.lock, F_ULOCK, 0)
        return picks

    def write(self, *events: Event) -> None:
        lines = [encode(event) + "\n" for event in (*self.unsent, *events)]
        self.unsent.clear()
        self.write_text("".join(lines))

    def write_text(self, lines: str) -> None:
        self.events.write(lines.encode("utf-8", "replace"))
        self.events.flush()

    def read_reply(self, question: Event) -> list[bool]:
        line = self.spare.reply_to(question) if self.spare else self.replies.readline()
        return [pick == ord("1") for pick in line.strip()]
