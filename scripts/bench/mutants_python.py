"""Edits of a Python file: those that break it, and those that change nothing."""

import ast
from collections.abc import Iterator

Function = ast.FunctionDef | ast.AsyncFunctionDef


def replaced(text: str, node: ast.expr | ast.stmt, new: str) -> str:
    """`{}` in the new text stands for the old."""
    lines = text.encode().splitlines(keepends=True)
    start = len(b"".join(lines[: node.lineno - 1])) + node.col_offset
    end = len(b"".join(lines[: (node.end_lineno or 0) - 1])) + (node.end_col_offset or 0)
    whole = text.encode()
    return whole[:start].decode() + new.replace("{}", whole[start:end].decode()) + whole[end:].decode()


def with_statement(text: str, function: Function, statement: str) -> Iterator[str]:
    """The text with a statement put first in the function, unless that is a stub or starts with another."""
    first = next(iter(function.body[bool(ast.get_docstring(function)) :]), None)
    if first and first.lineno > function.lineno and not hasattr(first, "decorator_list"):
        if not (isinstance(first, ast.Expr) and isinstance(first.value, ast.Constant)):
            yield replaced(text, first, f"{statement}\n{' ' * first.col_offset}{{}}")


def functions(tree: ast.AST) -> list[Function]:
    return [node for node in ast.walk(tree) if isinstance(node, Function)]


def mutants(text: str) -> Iterator[tuple[str, str]]:
    tree = ast.parse(text)
    is_script = '__name__ == "__main__"' in text
    for function in functions(tree):
        if function.name.startswith("test"):
            continue
        is_memoised = any("cache" in ast.unparse(one) for one in function.decorator_list)
        kind = "script" if is_script else "memoised function" if is_memoised else "body"
        yield from ((kind, new) for new in with_statement(text, function, "raise RuntimeError"))
        # A wrong value fails only the tests that look at it, which need not be those that computed it.
        for node in ast.walk(function):
            if isinstance(node, ast.Return) and node.value:
                is_number = isinstance(node.value, ast.Constant | ast.BinOp)
                yield kind.replace("body", "result"), replaced(text, node.value, "({}) * 7" if is_number else "None")
        for default in filter(None, [*function.args.defaults, *function.args.kw_defaults]):
            yield "default", replaced(text, default, "not {}")
        for decorator in function.decorator_list:
            if "overload" not in ast.unparse(decorator):
                yield "decorator", replaced(text, decorator, "(lambda function: function)")
    for body in [tree.body, *(node.body for node in tree.body if isinstance(node, ast.ClassDef))]:
        for statement in body:
            if isinstance(statement, ast.Assign | ast.AnnAssign) and isinstance(statement.value, ast.Constant):
                yield "constant", replaced(text, statement.value, "not {}")
