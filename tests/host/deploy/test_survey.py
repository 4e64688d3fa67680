"""Asking the parts who they are, on the virtual board."""

import pytest

from host.deploy.doctor import examine
from host.deploy.flash import flash
from host.deploy.ports import Port
from host.deploy.session import hold
from host.deploy.stream import steady_sample
from host.deploy.survey import find_parts
from host.sim.bench import Bench
from host.sim.faults import parse_fault
from host.sim.image import read_image
from host.sim.virtual import VirtualBoard
from tests.host.deploy.test_flash import PICO, live_files
from tests.system.desk import air


def virtual(parts, *faults, **options):
    bench = Bench(PICO, air(1500), sensors=parts, faults=[*map(parse_fault, faults)])
    return VirtualBoard(bench, speed=10, **options)


def survey_of(board):
    with hold(Port(board.port)) as session:
        return find_parts(session, PICO)


@pytest.mark.parametrize(
    "parts",
    [
        {"sgp30": 0x58, "sgp40": 0x59, "sht31": 0x44, "bme680": 0x77, "sps30-i2c": 0x69, "sen66": 0x6B},
        {"sgp41": 0x59, "sht40": 0x44, "bme688": 0x77, "sen55": 0x69, "pmsa003i": 0x12},
    ],
)
def test_parts_that_share_addresses_are_told_apart_and_not_disturbed(parts):
    events = []
    with virtual(parts, on_event=events.append) as board:
        assert survey_of(board).parts == parts
    notes = {(event.name, event.value) for event in events if event.kind == "note"}
    assert notes <= {("sgp41", "compensation 8000 6666")}  # it is asked by measuring


def test_a_part_that_answers_wrongly_is_reported_as_unknown():
    with virtual(["sht40", "sen66"], "bad-crc:sht40") as board:
        survey = survey_of(board)
    assert (list(survey.parts), survey.strangers) == (["sen66"], [0x44])


def test_a_part_that_is_gone_is_a_fault_through_later_flashes_until_it_is_listed(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    image = tmp_path / "flash"
    with virtual(["sgp40", "sht40"], image=image) as board:
        flash(PICO, board.port, profile="bushfire")
    assert "Parts: SHT40, SGP40.\nThis node can detect gas and heat but not smoke" in capsys.readouterr().out
    drivers = " ".join(live_files(read_image(image)))
    assert "sgp40" in drivers and not any(name in drivers for name in ("adafruit", "sgp30", "sen66", "sps30"))

    with virtual(["sgp40"], image=image) as board:
        for _ in range(2):
            flash(PICO, board.port, profile="bushfire")
            said = capsys.readouterr().out
            assert "the SHT40 is missing" in said and "state is normal" not in said
            assert "can detect gas but not smoke or heat" in said
        report = "\n".join(examine(Port(board.port), None))
        assert "SHT40      missing" in report and "Particles" not in report
        assert "can detect gas but not smoke or heat" in report
        while (sample := steady_sample(Port(board.port), 60)).time_s < 12:
            pass
        assert sample.faults == (("sht40", "absent"),)

        (tmp_path / "firenose.toml").write_text('[wiring]\nwithout = ["sht40"]')
        flash(PICO, board.port, profile="bushfire")
        assert "missing" not in capsys.readouterr().out
        assert not steady_sample(Port(board.port), 60).faults
