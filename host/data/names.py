"""What a column's name says: which channel it holds, and in which unit."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from host.catalog.channels import CHANNELS


class Unit(NamedTuple):
    """A value times `scale`, plus `offset`, is in the project's own unit."""

    spelling: str  # a pattern over `words`
    scale: float = 1
    offset: float = 0


class Meaning(NamedTuple):
    """What a column holds, and how good a claim it has to that."""

    target: str  # a channel, "time", or one of TEXTS or COUNTS_ABOVE
    unit: str | None  # a key of UNITS[target], when the name states one
    rank: int  # of two columns for one target, the lower rank wins
    stem: str  # the name without its unit


TEXTS = {"label", "node_state"}
# A Plantower sensor counts the particles above a size, in 0.1 L.
COUNTS_ABOVE = ("above0_3", "above0_5", "above1_0", "above2_5")

_MASS = {"µg/m³": Unit("[uμ]?g_?(per_)?m(_?3)?"), "mg/m³": Unit("mg_?(per_)?m(_?3)?", 1000)}
_NUMBER = {"/cm³": Unit("(per_)?cm3?|cc")}
# The project's own unit comes first.
UNITS = {
    "time": {
        "s": Unit("s|secs?|seconds?"),
        "ms": Unit("ms|msec|millis(econds)?", 1e-3),
        "µs": Unit("[uμ]s|micros(econds)?", 1e-6),
        "ns": Unit("ns", 1e-9),
        "min": Unit("mins?|minutes?", 60),
        "h": Unit("h|hrs?|hours?", 3600),
        "days": Unit("days", 86_400),
    },
    "temperature_c": {
        "°C": Unit("(deg(rees)?_?|o)?c|celsius"),
        "°F": Unit("(deg(rees)?_?|o)?f|fahrenheit", 5 / 9, -160 / 9),
        "K": Unit("k|kelvin", 1, -273.15),
    },
    "humidity_pct": {"%": Unit("pct(_rh)?|percent|rh")},
    "pressure_hpa": {
        "hPa": Unit("hpa|mbar|mb|millibars?"),
        "Pa": Unit("pa|pascals?", 0.01),
        "kPa": Unit("kpa", 10),
        "bar": Unit("bar", 1000),
        "inHg": Unit("in_?hg", 33.8639),
        "mmHg": Unit("mm_?hg|torr", 1.33322),
        "psi": Unit("psi", 68.9476),
    },
    "tvoc_ppb": {"ppb": Unit("ppb"), "ppm": Unit("ppm", 1000)},
    "eco2_ppm": {"ppm": Unit("ppm")},
    "gas_ohm": {"Ω": Unit("ohms?|ω"), "kΩ": Unit("k_?ohms?|kω", 1000)},
    "pm1_0": _MASS,
    "pm2_5": _MASS,
    "nc0_5": _NUMBER,
    "nc1_0": _NUMBER,
    "nc2_5": _NUMBER,
}
# Ways to say how a stamp is laid out, where its values cannot.
STAMP_LAYOUTS = ("dmy", "mdy", "ymd", "hhmm", "mmss")

_CONCENTRATION = "_?conc(entration)?(_?pm)?"
_PM = f"(m_?pm|pm(_(c|mass))?|mc|particulate_matter|(mass|pm){_CONCENTRATION})_?"
_NC = f"(nc|n(um)?_?pm|pm_n|pmc|pn|num(b|ber)?{_CONCENTRATION})_?"
_ABOVE = "(above|gt|particles)_?"
_MICRONS = "(_?[uμm]?m(?=_|$))?"
_SPELLINGS = {
    "temperature_c": "temp(erature?)?|atmp|t(?=_(deg_?)?[cfk]$|_(sht|sen|scd|bme)\\d)",
    "humidity_pct": "(rel(ative)?_?|r)?hum(id(ity)?|i)?|rh",
    "pressure_hpa": "(baro(metric)?_?)?press(ure)?|pres(?!_\\d)|baro(meter)?|p(?=_[hk]?pa$)",
    "voc_ticks": "(s?raw_?t?voc|t?voc_?(s?raw|ticks)|sgp4[01x]_raw|sraw$)(?!.*_pp[bm])",
    "nox_ticks": "s?raw_?nox|nox_?(s?raw|ticks)",
    "tvoc_ppb": "t_?vocs?|vocs?|volatile_organic_compounds",
    "eco2_ppm": "e_?co2|co2_?eq?|co2_equivalent|co2|carbon_dioxide",
    "raw_h2": "(raw_?)?h2(_?raw)?",
    "raw_ethanol": "(raw_?)?ethanol(_?raw)?",
    "gas_ohm": "gas_?res(istance)?|gas(?=$|_?k?_?(ohm|ω))",
    "nc0_5": f"{_NC}0[_pd]?5{_MICRONS}",
    "nc1_0": f"{_NC}1([_pd]0)?{_MICRONS}",
    "nc2_5": f"{_NC}2[_pd]?5{_MICRONS}",
    # Adafruit's driver calls PM1.0 "pm10 standard".
    "pm1_0": f"{_PM}1([_pd]0)?{_MICRONS}|pm01|pm10(?=_(standard|env))",
    "pm2_5": f"{_PM}2[_pd]?5{_MICRONS}|pm02|(sds|pms|sps30)_p2",
    "above0_3": f"{_ABOVE}0_?3{_MICRONS}",
    "above0_5": f"{_ABOVE}0_?5{_MICRONS}",
    "above1_0": f"{_ABOVE}(1_0|1|10(?=um)){_MICRONS}",
    "above2_5": f"{_ABOVE}2_?5{_MICRONS}",
    "photo": "^photo(electric)?$",
    "ion": "^ion(i[sz]ation)?$",
    "node_state": "^node_state$",  # in what a node sent, its own verdict
    "label": "^(labels?|(is_)?fire(_alarm)?)$",
}
# In order of preference.
_TIME_SPELLINGS = (
    "^(date_?time|time_?stamp|created(_at)?|last_changed|utc|epoch|unix(_?time)?)",
    "^time",
    "^(date|last_updated|ts)",
    "date_?time|time_?stamp|time|elapsed|uptime|epoch|utc",
    "^((t|ticks)(?=_(m?s|secs?|seconds)$)|(?=(millis|ms|seconds|secs?|minutes|hours)$))",
)
# Words before or after a name that make it something else than the air, or a unit with no fixed factor.
_OTHER = (
    "aqi|baseline|dew(point)?|abs(olute)?|cpu|mcu|chip|battery|setpoint|target|feels|apparent|vapou?r|colou?r"
)
_OTHER_BEFORE = re.compile(f"(^|_)({_OTHER})(_|$)|(^|_)index_$")
_OTHER_AFTER = re.compile(
    f"(^|_)({_OTHER}|index|idx|offset|threshold|limit|status|alarm|score|number|count|zone|rssi|voltage|unit"
    "|wi_?fi|signal_(strength|level)|linkquality|uptime|illuminance|pm_?(4|10)|[uμm]?g_?m3?)(_|$)"
)
_COUNTED = r"cm_?3|pcs|_dl$|0_1_?l$"
_OTHER_UNITS = {"tvoc_ppb": "raw(_|$)|ticks|breath", "pm1_0": _COUNTED, "pm2_5": _COUNTED}
# Each of these puts a column behind one without it. The floor is defined on a Plantower's uncorrected CF=1
# values, and an SGP30's eCO2 goes before a true CO2 sensor.
_SECOND_CHOICE = re.compile(
    r"^(is_)?fire(_alarm)?$|\d_?(env|atm)(?=_|$)|(^|(?<!\be)_)(co2|carbon_dioxide)(?=$|_(?!eq?(_|$)|equiv))"
    r"|_(corrected|compensated|calibrated|min|max)(?=_|$)"
)
# airTemp but not tVOC or mmHg, and Adafruit IO's pm2-dot-5.
_WORD_BREAK = re.compile(r"(?<=[A-Za-z][a-z]{2})(?=[A-Z])|-dot-")


@lru_cache(4096)
def words(name: str) -> str:
    """`PM2.5 [µg/m³]` as `pm2_5_μg_m3`."""
    spaced = _WORD_BREAK.sub(" ", unicodedata.normalize("NFKC", name))
    plain = spaced.lower().replace("%", " pct ").replace(">", " above ")
    return re.sub(r"[\W_]+", "_", plain).strip("_")


def is_switch(name: str) -> bool:
    """Whether it is one of Home Assistant's entities that measure nothing."""
    return bool(
        re.match(r"(binary_sensor|switch|light|fan|automation|number|input_\w+|button|update)\.", name)
    )


def split_unit(target: str, text: str) -> tuple[str | None, str]:
    """The unit of `target` that some words name, and the other words."""
    for name, unit in UNITS.get(target, {}).items():
        if found := re.search(f"(^|_)({unit.spelling})(_|$)", text):
            return name, f"{text[: found.start()]}_{text[found.end() :]}".strip("_")
    return None, text


@lru_cache(4096)
def meaning(name: str) -> Meaning | None:
    """What a column of this name holds, or None if it is nothing that Firenose reads."""
    name = re.sub(r" \(column \d+\)$", "", name)  # how a table tells equal names apart
    text = words(name)
    if (text in CHANNELS and text != "gas_level") or text == "time_s":  # that one is only ever derived
        target = "time" if text == "time_s" else text
        return Meaning(target, next(iter(UNITS.get(target, [])), None), int(name != text), "_")
    # A device's own name comes first, as in "temp_sensor_humidity", so the last match counts.
    matches = [
        (found, target) for target in _SPELLINGS if (found := _search(target, _SPELLINGS[target], text))
    ]
    if matches and not is_switch(name):
        found, target = max(matches, key=lambda match: match[0].end())
        return _qualified(target, found, rank=1 + len(_SECOND_CHOICE.findall(text)))
    for rank, spelling in enumerate(_TIME_SPELLINGS, 1):
        if found := _search("time", spelling, text):
            return _time_meaning(found, rank)
    return None


def _search(target: str, spelling: str, text: str) -> re.Match[str] | None:
    # A unit or a sensor's number may follow with no separator: tempF, temp2.
    joined = "|".join([*(unit.spelling for unit in UNITS.get(target, {}).values()), r"(?<=[a-z])\d"])
    return re.search(f"(.*_|^)({spelling})(?=({joined})?(_|$))", text)


def _qualified(target: str, found: re.Match[str], rank: int) -> Meaning | None:
    before = found[1]
    unit, after = split_unit(target, found.string[found.end() :])
    is_other_unit = not unit and target in _OTHER_UNITS and re.search(_OTHER_UNITS[target], found.string)
    if is_other_unit or _OTHER_BEFORE.search(before) or _OTHER_AFTER.search(after):
        return None
    return Meaning(target, unit, rank, f"{before}_{after.strip('_')}")


def _time_meaning(found: re.Match[str], rank: int) -> Meaning | None:
    layout = found.string.rpartition("_")[2]
    if layout in STAMP_LAYOUTS:
        return Meaning("time", layout, rank, "")
    if re.search("h+_?mm|mm_ss", found.string):  # "Time (h:mm:ss)" names no unit
        return Meaning("time", None, rank, "")
    return _qualified("time", found, rank)
