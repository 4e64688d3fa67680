"""Plays simulated clean air and dense smoke to a model, changes what must not matter, and names what did."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from device.detect.frozen import THRESHOLD
from host.catalog.channels import TYPICAL
from host.catalog.roles import OPTIONAL_CHANNELS, ROLES
from host.data.recording import Recording
from host.data.sampling import readings
from host.freeze.batch import score
from host.graph.model import Model
from host.graph.ops import Floats
from host.replay.episodes import Flags, accumulated

Channels = dict[str, Floats]

CLEAN_S, GROWTH_S, DENSE_S = 400, 240, 120
_PARTICLES = ROLES["pm2_5"].channels
# Place says nothing about fire, so moving these may not even move the alarm by more than this.
PLACE_SHIFT_S = 15
SPRAY_DELAY_S = 120  # the most that a spray may put off the alarm for a fire that follows it
POWER_ON_S = 120
SLOW_GROWTH_S = 2 * 3600
_PLACES = (
    ("reads absolute pressure", "pressure_hpa", (-90, -3, -1, 1, 3, 74)),
    ("reads raw gas offsets", "raw_h2", (-1000, 1000)),
    ("reads raw gas offsets", "raw_ethanol", (-1000, 1000)),
    ("reads room temperature", "temperature_c", (-15, 18)),
    ("reads room humidity", "humidity_pct", (-25, 30)),
)
_SHARES_OF_PM2_5 = {"pm1_0": 0.9, "pm2_5": 1, "nc0_5": 6.2, "nc1_0": 7.2, "nc2_5": 7.25}
_RESTING = {"tvoc_ppb": 0, "eco2_ppm": 400} | dict.fromkeys(_PARTICLES, 0)


class Response(NamedTuple):
    """How a model answered one playing of the fire."""

    false_alarm: bool
    alarm_s: int | None  # since the smoke began

    def __str__(self) -> str:
        if self.false_alarm:
            return "alarms in clean air"
        return "misses dense smoke" if self.alarm_s is None else f"alarms {self.alarm_s} s into the smoke"


class Trial(NamedTuple):
    """The fire with one `change`. If the response differs, the model is charged with `shortcut`."""

    shortcut: str
    change: str
    channels: Channels
    period_s: int = 1
    may_shift_s: float = np.inf
    must_catch: bool = True


def audit(model: Model) -> list[str]:
    """One line for each shortcut or failure found. A classifier drives no alarm, so it has none."""
    if model.labels:
        return []
    usual = _play(model, _fire())
    findings: dict[str, str] = {}
    # A model that always alarms falls silent without its sensors, which says nothing more about it.
    for trial in [*_places(), *_conditions(), *([] if usual.false_alarm else _removals(model))]:
        verdict = _play(model, trial.channels, trial.period_s)
        if _differs(verdict, usual, trial):
            findings.setdefault(trial.shortcut, f"{trial.change} it {verdict}, where otherwise it {usual}")
    if usual.false_alarm:
        findings["clean air"] = "it alarms with no smoke, gas or heat"
    if usual.alarm_s is None:
        findings["dense smoke"] = "it is silent at a PM2.5 of 5,000 µg/m³, with 30,000 ppb of TVOC and heat"
    if delay := _spray_delay(model):
        findings["spray"] = delay
    lines = [f"{name}: {finding}" for name, finding in findings.items()]
    return lines + blind_spots(model) if model.warns else lines


def blind_spots(model: Model) -> list[str]:
    """The fires under the safety floor that it misses for being slow, or there already.

    They fail only a model that `warns`. One with a single score may be older than these checks, and
    must go on driving its node's alarm.
    """
    found = []
    if _alarm_s(model, _smoulder(np.ones(POWER_ON_S))) is None:
        found.append("smoke at power-on: it is silent for 2 minutes at 800 µg/m³ with 20,000 ppb of TVOC")
    if _alarm_s(model, _smoulder(np.linspace(0, 0.5, SLOW_GROWTH_S), tvoc_ppb=3000)) is None:
        found.append(
            "slow fire: it is silent while smoke and gas build to 400 µg/m³ and 1,500 ppb in 2 hours"
        )
    return found


def _spray_delay(model: Model) -> str | None:
    seconds = np.arange(-CLEAN_S, 3 * GROWTH_S)
    fire = _smoulder(np.clip(seconds / GROWTH_S, 0, 1), tvoc_ppb=8000)
    alone_s = _alarm_s(model, fire, CLEAN_S)
    for before_s, clears_s in (10, 60), (10, 600), (90, 60), (300, 600):
        since_s = seconds + before_s
        puff = np.clip(since_s / 10, 0, 1) * np.exp(-since_s.clip(0) / clears_s)
        spray = {"tvoc_ppb": 30_000 * puff, "eco2_ppm": 5000 * puff, "pm2_5": 150 * puff**2}
        after_s = _alarm_s(model, {name: fire[name] + spray.get(name, 0) for name in fire}, CLEAN_S)
        if alone_s is not None and (after_s is None or after_s > alone_s + SPRAY_DELAY_S):
            outcome = "is missed" if after_s is None else f"alarms {after_s - alone_s} s later"
            return f"a fire that starts {before_s} s after a spray {outcome}"
    return None


def _smoulder(growth: Floats, tvoc_ppb: float = 20_000) -> Channels:
    """Smoke and gas without heat, which reach 800 µg/m³ where `growth` is 1."""
    room = {name: np.full(len(growth), values[0]) for name, values in _fire().items()}
    added = {name: 800 * share for name, share in _SHARES_OF_PM2_5.items()}
    added |= {"tvoc_ppb": tvoc_ppb, "eco2_ppm": tvoc_ppb / 2}
    return room | {name: room[name] + amount * growth for name, amount in added.items()}


def _alarm_s(model: Model, channels: Channels, from_s: int = 0) -> int | None:
    hits = np.flatnonzero(_alarms(model, channels)[from_s:])
    return int(hits[0]) if len(hits) else None


def _differs(verdict: Response, usual: Response, trial: Trial) -> bool:
    if verdict.false_alarm != usual.false_alarm:
        return True
    if verdict.alarm_s is None or usual.alarm_s is None:
        return trial.must_catch and verdict.alarm_s != usual.alarm_s
    return abs(verdict.alarm_s - usual.alarm_s) > trial.may_shift_s


def _alarms(model: Model, channels: Channels, period_s: int = 1) -> Flags:
    time_s = np.arange(len(channels["pm2_5"]), dtype=float)
    kept = {name: values[::period_s] for name, values in channels.items()}
    scores = score(model, readings(Recording("audit", time_s[::period_s], kept)))
    return accumulated(scores[:, 0] >= THRESHOLD)


def _play(model: Model, channels: Channels, period_s: int = 1) -> Response:
    alarm = _alarms(model, channels, period_s)
    onset = len(channels["pm2_5"]) - GROWTH_S - DENSE_S
    hits = np.flatnonzero(alarm[onset:])
    return Response(bool(alarm[:onset].any()), int(hits[0]) if len(hits) else None)


def _places() -> Iterator[Trial]:
    for shortcut, name, shifts in _PLACES:
        for by in shifts:
            yield Trial(
                shortcut, f"with {name} {by:+,}", _changed((name,), np.add, by), may_shift_s=PLACE_SHIFT_S
            )
    for factor in 0.25, 4:  # one BME680 differs this much from the next
        channels = _changed(("gas_ohm",), np.multiply, factor)
        yield Trial(
            "reads raw gas offsets", f"with gas_ohm times {factor}", channels, may_shift_s=PLACE_SHIFT_S
        )


def _conditions() -> Iterator[Trial]:
    for gain in 0.7, 1.3:
        channels = _changed(("tvoc_ppb", "eco2_ppm", "gas_ohm", *_PARTICLES), np.multiply, gain)
        yield Trial("depends on sensor gain", f"with gas and particle gain at {gain:.0%}", channels)
    for period_s in 3, 10:
        yield Trial("reads the sample period", f"with one reading in {period_s} s", _fire(), period_s)
    yield Trial("reads the time since power-on", "after an hour of clean air", _fire(clean_s=3600))
    # A model can alarm on the way up, and still be blind at the top.
    yield Trial("dense smoke", "when it arrives all at once", _fire(growth_s=1))
    channels = _fire()
    for name, value in _RESTING.items():
        channels[name][:CLEAN_S] = value
    yield Trial("clean air", "with gas and particles resting at their lowest", channels)


def _removals(model: Model) -> Iterator[Trial]:
    # Without the sensor that sees smoke best, silence is no shortcut. A false alarm still is.
    read = set(model.channels)
    gases = [name for name in ("tvoc_ppb", *OPTIONAL_CHANNELS) if name in read]
    main = "pm2_5" if read & set(_PARTICLES) else next(iter(gases), "tvoc_ppb")
    for role in ROLES.values():
        sensor, names = role.simplest.label, role.channels
        if read.isdisjoint(names):
            continue
        for change, second in (f"without the {sensor}", 0), (f"on losing the {sensor}", CLEAN_S // 2):
            channels = _fire()
            for name in names:
                channels[name][second:] = np.nan
            yield Trial(
                f"reads whether the {sensor} is there", change, channels, must_catch=main not in names
            )


def _changed(names: tuple[str, ...], operation: Callable[[Floats, float], Floats], by: float) -> Channels:
    channels = _fire()
    return channels | {name: operation(channels[name], by) for name in names}


def _fire(clean_s: int = CLEAN_S, growth_s: int = GROWTH_S) -> Channels:
    """A quiet room some 600 m above the sea; then smoke, gas and heat that grow, and stay."""
    seconds = np.arange(-clean_s, GROWTH_S + DENSE_S)
    growth = np.clip(seconds / growth_s, 0, 1)
    random = np.random.default_rng(0)

    def noise(size: float) -> Floats:
        return random.normal(0, size, len(seconds))

    tvoc, pm2_5 = 60 * 500**growth + noise(3), 3 * (5000 / 3) ** growth * (1 + noise(0.03))
    eco2 = 420 * 25**growth + noise(3)
    usual = {
        "temperature_c": 22 + 15 * growth + noise(0.02),
        "humidity_pct": 50 - 20 * growth + noise(0.1),
        "pressure_hpa": 939 + noise(0.01),
        "tvoc_ppb": tvoc,
        "eco2_ppm": eco2,
        "raw_h2": 13_000 - 1600 * growth + noise(3),
        "raw_ethanol": 19_900 - 3000 * growth + noise(3),
        "gas_ohm": 120_000 / 20**growth + noise(50),
    } | {name: share * pm2_5 for name, share in _SHARES_OF_PM2_5.items()}
    typical = {name: TYPICAL[name] for name in OPTIONAL_CHANNELS}
    return usual | {name: clean * (smoke / clean) ** growth for name, (clean, smoke) in typical.items()}
