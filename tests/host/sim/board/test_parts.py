"""The simulated parts against their vendors' published bytes, with none of our drivers in between."""

import struct

import numpy as np
import pytest

NACK = 19


def words(text):
    return [int(text[at : at + 4], 16) for at in range(0, len(text), 6)]


def test_sgp30_is_busy_then_warms_up_for_15_s(said):
    assert said("""
        tell(0x58, "2003"); say(tell(0x58, "2008")); time.sleep_ms(10)
        say(ask(0x58, "2008", 11, 6)); time.sleep_ms(1); say(hear(0x58, 8), hear(0x58, 6))
        until(15); say(ask(0x58, "2008", 12, 6))
        until(16); say(ask(0x58, "2008", 12, 6)[:4])
    """) == [NACK, NACK, ("01904c000081ffff", NACK), "01904c000081", "0258"]


def test_sgp30_takes_its_baseline_in_reverse_order_and_checks_crcs(said):
    assert said("""
        tell(0x58, "2003"); time.sleep_ms(10); say(ask(0x58, "2015", 10, 6))
        say(tell(0x58, "201ebeef9301904c"), tell(0x58, "201ebeef9201904c")); time.sleep_ms(10)
        say(ask(0x58, "2015", 10, 6), ask(0x58, "2032", 220, 3))
    """) == ["000081000081", (NACK, 8), ("01904cbeef92", "d400c6")]


def test_sgp30_reports_a_broken_cadence(play):
    result = play("for second in 1, 2, 5: until(second); tell(0x58, '2008')")
    assert [event.value for event in result.events if event.kind == "note"] == ["off-cadence 3000 ms"]


def test_sht31_single_shot_with_and_without_stretching(said):
    assert said("""
        time.sleep_ms(1)
        say(ask(0x44, "2400", 14, 6)); time.sleep_ms(1); say(hear(0x44, 6))
        start = time.ticks_ms(); say(ask(0x44, "2c06", 0, 6), time.ticks_ms() - start >= 15)
    """) == [NACK, "6666938000a2", ("6666938000a2", True)]


def test_sht31_periodic_mode_and_status(said):
    fetched, statuses = said("""
        tell(0x44, "2130"); time.sleep_ms(20)
        say(*[ask(0x44, "e000", wait_ms, 6) for wait_ms in (0, 0, 1000, 0)])
        tell(0x44, "3041"); tell(0x44, "306d"); tell(0x44, "1234"); before = ask(0x44, "f32d", 0, 3)
        tell(0, "06"); time.sleep_ms(1); say(before, ask(0x44, "f32d", 0, 3))
    """)
    assert fetched == ("6666938000a2", NACK, NACK, "6666938000a2")
    assert [words(status)[0] for status in statuses] == [0x2002, 0x8010]


BME680_CONVERSION = """
    tell(0x77, "72055a6a645971107445"); time.sleep_ms(142); say(ask(0x77, "1d", 0, 1))
    time.sleep_ms(1); say(ask(0x77, "1d", 0, 15))
"""


def test_bme680_gives_the_counts_from_which_boschs_code_computed_this_air(said, make_bench):
    busy, data = said(BME680_CONVERSION, make_bench({"temperature_c": 26.693, "humidity_pct": 42.41}))
    assert busy == "20"
    assert (data[:4], data[-4:]) == ("8000", "af36")
    # A reading holds 0.01 °C, which is 32 counts.
    assert int(data[10:15], 16) == pytest.approx(501240, abs=16)
    assert int(data[4:9], 16) == pytest.approx(353485, abs=4)
    assert int(data[16:20], 16) == pytest.approx(19019, abs=1)


def test_bme680_measures_no_gas_with_a_cold_heater(said):
    assert said("tell(0x77, '71107445'); time.sleep_ms(50); say(ask(0x77, '2b', 0, 1))") == ["20"]


def test_sps30_on_i2c_has_one_sample_a_second_and_repeats_it(said, make_bench):
    flags, (first, again) = said(
        """
        tell(0x69, "00100300ac"); time.sleep_ms(20); early = ask(0x69, "0202", 0, 3)
        until(5.5); ready = ask(0x69, "0202", 0, 3); values = ask(0x69, "0300", 0, 60)
        say(early, ready, ask(0x69, "0202", 0, 3)); say(values, ask(0x69, "0300", 0, 60))
        """,
        make_bench({"pm2_5": np.arange(60)}),
    )
    assert flags == ("000081", "0001b0", "000081")
    assert first == again
    values = struct.unpack(">10f", struct.pack(">20H", *words(first)))
    assert [values[at] for at in (0, 1, 4, 5, 6)] == pytest.approx([6.97, 5, 44.12, 53.44, 55.51])


SPS30_READY_SECONDS = """
    tell(0x69, "00100300ac"); ready = []
    for second in range(2, 20):
        until(second + 0.5)
        if ask(0x69, "0202", 0, 3) == "0001b0": ready.append(second); tell(0x69, "0300")
        if second == %d: tell(0x69, "5607")
    say(ready)
"""


def test_sps30_has_no_values_while_its_fan_is_cleaned(said):
    assert said(SPS30_READY_SECONDS % 4) == [[2, 3, 4, 15, 16, 17, 18, 19]]


def test_sps30_does_not_offer_a_held_value_as_new(said, make_bench):
    assert said(SPS30_READY_SECONDS % 0, make_bench(period_s=3)) == [[3, 6, 9, 12, 15, 18]]


def test_sps30_on_uart_speaks_shdlc(said, make_bench):
    replies = said(
        """
        port = serial(115200)
        for frame in (
            "7e000300fc7e", "7e0000020103f87e", "7e0000020103f97e", "7e000300fc7e", "7e0000020103f97e",
            "7e008001007d5e7e", "7e000100fe7e", "7e001000ef7e", "7e007d3100ee7e",
        ):
            say(exchange(port, frame, 20 if frame != "7e001000ef7e" else 200))
        time.sleep_ms(200); say(exchange(port, "ff7e007d3100ee7e"))
        """,
        make_bench(particles="sps30-uart"),
    )
    assert replies == [
        "7e00034300b97e",  # idle, so the wrong mode
        "",  # a bad checksum
        "7e00000000ff7e",
        "7e00030000fc7e",  # nothing new
        "7e00004300bc7e",  # already started
        "7e0080000400093a80b87e",  # 604,800 s
        "7e00010000fe7e",
        "7e00100000ef7e",
        "",  # asleep, it missed the frame's first byte
        "7e007d310000ee7e",
    ]


def test_sps30_goes_on_measuring_through_a_reset_but_not_a_power_cut(said, make_bench):
    code = "say(exchange(serial(115200), '7e0000020103f97e')[6:8])"
    assert said(code, make_bench(particles="sps30-uart"), resets=[5], power_cuts=[10]) == ["00", "43", "00"]


def test_pms5003_frames_arrive_at_the_baud_rate_and_faster_in_changing_air(said, make_bench):
    masses = [8.25] * 24 + list(range(100, 136))  # a log of whole numbers would be given noise
    air = {"pm2_5": masses, "pm1_0": 0, "nc0_5": 1.4, "nc1_0": 1.65, "nc2_5": 2.1}
    part, frame, steady, changing = said(
        """
        port = serial(9600); until(1.035); say(port.any()); until(1.1); say(port.read().hex())
        for start in 1, 24:
            frames = 0
            for second in range(start, start + 23):
                until(second + 0.9); frames += len(port.read() or b"") // 32
            say(frames)
        """,
        make_bench(air, particles="pms5003"),
    )
    assert 13 <= part <= 16
    assert frame == "424d001c00000008000800000008000800d20046002d000000000000970002a7"
    assert (steady, changing) == (9, 23)


def test_pms5003_in_passive_mode_answers_only_when_asked(said, make_bench):
    assert said(
        """
        port = serial(9600)
        say(exchange(port, "424de100000170", 5000), len(exchange(port, "424de200000171", 100)) // 2)
        """,
        make_bench(particles="pms5003"),
    ) == [("424d0004e1000174", 32)]


@pytest.mark.parametrize(
    ("options", "addresses"),
    [
        ({}, [0x44, 0x58, 0x69, 0x77]),
        ({"other_addresses": True, "particles": "pms5003"}, [0x45, 0x58, 0x76]),
        ({"without": ["sht31", "sps30"]}, [0x58, 0x77]),
        (
            {"air": dict.fromkeys(["tvoc_ppb", "eco2_ppm", "raw_h2"]) | {"raw_ethanol": np.nan}},
            [0x44, 0x69, 0x77],
        ),
    ],
)
def test_which_parts_are_fitted(said, make_bench, options, addresses):
    assert said("say(bus().scan())", make_bench(**options)) == [addresses]


def test_wrong_pins_a_fast_bus_and_a_wrong_baud_rate_fail(said, make_bench):
    assert said("say(I2C(0, sda=22, scl=21).scan(), bus(400_000).scan())") == [([], [0x44, 0x58, 0x77])]
    assert said(
        """
        for tx, rx, baud in (19, 18, 9600), (18, 19, 115200), (18, 19, 9600):
            port = UART(1, baud, tx=tx, rx=rx); time.sleep(5); say(b"BM" in (port.read() or b""))
        """,
        make_bench(particles="pms5003"),
    ) == [False, False, True]
