"""`make demo`: the whole path from training to the alarm pin, on a virtual board."""

import tempfile
import time
from contextlib import closing
from pathlib import Path

from host.data.scenarios import simulate
from host.deploy.boards import load_board
from host.deploy.flash import flash
from host.deploy.ports import Port
from host.deploy.stream import listen
from host.errors import FirenoseError
from host.formats.telemetry import Sample
from host.graph.store import save_model
from host.models.registry import train
from host.sim.bench import Bench
from host.sim.virtual import VirtualBoard
from host.tables import Column, RowLayout

_SPEED = 30
_ONSET_S = 120
_DURATION_S = 900
_ROW_S = 15
_PATIENCE_S = 120
_SAMPLES = RowLayout(
    *(Column(title, 6, is_right=True) for title in ("time s", "PM2.5", "TVOC", "mlp")),
    Column("state", 7),
    Column("alarm pin"),
)


def run_demo() -> None:
    """Raise unless the alarm pin rises in the simulated fire, and only then."""
    with tempfile.TemporaryDirectory(prefix="firenose-") as folder:
        _step("1. Training the mlp")
        model, model_path = train("mlp"), Path(folder, "mlp.json")
        save_model(model, model_path)
        print(f"Trained on {model.card['data']}")

        _step(
            "2. Freezing it, and flashing a virtual ESP32 (real MicroPython, simulated sensors) with mpremote"
        )
        fire = simulate("smouldering", 1, _DURATION_S, _ONSET_S, under_floor=True, dropouts=False)
        board, defaults = load_board("esp32"), Path(folder, "firenose.toml")
        defaults.touch()  # the user's own settings could name a real broker, which must not hear of this fire
        with VirtualBoard(Bench(board, fire.recording), speed=_SPEED) as virtual:
            flash(board, virtual.port, defaults, model=str(model_path))

            _step(f"3. Playing a SIMULATED smouldering fire from {_ONSET_S} s, at {_SPEED} times real time")
            alarm = _watch_until_alarm(Port(virtual.port))
            rise = virtual.wait_for(
                lambda event: (event.kind, event.name, event.value) == ("pin", "alarm", 1)
            )
    print(
        f"\nThe alarm pin (GPIO{board.pins.alarm}) rose at {rise.time_s:.0f} s, "
        f"{rise.time_s - _ONSET_S:.0f} s into the simulated fire. Cause: {alarm.cause}."
    )
    print("docs/results.md has the results on real recordings. For a real board: make flash BOARD=esp32")


def _step(title: str) -> None:
    print(f"\n{title}", flush=True)


def _watch_until_alarm(port: Port) -> Sample:
    print(_SAMPLES.header)
    deadline = time.monotonic() + _PATIENCE_S
    with closing(listen(port)) as messages:
        while time.monotonic() < deadline:
            sample = next(messages)
            if not isinstance(sample, Sample):
                continue
            if sample.alarm_pin or sample.time_s % _ROW_S == 0:
                print(_row(sample), flush=True)
            if sample.alarm_pin and sample.time_s < _ONSET_S:
                raise FirenoseError("the alarm rose in clean air, before the simulated fire")
            if sample.alarm_pin:
                return sample
    raise FirenoseError(f"the alarm did not rise within {_PATIENCE_S} s")


def _row(sample: Sample) -> str:
    values = sample.channels["pm2_5"], sample.channels["tvoc_ppb"], sample.scores.get("mlp")
    figures = ("-" if value is None else f"{value:g}" for value in values)
    return _SAMPLES.row(sample.time_s, *figures, sample.state, "HIGH" if sample.alarm_pin else "low")
