"""What the node knows at this moment. Its outputs and links read nothing else."""

from device.reading import new_reading


class Status:
    def __init__(self) -> None:
        self.time_s = 0  # since boot
        self.state = 0  # an index into the detector's STATES
        self.cause: str | None = None
        self.rising = False  # an alarm may be fewer than three samples away
        self.hushed = False
        self.testing = False
        self.low_battery = False
        self.battery_mv = 0  # 0 when it is not measured
        self.faults: list[tuple[str, str]] = []  # (part, kind)
        self.reading = new_reading()  # screened: what the detector saw
        self.scores: list[tuple[str, int]] = []  # (model, thousandths or -1), the alarm's model first
        self.event_class: str | None = None
        self.confidence = 0  # thousandths
        self.verifying = False
        self.untold: dict[str, str] = {}  # by link, its note of an alarm that it has yet to deliver; stored
