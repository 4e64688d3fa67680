"""Every channel that a reading can hold. A new one is one line here, with the next free slot.

The bundler works this module out on the computer and sends a board only the numbers.
"""

if False:  # for the type checker; the compiler drops it
    from typing import Any

    _Span = tuple[float, float]

DECLARED: "list[Any]" = []  # the arguments of each `_channel`, from which `host.catalog` is made


def _channel(
    slot: int, name: str, scale: int, limits: "_Span", typical: "_Span", *shown: "str | None"
) -> int:
    """Declare a channel, and return its slot.

    `name` is its column in a recording and its key in a report, and `scale` the integer steps in its
    unit. Models clip it to `limits`. Its `typical` values, in clean air and in thick smoke, are above
    zero; checks and the simulator use them. A channel that nodes report also has what Home Assistant
    is `shown`: a title, a unit and a device class.
    """
    DECLARED.append((slot, name, scale, limits, typical, shown))
    return slot


_PRESSURE_CLASS = "atmospheric_pressure"
_VOC_CLASS = "volatile_organic_compounds_parts"

TEMPERATURE = _channel(0, "temperature_c", 100, (-45, 130), (20, 70), "Temperature", "°C", "temperature")
HUMIDITY = _channel(1, "humidity_pct", 100, (0, 100), (50, 10), "Humidity", "%", "humidity")
PRESSURE = _channel(2, "pressure_hpa", 1000, (300, 1100), (939, 931), "Pressure", "hPa", _PRESSURE_CLASS)
TVOC = _channel(3, "tvoc_ppb", 1, (0, 60_000), (50, 60_000), "TVOC", "ppb", _VOC_CLASS)
# Estimated from other gases, and so no measure of CO2
ECO2 = _channel(4, "eco2_ppm", 1, (400, 60_000), (420, 20_000), "eCO2", "ppm", None)
RAW_H2 = _channel(5, "raw_h2", 1, (0, 65_535), (13_000, 11_000), "Raw H2", "", None)
RAW_ETHANOL = _channel(6, "raw_ethanol", 1, (0, 65_535), (20_000, 16_000), "Raw ethanol", "", None)
GAS_OHM = _channel(7, "gas_ohm", 1, (0, 100_000_000), (100_000, 5000), "Gas resistance", "Ω", None)
PM1_0 = _channel(8, "pm1_0", 100, (0, 65_535), (2, 5000), "PM1.0", "µg/m³", "pm1")
PM2_5 = _channel(9, "pm2_5", 100, (0, 65_535), (3, 10_000), "PM2.5", "µg/m³", "pm25")
NC0_5 = _channel(10, "nc0_5", 100, (0, 500_000), (10, 30_000), "Particles to 0.5 µm", "/cm³", None)
NC1_0 = _channel(11, "nc1_0", 100, (0, 500_000), (12, 40_000), "Particles to 1.0 µm", "/cm³", None)
NC2_5 = _channel(12, "nc2_5", 100, (0, 500_000), (13, 40_000), "Particles to 2.5 µm", "/cm³", None)
# A fire panel's detectors, which only recordings have
PHOTO = _channel(13, "photo", 100, (-10_000, 10_000), (250, 2500))
ION = _channel(14, "ion", 1000, (-1000, 1000), (5.5, 1))
PHOTO_NEIGHBOUR = _channel(15, "photo_neighbour", 100, (-10_000, 10_000), (250, 2500))
ION_NEIGHBOUR = _channel(16, "ion_neighbour", 1000, (-1000, 1000), (5.5, 1))
# A BME680 reads warm, so its climate values stay apart until there are no others.
SPARE_TEMPERATURE = 17
SPARE_HUMIDITY = 18
FRESH = 19  # bit n is set when slot n was measured this second, and clear when it is held over
VOC_TICKS = _channel(20, "voc_ticks", 1, (0, 65_535), (30_000, 22_000), "VOC ticks", "", None)
NOX_TICKS = _channel(21, "nox_ticks", 1, (0, 65_535), (16_000, 20_000), "NOx ticks", "", None)
# The natural logarithm of the gas's concentration, from any zero, on a node that has no TVOC
GAS_LEVEL = _channel(22, "gas_level", 1000, (0, 64), (28, 35))

SLOTS = 1 + max(FRESH, *[channel[0] for channel in DECLARED])  # at most 30, as FRESH is a small integer
# The slots that a node reports, in the order of telemetry and of the readings log
REPORTED = bytes(channel[0] for channel in DECLARED if channel[-1])
