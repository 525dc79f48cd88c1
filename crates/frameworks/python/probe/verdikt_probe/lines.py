"""The lines by which `FILE:LINE` finds a test. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import ast
from contextlib import suppress
from functools import lru_cache

from .channel import Event

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def extent(home: str, classes: tuple[str, ...], name: str, file: str, line: int | None) -> Event:
    """From the first decorator to the last line, with the lines that open the classes around it.

    The test was found in `home`. Its code's `file` and `line` are a wrapper's, where a decorator has replaced it.
    """
    own = outline(home)
    named = own.by_name.get((*classes, name), [])
    if named:
        file, nodes = home, [node for node in named if first_line(node) == line] or named
    else:
        # It is inherited or imported.
        nodes = outline(file).by_line.get(line, [])
    found: Event = {"file": file, "end-line": line}
    for node in nodes[-1:]:
        found.update({"line": first_line(node), "end-line": getattr(node, "end_lineno", None)})
    if file == home:
        around = [node for depth in range(len(classes)) for node in own.by_name.get(classes[: depth + 1], [])]
        found["blocks"] = [at for node in around for at in range(first_line(node), node.lineno + 1)]
    return found


def first_line(node: Any) -> int:
    return int(min(part.lineno for part in (node, *node.decorator_list)))


class Outline:
    """The functions and classes of a file."""

    def __init__(self, file: str) -> None:
        #: By their own names, after those of the definitions around them.
        self.by_name: dict[tuple[str, ...], list[Any]] = {}
        self.by_line: dict[int | None, list[Any]] = {}
        with suppress(OSError, SyntaxError, ValueError), open(file, "rb") as source:
            self.add(ast.parse(source.read()), ())

    def add(self, parent: ast.AST, outer: tuple[str, ...]) -> None:
        for node in ast.iter_child_nodes(parent):
            if isinstance(node, (ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)):
                self.by_name.setdefault((*outer, node.name), []).append(node)
                self.by_line[first_line(node)] = [node]
                self.add(node, (*outer, node.name))
            elif not isinstance(node, ast.expr):
                self.add(node, outer)


outline = lru_cache(maxsize=None)(Outline)
