"""Which column feeds which channel: by the user's --column options, then by name, or else by asking."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from host.catalog.channels import CHANNELS
from host.data.names import Meaning, meaning, words
from host.errors import FirenoseError, QuestionsError

Ask = Callable[..., None]  # Choices.ask, with its file given

ROW_NUMBER = "row"  # --column time=row: the file has no stamps, and a row a second
_LISTED_NAMES = 12
# Beside these, a VOC with no unit is Sensirion's index.
_INDEX_PARTS = re.compile(r"(^|_)(nox|sgp4[01x]|sen[56][\dx])")


class ColumnUse(NamedTuple):
    """A column's name in its file, and what it is read as."""

    column: str
    meaning: Meaning


@dataclass
class Choices:
    """The --column options, each CHANNEL=[FILE:]COLUMN either way round, and those that are still needed."""

    options: Sequence[str] = ()
    names_files: bool = False  # whether an answer must say which file it is for
    _used: set[str] = field(default_factory=set)
    _questions: list[str] = field(default_factory=list)
    _answers: dict[tuple[Path, str], str] = field(default_factory=dict)

    def among(self, path: Path, names: Sequence[str]) -> list[ColumnUse]:
        """What the options say of these columns. A later option overrides an earlier one."""
        chosen = {}
        for option in self.options:
            left, equals, right = option.partition("=")
            if not equals:
                raise FirenoseError(f"--column {option}: write CHANNEL=COLUMN, such as pm2_5=field1")
            for channel, column in (left, right), (right, left):
                if (wanted := _chosen_meaning(channel)) and (name := _named(column, path, names)):
                    own = meaning(name)
                    if own and own.target == wanted.target and (channel in CHANNELS or not wanted.unit):
                        wanted = wanted._replace(unit=own.unit or wanted.unit)
                    chosen[name, wanted.target] = ColumnUse(name, wanted._replace(rank=-1, stem=name))
                    self._used.add(option)
                    break
        return list(chosen.values())

    def node(self, path: Path) -> str | None:
        """The one whose rows are wanted from a file of several."""
        for option in self.options:
            left, _, right = option.partition("=")
            name = _without_file(right, path)
            is_for_another_file = self.names_files and name == right and ":" in name
            if left == "node" and not is_for_another_file:
                self._used.add(option)
                return name
        return None

    def ask(self, path: Path, doubt: str, column: str, *channels: str) -> None:
        """Note a question. Reading goes on as if the first answer were right, to find the other questions."""
        answers = [f"{channel}={f'{path.name}:' * self.names_files}{column}" for channel in channels]
        self._questions.append(f"{path}: {doubt} ({' or '.join(answers)})")
        meant = meaning(channels[0])
        self._answers[path, meant.target if meant else column] = answers[0]

    def require_settled(self) -> None:
        for option in (option for option in self.options if option not in self._used):
            left, _, right = option.partition("=")
            if column := right if _chosen_meaning(left) else left if meaning(right) else None:
                raise FirenoseError(f"--column {option}: no file has a column {column!r}")
            choices = f"time, label, ignore, {', '.join(CHANNELS)}"
            raise FirenoseError(f"--column {option}: {left!r} is not a channel; choose {choices}")
        if self._questions:
            raise QuestionsError(list(dict.fromkeys(self._questions)), list(self._answers.values()))


def _chosen_meaning(channel: str) -> Meaning | None:
    return Meaning("ignore", None, 0, "") if words(channel) == "ignore" else meaning(channel)


def _without_file(wanted: str, path: Path) -> str:
    return re.sub(f"^({'|'.join(map(re.escape, (str(path), path.name, path.stem)))}):", "", wanted)


def _named(wanted: str, path: Path, names: Sequence[str]) -> str | None:
    wanted = _without_file(wanted, path)
    alike = [name for name in names if words(name) == words(wanted)]
    by_position = [name for position, name in enumerate(names, 1) if wanted == str(position)]
    return wanted if wanted in names else next(iter(alike + by_position), None)


def candidates(path: Path, names: Sequence[str], chosen: Sequence[ColumnUse]) -> list[ColumnUse]:
    """Every column that means something, if only "ignore", best first."""
    taken = {source.column for source in chosen}
    has_index = any(_INDEX_PARTS.search(words(name)) for name in names)
    found = list(chosen)
    for name in (name for name in names if name not in taken):
        # An export of one feed calls its column "value" and its file after the feed.
        meant = meaning(path.stem if words(name) == "value" else name)
        is_index = has_index and meant and meant[:2] == ("tvoc_ppb", None)
        if meant and not is_index and (words(name), meant.target) != ("value", "time"):
            found.append(ColumnUse(name, meant))
    ignored = {source.column for source in chosen if source.meaning.target == "ignore"}
    kept = (source for source in found if source.column not in ignored or source.meaning.target == "ignore")
    return sorted(kept, key=lambda source: source.meaning.rank)


def value_sources(sources: Sequence[ColumnUse], ask: Ask) -> dict[str, ColumnUse]:
    """One column for each target but time."""
    best: dict[str, ColumnUse] = {}
    for source in (source for source in sources if source.meaning.target not in ("time", "ignore")):
        best.setdefault(source.meaning.target, source)
    for target, first in best.items():
        if rivals := [source.column for source in sources if _rivals(first, source)]:
            ask(f"{target} is ambiguous between {listed([first.column, *rivals])}", first.column, target)
    return best


def _rivals(first: ColumnUse, second: ColumnUse) -> bool:
    one, other = first.meaning, second.meaning
    is_same_sensor = one.stem == other.stem and one.unit != other.unit and one.unit and other.unit
    return first != second and (one.target, one.rank) == (other.target, other.rank) and not is_same_sensor


def listed(names: Sequence[str]) -> str:
    """Names for a message, cut short if they are long or many."""
    shown, more = ", ".join(name[:60] for name in names[:_LISTED_NAMES]), len(names) - _LISTED_NAMES
    return f"{shown} and {more} more" if more > 0 else shown
