"""Bytes from outside the project, so that the drivers and the simulated parts share no mistake."""

import json
import sysconfig
from types import SimpleNamespace

import pytest

from device import channels as slots
from device.reading import ABSENT
from host.catalog.parts import share_slots
from tests.device.sensors.test_frames import PMS5003_FRAME, PMS5003_VALUES

SCRIPT = """
import json
from device import sensors as package
from device.platform import hal
from device.sensors import adafruit
from device.reading import new_reading
from device.sensors import sensirion, sgp41, sht40

wiring, replies, stretches = json.loads('%s')
replies = {request: bytes.fromhex(reply) for request, reply in replies.items()}
registers, sent = bytearray(300), [""]
for start, text in stretches:
    registers[start : start + len(text) // 2] = bytes.fromhex(text)

class Bus:
    def __init__(self, *pins):
        self.port = self
    def revive(self):
        pass
    def is_held(self):
        return False
    def writeto(self, address, data):
        sent.append(bytes(data).hex())
    def readfrom_into(self, address, buffer):
        reply = registers[int(sent[-1], 16) :] if stretches else replies[sent[-1][:4]]
        buffer[:] = reply[: len(buffer)]

hal.I2C = Bus
package.sleep_ms = adafruit.sleep_ms = sensirion.sleep_ms = sht40.sleep_ms = lambda duration_ms: None
adafruit.ticks_ms = lambda: 0
sgp41.ticks_ms = lambda: 1000 * second
sensors, reading = package.Sensors(wiring), new_reading()
sensors.start({}, True)
for second in range(40 if stretches else 50):  # past a gas sensor's warm-up, and before it counts as frozen
    sensors.service(True)
    sensors.sample(reading)
print(json.dumps([list(reading), sensors.faults, sent]))
"""
PARTICLES = slice(slots.PM1_0, slots.NC2_5 + 1)
# Words with their CRCs
ZERO, ONE, FAN_STOPPED, NO_VALUE = "000081", "0001B0", "0010C2", "FFFFAC"
TWO, FIVE_HUNDRED_AND_TWELVE = "400008000081", "44008B000081"  # as floats
THOUSAND, TWENTY_FIVE_C, TICKS = "2710B0", "138801", "753008"
# The coefficients and counts of the tests in pimoroni/bme680-python
BME680 = [
    (0x00, "3000100000"),
    (0x1D, "8000564CD07A5F804A4B000000AF36"),
    (0x8A, "65670300418FEDD658008E1C7FFF2E1E000097F3B5F61E"),
    (0xD0, "61"),
    (0xE1, "40542A002D14789CB9654E9FE212"),
]


@pytest.fixture
def read(run_micropython):
    def run(part, replies=None, registers=()):
        masks = [share_slots([part])[part] & ~(1 << slots.GAS_LEVEL if registers else 0)]
        wiring = {"sensors": [part], "slots": masks, "i2c": (0, 0, 1), "i2c_hz": 100_000}
        script = SCRIPT % json.dumps([wiring, replies or {}, registers])
        reading, faults, sent = json.loads(run_micropython(script, path=sysconfig.get_path("purelib")))
        return SimpleNamespace(reading=reading, faults=dict(faults), sent=sent)

    return run


@pytest.mark.parametrize(
    ("part", "replies", "humidity"),
    [
        ("sht31", {"f32d": ZERO, "2400": "6666938000A2"}, 5000),
        ("sht40", {"89": ZERO * 2, "fd": "6666938000A2"}, 5650),
    ],
)
def test_climate(read, part, replies, humidity):
    heard = read(part, replies)
    assert (heard.reading[slots.TEMPERATURE], heard.reading[slots.HUMIDITY]) == (2500, humidity)
    assert not heard.faults


def test_the_bme680_agrees_with_boschs_own_code(read):
    heard = read("bme680", registers=BME680)
    assert heard.reading[slots.PRESSURE] == pytest.approx(987_169, abs=10)
    assert (heard.reading[slots.SPARE_TEMPERATURE], heard.reading[slots.GAS_OHM]) == (2669, 109_620)
    assert heard.reading[slots.SPARE_HUMIDITY] == pytest.approx(4241, abs=20)
    assert "5a6a" in heard.sent  # the heater's code for 320 °C


def test_the_bme680s_trims_are_signed(read):
    """By Bosch's formulas, for a heater trim of -48 and a range error of -8."""
    heard = read("bme680", registers=[*BME680, (0x00, "D000100080")])
    assert "5a93" in heard.sent
    assert heard.reading[slots.GAS_OHM] == pytest.approx(125_000 / (1 + 188 / 1300), abs=1)


def test_the_bme688s_wider_range(read):
    heard = read("bme688", registers=[*BME680, (0xF0, "01"), (0x2C, "9635")])  # 600 counts in range 5
    assert heard.reading[slots.GAS_OHM] == pytest.approx(1.879e6, abs=500)
    assert "7120" in heard.sent


def test_the_sgp40_is_sent_the_datasheets_request(read):
    heard = read("sgp40", {"3682": ONE * 3, "260f": TICKS})
    assert heard.sent[-1] == "260f8000a2666693"
    assert (heard.reading[slots.VOC_TICKS], heard.reading[slots.TVOC]) == (30_000, ABSENT)


def test_the_sgp41_is_conditioned_and_then_measures(read):
    heard = read("sgp41", {"3682": ONE * 3, "2612": TICKS, "2619": TICKS + THOUSAND})
    assert heard.sent[2:] == ["26128000a2666693"] * 9 + ["26198000a2666693"] * 41
    assert (heard.reading[slots.VOC_TICKS], heard.reading[slots.NOX_TICKS]) == (30_000, 10_000)


def sps30(flags=ZERO, level=TWO):
    return {
        "d002": "3030F630384F3030F63030F6",
        "d100": "02023A",  # version 2.2
        "8004": "0009093A80A7",  # it cleans itself weekly
        "d206": ZERO + flags,
        "0202": ONE,
        "0300": level * 10,
    }


def test_the_sps30_is_started_for_floats_and_its_own_cleaning_turned_off_once(read):
    heard = read("sps30-i2c", sps30())
    assert heard.reading[slots.PM2_5] == 200
    assert heard.sent.count("00100300ac") == heard.sent.count("8004000081000081") == 1


@pytest.mark.parametrize(("level", "expected"), [(TWO, ABSENT), (FIVE_HUNDRED_AND_TWELVE, 51_200)])
def test_with_its_fan_stopped_only_smoke_counts(read, level, expected):
    heard = read("sps30-i2c", sps30(FAN_STOPPED, level))
    assert (heard.faults, heard.reading[slots.PM2_5]) == ({"particles": "fan"}, expected)


def test_the_pmsa003i_sends_a_pms5003s_frame(read):
    assert read("pmsa003i", {"": PMS5003_FRAME.hex()}).reading[PARTICLES] == PMS5003_VALUES
    assert read("pmsa003i", {"": "424D001C" + "00" * 26 + "00AB"}).reading[PARTICLES] == [0] * 5


def sen(part, status=ZERO, pm2_5=THOUSAND, temperature=TWENTY_FIVE_C):
    masses, counts = ONE + pm2_5 + ZERO * 2, ONE + TWENTY_FIVE_C + THOUSAND + ZERO * 2
    values, raw = masses + TWENTY_FIVE_C + temperature, ZERO * 2 + TICKS + NO_VALUE
    shared = {"0202": ONE, "d210": ZERO + status}
    if part == "sen55":
        return shared | {"d014": "5345834E3555350044", "03c4": values, "0413": masses + counts, "03d2": raw}
    return shared | {"d014": "5345834E3606360069", "0300": values, "0316": counts, "0405": raw}


@pytest.mark.parametrize("part", ["sen55", "sen66"])
def test_a_sens_scales(read, part):
    heard = read(part, sen(part))
    assert heard.reading[PARTICLES] == [10, 100_000, 10, 50_000, 100_000]
    assert (heard.reading[slots.TEMPERATURE], heard.reading[slots.HUMIDITY]) == (2500, 5000)
    assert (heard.reading[slots.VOC_TICKS], heard.reading[slots.NOX_TICKS]) == (30_000, ABSENT)
    assert not heard.faults


def test_an_early_sen66_has_no_name(read):
    assert read("sen66", sen("sen66") | {"d014": ZERO * 3}).reading[slots.PM2_5] == 100_000


@pytest.mark.parametrize(
    ("changes", "lost", "kind"),
    [
        ({"status": "0080FB"}, slots.VOC_TICKS, "gas"),
        ({"status": "0040BC"}, slots.TEMPERATURE, "climate"),
        ({"status": "0800B6"}, slots.PM2_5, "laser"),
        ({"pm2_5": NO_VALUE}, slots.PM2_5, "timeout"),
        ({"temperature": "7FFF8F"}, slots.TEMPERATURE, "timeout"),
    ],
)
def test_one_failed_sensor_inside_a_sen66_is_a_fault_and_spares_the_others(read, changes, lost, kind):
    heard = read("sen66", sen("sen66", **changes))
    assert heard.faults == {"sen66": kind}
    assert [
        slot for slot in (slots.VOC_TICKS, slots.TEMPERATURE, slots.PM2_5) if heard.reading[slot] < 0
    ] == [lost]
