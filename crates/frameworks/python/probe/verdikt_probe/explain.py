"""From an exception to an assertion or a load error of the protocol. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import os
import re
import sys
from functools import lru_cache
from pprint import pformat
from traceback import walk_tb

from .channel import LIMITS, Event

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any, Callable

ROOT = os.getcwd()
IMPORT_ADVICE = (
    "unlike `python -m pytest`, `pytest` does not import from the root: "
    'set `pythonpath` to "." in its settings, or give the suite a `command` in verdikt.toml'
)
LIBRARIES = re.compile(r"/(site|dist)-packages/|/lib/python\d")


class Comparison:
    """The operands of an `assert left == right` that has just failed, and where that is."""

    def __init__(self, left: object, right: object, explanation: str | None) -> None:
        self.operands = left, right
        #: A plugin's or the project's, which knows these values better than their `repr` does.
        self.explanation = explanation
        frame = sys._getframe(2)
        while frame.f_back and frame.f_globals.get("__name__", "").startswith(("pluggy", "_pytest")):
            frame = frame.f_back
        self.place = frame.f_code, frame.f_lineno


@lru_cache(maxsize=None)
def relative(path: os.PathLike[str] | str) -> str:
    whole = os.path.normpath(path)
    return whole[len(ROOT) + 1 :] if whole.startswith(ROOT + os.sep) else os.path.relpath(whole, ROOT)


def clip(text: str) -> str:
    """Keeps a huge text from being sent whole."""
    half = LIMITS["text"] // 2
    omitted = len(text) - LIMITS["text"]
    return text if omitted <= 0 else f"{text[:half]}\n[… {omitted} characters omitted …]\n{text[-half:]}"


def show(value: object, printer: Callable[[object], str] = pformat) -> str:
    try:
        return clip(printer(value))
    except Exception as error:
        return f"<{type(value).__name__} that raised {type(error).__name__} when printed>"


def skip_reason(report: Any) -> str:
    if hasattr(report, "wasxfail"):
        return ": ".join(filter(None, ["expected failure", report.wasxfail]))
    reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else report.longreprtext
    return clip(re.sub("^Skipped: ", "", reason))


def retell(report: Any) -> Event:
    """pytest's own account, for a failure that was not raised through the project's code."""
    marked = re.findall(r"^E +(.*)", report.longreprtext, re.MULTILINE)
    return {"type": "fail", "message": clip("\n".join(marked) or report.longreprtext)}


def explain_doctest(failure: Any) -> Event:
    test, example = failure.test, failure.example
    where = {"file": test.filename, "line": None if test.lineno is None else test.lineno + example.lineno + 1}
    if hasattr(failure, "exc_info"):
        return {**explain(failure.exc_info[1], None), **where}
    values = {"expected": clip(example.want.rstrip()), "actual": clip(failure.got.rstrip())}
    return {"type": "fail", "message": clip(example.source.strip()), **values, **where}


def explain(error: BaseException, comparison: Comparison | None) -> Event:
    if type(error).__name__ == "MultipleDoctestFailures":
        return explain_doctest(vars(error)["failures"][0])
    if type(error).__module__ == "doctest":
        return explain_doctest(error)
    causes = chain(error)
    message = causes[0]["message"]
    common = {"causes": causes, **place(error)}
    if not is_failed_assertion(error):
        return {"type": "error", "fault": True, "error": headline(causes[0]), **common}
    if len(causes) == 1:
        del common["causes"]
    stack = frames(error)
    compared = [frame.f_locals for frame, _ in stack if is_assert_equal(frame) and "first" in frame.f_locals]
    if compared:
        operands, remark = (compared[-1]["first"], compared[-1]["second"]), show(compared[-1]["msg"] or "", str)
    elif comparison and stack and comparison.place == (stack[0][0].f_code, stack[0][1]):
        operands, remark = comparison.operands, re.split(r"(?:^|\n)assert ", message)[0]
        if comparison.explanation:
            return {"type": "fail", "message": clip(f"{remark}\n{comparison.explanation}".strip()), **common}
    else:
        return {"type": "fail", "message": message or causes[0]["class"], **common}
    actual, expected = map(show, operands)
    values = {"message": remark or None, "expected": expected, "actual": actual}
    return {"type": "fail", **(values if actual != expected else {"message": message}), **common}


def load_error(ns: str | None, error: BaseException) -> Event:
    # pytest wraps what an import raised in an exception of its own.
    if type(error).__name__ in ("CollectError", "ConftestImportFailure"):
        error = error.__cause__ or error
    causes = chain(error)
    found = {"problem": "load", "ns": ns, "file": ns, "message": headline(causes[0]), "causes": causes}
    module = (error.name or "").partition(".")[0] if isinstance(error, ModuleNotFoundError) else ""
    if module and ROOT not in sys.path and any(os.path.exists(os.path.join(ROOT, module + end)) for end in ("", ".py")):
        found["message"] = f"{found['message']}; {IMPORT_ADVICE}"
    return {"event": "suite-error", **found, **place(error)}


def headline(cause: Event) -> str:
    return ": ".join(filter(None, [cause["class"], cause["message"]]))


def is_failed_assertion(error: BaseException) -> bool:
    outcomes = sys.modules.get("_pytest.outcomes")
    return isinstance(error, (AssertionError, getattr(outcomes, "Failed", AssertionError)))


def is_assert_equal(frame: FrameType) -> bool:
    return frame.f_code.co_name == "assertEqual" and frame.f_globals.get("__name__") == "unittest.case"


def is_project(file: str) -> bool:
    return file.startswith(os.path.join(ROOT, "")) and not LIBRARIES.search(file, len(ROOT))


def frames(error: BaseException) -> list[tuple[FrameType, int]]:
    """Innermost first."""
    return list(walk_tb(error.__traceback__))[::-1]


def place(error: BaseException) -> Event:
    """The innermost frame in the project that pytest would show."""
    if isinstance(error, SyntaxError) and is_project(error.filename or ""):
        return {"file": error.filename, "line": error.lineno}
    for frame, line in frames(error):
        if is_project(frame.f_code.co_filename) and not frame.f_locals.get("__tracebackhide__"):
            return {"file": frame.f_code.co_filename, "line": line}
    return place(members(error)[0]) if members(error) else {}


def members(error: BaseException) -> tuple[BaseException, ...]:
    return getattr(error, "exceptions", ()) if "ExceptionGroup" in type(error).__name__ else ()


def chain(error: BaseException) -> list[Event]:
    """The exception, then the members of a group and what caused each."""
    errors = [error]
    for one in errors:
        cause = one.__cause__ if one.__suppress_context__ else one.__context__
        for other in (*members(one), cause):
            is_new = isinstance(other, BaseException) and not any(other is known for known in errors)
            if is_new and other is not None and len(errors) < LIMITS["causes"]:
                errors.append(other)
    return [describe(one) for one in errors]


def describe(error: BaseException) -> Event:
    stack = [
        {"name": frame.f_code.co_name, "file": frame.f_code.co_filename, "line": line}
        for frame, line in frames(error)
        if not frame.f_globals.get("__name__", "").startswith(("pluggy", "_pytest"))
    ]
    notes = getattr(error, "__notes__", None)
    data = show(notes, lambda _: "\n".join(notes)) if notes else None
    return {"class": type(error).__name__, "message": show(error, str), "data": data, "stacktrace": stack}
