"""Edits of a source file in any language, by its tokens. Most of them still compile."""

import re
from collections.abc import Iterator

# Each kind, what it looks for, and what it puts there.
EDITS = [
    ("number", r"(?<=[ (\[])(\d+)(?=[ ,;)\]\n])", r"\g<1>7"),
    ("string", r'(?<=[ (\[])"([\w ]+)"', r'"\1?"'),
    ("truth", r"\btrue\b", "false"),
    ("comparison", r" == ", " >= "),
    ("condition", r"\((if|when) ", r"(\1-not "),
]
COMMENT = re.compile(r"\s*(--|//|;|#)")


def mutants(text: str) -> Iterator[tuple[str, str]]:
    for kind, pattern, new in EDITS:
        for found in re.finditer(pattern, text):
            if not COMMENT.match(text, text.rfind("\n", 0, found.start()) + 1):
                yield kind, text[: found.start()] + found.expand(new) + text[found.end() :]
