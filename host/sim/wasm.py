"""Runs scripts on real ulab: the WebAssembly build of MicroPython, with a 32-bit board's object sizes."""

import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path

from host.errors import FirenoseError
from host.sim import runtimes


def run_wasm(script: str, files: Mapping[str, str | bytes] | None = None) -> str:
    """Run `script` with `files` in its working directory, and return what it printed.

    This build frees garbage only when it returns to JavaScript. A long loop at the script's top level (or in
    an `async def` that it awaits) should `await collect()` every few hundred steps.
    """
    with tempfile.TemporaryDirectory(prefix="firenose-") as scratch:
        folder = Path(scratch)
        write_files(folder, {**(files or {}), "__main__.py": script})
        done = subprocess.run(wasm_command(folder), capture_output=True, encoding="utf-8")
    if done.returncode:
        raise FirenoseError(f"the script failed on WebAssembly MicroPython:\n{done.stdout}{done.stderr}")
    return done.stdout


def wasm_command(folder: Path) -> list[str]:
    """The command that runs `folder`/__main__.py beside the folder's other files."""
    launcher = Path(__file__).with_name("wasm.mjs")
    return [str(part) for part in (runtimes.node(), launcher, runtimes.wasm_micropython(), folder)]


def write_files(folder: Path, files: Mapping[str, str | bytes]) -> None:
    """Write each file below `folder`, even if its name starts with a slash."""
    for name, content in files.items():
        path = folder / name.lstrip("/")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)


def read_files(folder: Path) -> dict[str, bytes]:
    """All files below `folder`, by their paths from there."""
    paths = (path for path in sorted(folder.rglob("*")) if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
