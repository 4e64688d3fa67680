"""Simulated recordings: an event over a drifting background, as imperfect sensors report it."""

from dataclasses import dataclass

import numpy as np

from host.data.recording import Recording
from host.data.scenarios import emissions, sensors
from host.data.scenarios.dice import Dice, Signal
from host.data.scenarios.ordinary_day import TVOC_OFFSET, AirSignals, background
from host.errors import FirenoseError

KINDS = ("background", "smouldering", "flaming", "cooking", "steam", "dust", "spray", "interference")
FIRES = ("smouldering", "flaming")
MIN_DURATION_S = 30
MAX_DURATION_S = 31 * 86_400

_NOTHING = emissions.Recipe(rise_s=(1, 1), lasts_s=None)
# These leave room for sensor noise under the default floor of 1,000 µg/m³, 57 °C and 8.3 K a minute.
_UNDER_FLOOR_PM2_5 = (450, 800)
_UNDER_FLOOR_C = 52
_UNDER_FLOOR_K_A_MINUTE = 5


@dataclass(frozen=True)
class Scenario:
    """A simulated recording and the truth about it. The times are None where there is no such moment."""

    recording: Recording
    kind: str
    onset_s: float | None
    end_s: float | None  # when the source stops
    visible_s: float | None  # when the event first stands clear of the background


def simulate(
    kind: str,
    seed: int,
    duration_s: int = 1800,
    onset_s: float | None = None,
    under_floor: bool = False,
    dropouts: bool = True,
    panel: bool = False,
) -> Scenario:
    """One scenario at 1 Hz, the same for the same arguments.

    `under_floor` keeps what is in the air under the default safety floor.
    `panel` adds photoelectric and ionisation detectors, with their neighbours.
    """
    _check(kind, seed, duration_s, onset_s)
    dice = Dice((seed, KINDS.index(kind)), int(duration_s))
    usual_onset_s = dice.between((0.2, 0.4)) * duration_s
    onset = int(usual_onset_s if onset_s is None else onset_s)
    room = background(dice)
    recipe = emissions.choose_recipe(dice, kind) if kind in emissions.RECIPES else _NOTHING
    added, smoke, end_s = emissions.event(dice, recipe, onset)
    if under_floor:
        added = _under_floor(dice, room, added)
    channels = sensors.node_channels(dice, _mixed(room, added))
    if panel:
        channels |= sensors.panel_channels(dice, recipe, smoke)
    if kind == "interference":
        end_s = sensors.add_interference(dice, channels, onset)
    sensors.digitise(channels)
    if dropouts:
        sensors.drop_out(dice, channels)
    labels = np.full(len(dice.time_s), "", object)
    recording = Recording(f"simulated/{kind}-{seed}", dice.time_s, channels, labels)
    if kind == "background":
        return Scenario(recording, kind, None, None, None)
    labels[onset : int(end_s) + 1] = kind
    visible_s = float(onset) if kind == "interference" else _visible_s(kind, room, added)
    return Scenario(recording, kind, float(onset), float(int(end_s)), visible_s)


def _check(kind: str, seed: int, duration_s: int, onset_s: float | None) -> None:
    if kind not in KINDS:
        raise FirenoseError(f"unknown scenario {kind!r}: choose from {', '.join(KINDS)}")
    if seed < 0:
        raise FirenoseError("the seed must be 0 or more")
    if not MIN_DURATION_S <= duration_s <= MAX_DURATION_S:
        raise FirenoseError(f"a scenario lasts from {MIN_DURATION_S} to {MAX_DURATION_S:,} s")
    if onset_s is not None and not 0 <= onset_s < duration_s:
        raise FirenoseError(f"the onset must lie within the scenario's {duration_s} s")


def _mixed(room: AirSignals, added: AirSignals) -> AirSignals:
    mixed = AirSignals(*(one + other for one, other in zip(room, added, strict=True)))
    # Warmer air holds about 5.5 % more water a kelvin, so heat lowers relative humidity.
    return mixed._replace(
        humidity_pct=np.minimum(mixed.humidity_pct * np.exp(-0.055 * added.temperature_c), 100)
    )


def _under_floor(dice: Dice, room: AirSignals, added: AirSignals) -> AirSignals:
    # A soft ceiling keeps the early rise that the fire would have had.
    headroom = np.maximum(dice.between(_UNDER_FLOOR_PM2_5) - room.pm2_5, 1)
    thinned = headroom / (headroom + added.pm2_5)
    heat = added.temperature_c
    a_minute_ago = np.concatenate([np.zeros(60), heat])[: len(heat)]
    cooled = min(
        _share_within(heat, _UNDER_FLOOR_C - room.temperature_c.max()),
        _share_within(heat - a_minute_ago, _UNDER_FLOOR_K_A_MINUTE),
    )
    return added._replace(
        temperature_c=heat * cooled, fine=added.fine * thinned, coarse=added.coarse * thinned
    )


def _share_within(signal: Signal, limit: float) -> float:
    return limit / max(signal.max(), limit)


def _visible_s(kind: str, room: AirSignals, added: AirSignals) -> float | None:
    """Gas or damp alone never shows a fire, since spray and steam give the same."""
    clear = (added.pm2_5 > 50 + room.pm2_5) | (added.temperature_c > 4)
    if kind not in FIRES:
        clear |= (added.tvoc_ppb > 2 * (room.tvoc_ppb + TVOC_OFFSET)) | (added.humidity_pct > 10)
    return float(clear.argmax()) if clear.any() else None
