"""Times the commands that users run, each as a whole process, on small and large inputs."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from host.data.scenarios import simulate
from host.data.writer import write_recording
from host.deploy.boards import load_board
from host.errors import FirenoseError
from host.sim.bench import Bench
from host.sim.virtual import VirtualBoard

_DAY_S = 86_400


@dataclass(frozen=True)
class Timing:
    """One command's time and peak memory."""

    task: str
    seconds: float
    peak_mb: float


def time_command(task: str, folder: Path, *arguments: object, repeats: int = 1) -> Timing:
    """The quickest of `repeats` runs of `firenose` in `folder`."""
    runs = [_run(folder, list(map(str, arguments))) for _ in range(repeats)]
    return Timing(task, *min(runs))


def _run(folder: Path, arguments: list[str]) -> tuple[float, float]:
    start, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile("w+") as errors:
        process = psutil.Popen(
            [sys.executable, "-m", "host", *arguments], cwd=folder, stdout=subprocess.DEVNULL, stderr=errors
        )
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, process.memory_info().rss)
            time.sleep(0.005)
        if process.returncode:
            errors.seek(0)
            raise FirenoseError(f"`firenose {' '.join(arguments)}` failed: {errors.read().splitlines()[-1]}")
    return time.perf_counter() - start, peak / 1e6


def time_commands(folder: Path) -> Iterator[Timing]:
    """Time each command, on inputs that are made in `folder`."""
    yield time_command("help", folder, "--help", repeats=5)
    for task, seconds in ("replay an hour", 3600), ("replay a day", _DAY_S), ("replay ten days", 10 * _DAY_S):
        path = folder / f"{seconds}.csv"
        write_recording(simulate("cooking", seed=1, duration_s=seconds).recording, path)
        yield time_command(task, folder, "replay", path, "--json", repeats=1 if seconds > _DAY_S else 3)
    for name in "mlp", "stft-gru":
        yield time_command(f"freeze {name}", folder, "freeze", name)
    if sys.platform != "win32":
        with VirtualBoard(Bench(load_board("esp32"), simulate("background", seed=1).recording)) as board:
            for task in "flash a virtual board", "flash it again":
                yield time_command(task, folder, "flash", "--board", "esp32", "--port", board.port)
    for name in "mlp", "gru-vae", "stft-gru", "classifier":
        yield time_command(f"train {name}", folder, "train", name)
