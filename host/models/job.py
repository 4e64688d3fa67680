"""What a user asks of one training run, whatever the family."""

from dataclasses import dataclass
from pathlib import Path

from host.data.public import PublicRecording
from host.data.table import RawTable


@dataclass(frozen=True)
class Job:
    """The data and the seed. What only one family takes is in that family's `Options`."""

    data: tuple[Path | RawTable, ...] = ()  # the user's files, folders or frames; none means the default data
    seed: int = 0
    leave_out: frozenset[str] = frozenset()  # recordings or groups that shape neither weights nor threshold
    columns: tuple[str, ...] = ()  # such as "pm2_5=field1", for files whose headers do not say

    def may_use(self, entry: PublicRecording) -> bool:
        return not entry.held_back and self.leave_out.isdisjoint((entry.name, entry.group))
