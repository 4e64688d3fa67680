"""The latest word from every node on a broker."""

from dataclasses import dataclass
from typing import Any

from host.formats.reports import Report, parse_report

_URGENCY = {"alarm": 0, "warning": 1, "normal": 2}
_GRACE_S = 10


@dataclass
class HeardNode:
    """A node as last heard. `link` is "mqtt" or "lorawan", and times are on the caller's clock."""

    id: str
    link: str
    report: Report | None = None
    heard_at: float = 0
    alarm_at: float | None = None  # the last that is known of
    is_offline: bool = False
    is_silent: bool = False

    @property
    def state(self) -> str:
        """A silent node keeps its last state: one that stops in mid-alarm may have burnt."""
        if not self.report:
            return "unknown"
        return "normal" if self.report.ended else self.report.state

    @property
    def has_trouble(self) -> bool:
        return bool(self.report and (self.report.faults or self.report.low_battery))

    @property
    def rank(self) -> tuple[int, bool, bool, bool, str]:
        urgency = _URGENCY.get(self.state, 2)
        return urgency, not self.is_silent, self.alarm_at is None, not self.has_trouble, self.id

    def is_overdue(self, now: float) -> bool:
        """Two reports in a row have been missed."""
        period_s = self.report.period_s if self.report else 0
        return self.is_offline or now - self.heard_at > 2 * period_s + max(_GRACE_S, period_s / 10)

    def as_json(self) -> dict[str, Any]:
        report = self.report.model_dump(mode="json") if self.report else {"state": self.state}
        return report | {"node": self.id, "link": self.link, "silent": self.is_silent}


class Roster:
    """Takes a broker's messages, and ranks the nodes by urgency."""

    def __init__(self) -> None:
        self.nodes: dict[str, HeardNode] = {}  # by the topic that they report on

    def hear(self, topic: str, message: bytes, now: float) -> HeardNode | None:
        """Return the node that this is news of."""
        if topic.endswith("/availability"):
            return self._note_availability(topic.removesuffix("availability") + "state", message, now)
        if not message:  # the user has cleared a retained message
            self.nodes.pop(topic, None)
        report = parse_report(topic, message)
        if not report:
            return None
        node = self._node(topic, now)
        node.report, node.heard_at, node.is_silent = report, now, node.is_offline
        if report.last_alarm_age_s is not None:
            node.alarm_at = now - report.last_alarm_age_s
        elif report.state == "alarm":
            node.alarm_at = now
        return node

    def fallen_silent(self, now: float) -> list[HeardNode]:
        """Mark and return those that have since the last call."""
        fallen = [node for node in self.nodes.values() if not node.is_silent and node.is_overdue(now)]
        for node in fallen:
            node.is_silent = True
        return fallen

    def ranked(self) -> list[HeardNode]:
        return sorted(self.nodes.values(), key=lambda node: node.rank)

    def _note_availability(self, topic: str, message: bytes, now: float) -> HeardNode | None:
        if message not in (b"online", b"offline"):
            return None
        node = self._node(topic, now)
        node.is_offline = message == b"offline"
        node.is_silent |= node.is_offline  # it takes a report to end a silence
        return node if node.is_offline else None

    def _node(self, topic: str, now: float) -> HeardNode:
        if topic not in self.nodes:
            levels = topic.split("/")
            is_direct = levels[0] == "firenose"
            node_id, link = (levels[1], "mqtt") if is_direct else (levels[3], "lorawan")
            self.nodes[topic] = HeardNode(node_id, link, heard_at=now)
        return self.nodes[topic]
