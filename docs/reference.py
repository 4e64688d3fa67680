"""Writes the parts of the manual that come from the code. `make docs` runs it, and a test checks the result.

A page marks such a part with `<!-- NAME -->` and `<!-- end -->`, where NAME is a key of `PARTS`.
"""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from enum import EnumType
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import typer
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from host.cli import app
from host.config.links import LoRaWan, Mqtt
from host.config.settings import Settings, Wiring
from host.deploy.boards import board_names, load_board

DOCS = Path(__file__).parent
SECTIONS: dict[str, type[BaseModel]] = {
    "Outside any section": Settings,
    "`[wiring]`": Wiring,
    "`[links.mqtt]`": Mqtt,
    "`[links.lorawan]`": LoRaWan,
}
_PIN_COLUMNS = {
    "SDA, SCL": ("i2c.sda", "i2c.scl"),
    "Particles TX, RX": ("particles.tx", "particles.rx"),
    "Modem TX, RX": ("modem.tx", "modem.rx"),
    "Alarm": ("alarm",),
    "Button": ("button",),
    "LED": ("led",),
    "Sounder": ("sounder",),
    "Battery": ("battery",),
    "Interconnect": ("interconnect",),
}


def all_commands(group: Any = None, prefix: str = "") -> dict[str, Any]:
    """Each command under the words that follow `firenose`, as in "data fetch"."""
    group = group or typer.main.get_command(app)
    found: dict[str, Any] = {}
    for name, command in group.commands.items():
        is_group = hasattr(command, "commands")
        found |= all_commands(command, f"{prefix}{name} ") if is_group else {prefix + name: command}
    return found


def commands() -> Iterator[str]:
    """Markdown for each command. An option that several share is explained once."""
    listed = all_commands()
    shared = _shared_options(listed.values())
    for name, command in listed.items():
        common = [f"`{param.opts[0]}`" for param in command.params if _explained(param) in shared]
        also = f" It takes the [shared](#shared-options) {', '.join(common)}." if common else ""
        yield f"## {name}\n\n{' '.join(command.help.split())}{also}\n"
        yield "".join(f"{line}\n" for line in map(_explained, command.params) if line not in shared)
    yield "## Shared options\n"
    yield from sorted(shared)


def _shared_options(listed: Iterable[Any]) -> set[str]:
    """Each option's commonest explanation, if several commands have it. These are given once, at the end."""
    options = [param for command in listed for param in command.params if param.param_type_name == "option"]
    uses = Counter((option.opts[0], _explained(option)) for option in options)
    commonest: dict[str, str] = {}
    for (name, line), count in uses.most_common():
        if count > 1:
            commonest.setdefault(name, line)
    return set(commonest.values())


def _explained(param: Any) -> str:
    if not param.help:
        raise ValueError(f"{param.opts[0]} needs a help text, which the manual shows")
    if param.param_type_name == "argument":
        name = (param.metavar or param.name.upper()).replace("[", "").replace("]", "")
    else:
        name = " ".join(filter(None, [param.opts[0], param.metavar]))
    text, _, default = param.help.removesuffix("]").partition("  [default: ")
    if not default:
        text = param.help
    if param.default and not default:
        default = f"`{param.default}`"
    kind = param.type_descriptor.annotation
    if isinstance(kind, EnumType):
        text += f" One of {', '.join(kind)}."
    notes = [default and f"Default: {default}.", param.envvar and f"Or set `{param.envvar}`."]
    return " ".join(filter(None, [f"- `{name}`:", _with_urls_as_code(text), *notes]))


def _with_urls_as_code(text: str) -> str:
    return re.sub(r"mqtt\[s\]://\S+\]", r"`\g<0>`", text)


def settings() -> Iterator[str]:
    """Markdown for each setting. One with no description is an error."""
    for title, section in SECTIONS.items():
        yield f"\n### {title}\n"
        for key, field in section.model_fields.items():
            if isinstance(field.default, BaseModel):  # a section of its own
                continue
            if not field.description:
                raise ValueError(f"the setting {key} needs a description, which the manual shows")
            yield f"- `{field.title or key}`{_values(field)}: {field.description}"


def _values(field: FieldInfo) -> str:
    """As in " (600; 10 to 600)": the default, and then what else is allowed."""
    has_default = not field.is_required() and field.default_factory is None and field.default is not None
    notes = [json.dumps(field.default)] if has_default else ["required"] * field.is_required()
    if get_origin(field.annotation) is Literal:
        others = [json.dumps(value) for value in get_args(field.annotation) if value != field.default]
        notes.append(("or " if has_default else "") + ", ".join(others))
    elif field.annotation is not bool:
        limits = [getattr(rule, end) for rule in field.metadata for end in ("ge", "le") if hasattr(rule, end)]
        notes += [" to ".join(map(str, limits))] * bool(limits)
    return f" ({'; '.join(notes)})" if notes else ""


def pins() -> Iterator[str]:
    """Boards with the same pins share a row."""
    rows: dict[str, list[str]] = {}
    for name in board_names():
        used = load_board(name).pins.by_role()
        cells = [
            ", ".join(str(used[role]) for role in roles if role in used) for roles in _PIN_COLUMNS.values()
        ]
        rows.setdefault(" | ".join(cells), []).append(f"`{name}`")
    yield f"| Board | {' | '.join(_PIN_COLUMNS)} |"
    yield "|---" * (1 + len(_PIN_COLUMNS)) + "|"
    for row, names in rows.items():
        yield f"| {', '.join(names)} | {row} |"


PARTS: dict[str, Callable[[], Iterator[str]]] = {"commands": commands, "settings": settings, "pins": pins}


def brought_up_to_date(page: str) -> str:
    """The page, with each marked part written afresh."""

    def written(mark: re.Match[str]) -> str:
        text = re.sub(r"\n{3,}", "\n\n", "\n".join(PARTS[mark[1]]()).strip())
        return f"<!-- {mark[1]} -->\n\n{text}\n\n<!-- end -->"

    return re.sub(rf"<!-- ({'|'.join(PARTS)}) -->.*?<!-- end -->", written, page, flags=re.DOTALL)


if __name__ == "__main__":
    for path in DOCS.glob("*.md"):
        old = path.read_text(encoding="utf-8")
        if (new := brought_up_to_date(old)) != old:
            path.write_text(new, encoding="utf-8")
            print(f"Updated {path.name}")
