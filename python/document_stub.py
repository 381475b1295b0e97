"""document_stub.py OUTPUT STUB SOURCE...: copies a stub, adding its Cython sources' docstrings."""

import ast
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# A class, a function or a read-only field, and the docstring that follows it, if any.
DECLARATION = re.compile(
    r"^(?P<indent> {4})?(?:cdef class|def|cdef readonly \w+) (?P<name>\w+)"
    r'(?:\((?s:.*?)\))?:?\n(?: +(?P<docstring>"""(?s:.*?)"""))?',
    re.MULTILINE,
)


def docstrings(source: str) -> Iterator[tuple[str, str]]:
    """Yield each documented name, such as "split" or "Writer.put", and its docstring."""
    owner = ""
    for found in DECLARATION.finditer(source):
        if not found["indent"]:
            owner = found["name"]
        if found["docstring"]:
            name = f"{owner}.{found['name']}" if found["indent"] else owner
            yield name, ast.literal_eval(found["docstring"])


def document(nodes: list[ast.stmt], known: dict[str, str], prefix: str = "") -> None:
    for node in nodes:
        if isinstance(node, ast.ClassDef):
            document(node.body, known, f"{node.name}.")
        if isinstance(node, (ast.ClassDef, ast.FunctionDef)) and prefix + node.name in known:
            node.body.insert(0, ast.Expr(ast.Constant(known[prefix + node.name])))


if __name__ == "__main__":
    output, stub, *sources = map(Path, sys.argv[1:])
    tree = ast.parse(stub.read_text("utf-8"))
    document(tree.body, dict(docstrings("".join(path.read_text("utf-8") for path in sources))))
    output.write_text(ast.unparse(tree) + "\n", "utf-8")
