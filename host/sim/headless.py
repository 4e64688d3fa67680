"""Runs firmware on a virtual board with no serial port, as fast as the computer can."""

import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from host.data.sampling import sample_count
from host.errors import FirenoseError
from host.sim.bench import Bench
from host.sim.image import ROOT, board_environment, prepare_image, read_image
from host.sim.rig import BOOT, Rig
from host.sim.script import Cue
from host.sim.trace import TraceEntry, edges
from host.sim.wasm import wasm_command, write_files

Files = Mapping[str, str | bytes]
Runtime = Literal["unix", "wasm", "esp32-heap"]

# The WebAssembly build frees no garbage while the firmware runs, and its heap ends at 2 GB.
_LONGEST_WASM_RUN_S = 10_000


@dataclass(frozen=True)
class Result:
    """All that a board did in one run."""

    events: list[TraceEntry]
    files: dict[str, bytes]  # on the flash at the end; not from WebAssembly

    @property
    def lines(self) -> list[str]:
        return [str(event.value) for event in self.events if event.kind == "line"]

    @property
    def flash_writes(self) -> int:
        return int(self.events[-1].value)

    def edges(self, role: str = "alarm") -> list[tuple[float, int]]:
        return edges(self.events, role)


def run(bench: Bench, files: Files, *, image: Path | None = None, **options: Any) -> Result:
    """Collect all that `stream` yields; the options are its own."""
    with tempfile.TemporaryDirectory(prefix="firenose-") as folder:
        image = image or Path(folder, "flash")
        events = list(stream(bench, files, image=image, **options))
        return Result(events, read_image(image) if image.exists() else {})


def stream(
    bench: Bench,
    files: Files,
    *,
    seconds: float | None = None,
    resets: Sequence[float] = (),
    power_cuts: Sequence[float] = (),
    interrupts: Sequence[float] = (),
    cut_at_write: int | None = None,
    image: Path | None = None,
    runtime: Runtime = "unix",
) -> Iterator[TraceEntry]:
    """Power up with `files` on the flash, and run for `seconds` or to the end of the recording.

    The recording goes on through resets. `interrupts` are the times of Ctrl-C. The power fails halfway
    through flash write number `cut_at_write`, counted from 1. `image` keeps the flash for another run.
    """
    seconds = sample_count(bench.recording) if seconds is None else seconds
    times = {"reset": resets, "power": power_cuts, "interrupt": interrupts}
    cues = [Cue(time_s, "board", what) for what in times for time_s in times[what]]
    with tempfile.TemporaryDirectory(prefix="firenose-") as scratch:
        folder = Path(scratch)
        if runtime == "wasm":
            _check_fits_wasm(bench, seconds)
            rig = Rig(bench, folder, Path("/files/flash"), cues, None)
            rig.stop_at(seconds)
            yield from _boot_once(rig, _prepare_wasm(folder, files))
        else:
            image = (image or folder / "flash").absolute()
            prepare_image(image, bench.board, files)
            rig = Rig(bench, folder, image, cues, cut_at_write)
            rig.stop_at(seconds)
            yield from _boot_until_over(rig, rig.command() if runtime == "unix" else rig.esp32_heap_command())


def _boot_until_over(rig: Rig, command: list[str]) -> Iterator[TraceEntry]:
    while True:
        for event in _boot_once(rig, command):
            yield event
        if event.name == "over":
            return


def _boot_once(rig: Rig, command: list[str]) -> Iterator[TraceEntry]:
    rig.prepare_boot()
    with subprocess.Popen(
        command,
        cwd=rig.folder,
        env=board_environment(),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    ) as process:
        assert process.stdout
        line = ""
        try:
            for line in process.stdout:
                if not line[0].isdigit():
                    line += process.stdout.read()
                    break
                yield from rig.take(line)
        except BaseException:
            process.kill()
            raise
    if process.returncode or " end " not in line:
        raise FirenoseError(f"the virtual board crashed (exit status {process.returncode}) after: {line}")


def _check_fits_wasm(bench: Bench, seconds: float) -> None:
    if seconds > _LONGEST_WASM_RUN_S or bench.heap_bytes:
        raise FirenoseError(f"WebAssembly runs take no heap cap, and last at most {_LONGEST_WASM_RUN_S} s")


def _prepare_wasm(folder: Path, files: Files) -> list[str]:
    """Its flash is a folder in memory, so its run ends at the first reset."""
    shutil.copytree(ROOT / "host/sim/board", folder / "host/sim/board")
    (folder / "flash").mkdir()
    write_files(folder / "flash", files)
    shared = {name: (ROOT / name).read_bytes() for name in ("device/channels.py", "device/reading.py")}
    write_files(folder, shared | {"__main__.py": BOOT})
    return wasm_command(folder)
