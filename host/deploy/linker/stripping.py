"""Takes out of a module what a board never runs: docstrings, types, and the other runtime's branches."""

import ast
from typing import Any

from host.config.board_file import Runtime


def strip(tree: ast.Module, runtime: Runtime) -> ast.Module:
    """Change `tree` in place. A block may be left empty."""
    return _Stripper(runtime).visit(tree)


def _is_abstract(member: ast.stmt) -> bool:
    body = member.body if isinstance(member, ast.FunctionDef) else []
    return len(body) == 1 and ast.unparse(body[0]).startswith("raise NotImplemented")


class _Stripper(ast.NodeTransformer):
    def __init__(self, runtime: Runtime) -> None:
        self._conditions = {"False": False, "TYPE_CHECKING": False}
        for name in "micropython", "circuitpython":
            self._conditions[f"sys.implementation.name == {name!r}"] = name == runtime
            self._conditions[f"sys.implementation.name != {name!r}"] = name != runtime

    def visit_If(self, node: ast.If) -> Any:
        """A `yield` makes its function a generator even where it never runs, so its branch stays.

        Its test stays too, since MicroPython's compiler would drop the branch of a constant one.
        """
        test = node.test
        is_true = self._conditions.get(ast.unparse(test))
        self.generic_visit(node)
        if is_true is None:
            return node
        if any(isinstance(part, ast.Yield | ast.YieldFrom) for part in ast.walk(node)):
            node.test = test
            return node
        return node.body if is_true else node.orelse

    def visit_Compare(self, node: ast.Compare) -> Any:
        is_true = self._conditions.get(ast.unparse(node))
        return self.generic_visit(node) if is_true is None else ast.Constant(is_true)

    def visit_Try(self, node: ast.Try) -> Any:
        """Adafruit's drivers try to import `typing`, which fails on every board."""
        imports_types = ast.unparse(node.body[0]).startswith(("import typing", "from typing "))
        self.generic_visit(node)
        return [*node.handlers[0].body, *node.finalbody] if imports_types and node.handlers else node

    def visit_Expr(self, node: ast.Expr) -> Any:
        return None if isinstance(node.value, ast.Constant) else self.generic_visit(node)

    def visit_ClassDef(self, node: ast.ClassDef) -> Any:
        """A method that only says what subclasses must provide goes too, unless it could hide a base's."""
        self.generic_visit(node)
        if not node.bases:
            node.body = [member for member in node.body if not _is_abstract(member)]
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> Any:
        node.returns = None
        return self.generic_visit(node)

    def visit_arg(self, node: ast.arg) -> Any:
        node.annotation = None
        return node

    def visit_AnnAssign(self, node: ast.AnnAssign) -> Any:
        if not node.value:
            return None
        return ast.copy_location(ast.Assign([node.target], self.visit(node.value)), node)

    def visit_Call(self, node: ast.Call) -> Any:
        """Every constant is inlined, so `const` has nothing to add."""
        self.generic_visit(node)
        return node.args[0] if isinstance(node.func, ast.Name) and node.func.id == "const" else node
