"""Keeps a file that can hold keys out of git, whatever its name and whichever repository it lies in."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

_KEY = re.compile(rb"^[^#\n]*(password|key)\W*=", re.MULTILINE)


def keep_out_of_git(path: Path, gets_key: bool = False) -> None:
    """Have git ignore `path`. With `gets_key`, it is about to be written, and need not exist yet."""
    file = path.resolve()
    has_key = gets_key or (file.is_file() and bool(_KEY.search(file.read_bytes())))
    if is_tracked(file):
        if has_key:
            _warn(f"git tracks {path}, which holds a key: {untracking_advice(file)}")
        return
    try:
        if _ignore(file, has_key):
            print(f"Told git to ignore {path}, since a settings file can hold keys.", file=sys.stderr)
    except OSError as error:
        if has_key:
            _warn(f"cannot tell git to ignore {path} ({error.strerror}), which holds a key: never commit it")


def is_tracked(path: Path) -> bool:
    """No rule hides a file that has been added already."""
    file = path.resolve()
    return bool(_git(file, "--literal-pathspecs", "ls-files", "--", file.name))


def untracking_advice(path: Path) -> str:
    """The end of a message about a file of keys that git already tracks."""
    return f"run `git rm --cached {shlex.quote(str(path))}`, and change any key that has been pushed"


def _ignore(file: Path, has_key: bool) -> bool:
    """Whether a rule had to be added."""
    beside = file.with_name(".gitignore"), file.name
    top = _git(file, "rev-parse", "--show-toplevel")
    if not top:  # the folder may become a repository later
        return has_key and _add_rule(*beside)
    if _is_ignored(file):
        return False
    # The clone's own list changes no tracked file, but a "!" line in any .gitignore overrules it.
    exclude = file.parent / str(_git(file, "rev-parse", "--git-path", "info/exclude"))
    _add_rule(exclude, f"{_git(file, 'rev-parse', '--show-prefix')}{file.name}")
    return _is_ignored(file) or _add_rule(*beside)


def _is_ignored(file: Path) -> bool:
    return _git(file, "check-ignore", "--quiet", "--", f"./{file.name}") is not None


def _add_rule(rules: Path, name: str) -> bool:
    rule = b"/" + re.sub(rb"[\r\n]", b"?", re.sub(rb"[\\*?\[ ]", rb"\\\g<0>", os.fsencode(name)))
    before = rules.read_bytes() if rules.exists() else b""
    if rule in before.splitlines():
        return False
    rules.parent.mkdir(parents=True, exist_ok=True)
    with rules.open("ab") as file:
        file.write((b"\n" if before and not before.endswith(b"\n") else b"") + rule + b"\n")
    return True


def _git(file: Path, *arguments: str) -> str | None:
    """What git prints in the file's folder. None if it fails, or is not installed."""
    try:
        done = subprocess.run(["git", *arguments], cwd=file.parent, capture_output=True)
    except OSError:
        return None
    return None if done.returncode else os.fsdecode(done.stdout).rstrip("\r\n")


def _warn(text: str) -> None:
    print(f"Warning: {text}.", file=sys.stderr)
