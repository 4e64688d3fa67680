"""One second of sensor values: a preallocated integer array that every stage shares."""

from array import array

TEMPERATURE = 0  # 0.01 °C
HUMIDITY = 1  # 0.01 %RH
PRESSURE = 2  # 0.001 hPa
TVOC = 3  # ppb
ECO2 = 4  # ppm
RAW_H2 = 5  # counts
RAW_ETHANOL = 6  # counts
GAS_OHM = 7  # ohms
PM1_0 = 8  # 0.01 µg/m³
PM2_5 = 9
NC0_5 = 10  # 0.01 per cm³, cumulative
NC1_0 = 11
NC2_5 = 12
# Slots 13 to 16 hold a fire panel's detectors, which only recordings have.
# The BME680 reads warm, so its climate values stay apart until the SHT31's are missing.
SPARE_TEMPERATURE = 17
SPARE_HUMIDITY = 18
FRESH = 19  # bit n is set when slot n was measured this second, and clear when it is held over
SLOTS = 20

# Every value lies strictly between ABSENT and -ABSENT, so sums of two stay small integers.
ABSENT = -(1 << 28)


def new_reading() -> "array[int]":
    reading = array("i", [ABSENT] * SLOTS)
    reading[FRESH] = 0
    return reading
