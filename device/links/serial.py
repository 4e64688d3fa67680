"""The telemetry line. `host.node.telemetry` reads it: add fields at the end, and never reorder them."""

from device.detect.detector import ALARM, STATES
from device.envelope import seal
from device.reading import ABSENT, FRESH, NC2_5, SPARE_TEMPERATURE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array

    from device.status import Status


def channels(measured: "array[int]") -> "list[object]":
    """The fresh bits and the values that a recording holds, with the BME680's climate where there is no other."""
    fresh = measured[FRESH]
    values = [None if measured[slot] == ABSENT else measured[slot] for slot in range(NC2_5 + 1)]
    for slot in 0, 1:
        spare = SPARE_TEMPERATURE + slot
        if values[slot] is None and measured[spare] != ABSENT:
            values[slot] = measured[spare]
            fresh |= (fresh >> spare & 1) << slot
    return [fresh & (2 << NC2_5) - 1, values]


def telemetry(status: "Status", measured: "array[int]") -> bytes:
    flags = status.hushed | status.testing << 1 | status.low_battery << 2 | status.verified << 3
    head: list[object] = [status.time_s, STATES[status.state], status.cause, int(status.state == ALARM), flags]
    head += status.faults, status.scores, status.event_class, status.confidence, status.battery_mv
    return seal(head + channels(measured))
