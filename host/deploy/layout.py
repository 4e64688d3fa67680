"""Where Firenose sits on a board: two banks of firmware, and a launcher that names the live one."""

from host.config.board_file import Runtime

HOME = "/firenose"  # the node keeps its state and logs here too
SETTINGS = f"{HOME}/settings.json"
BANKS = (f"{HOME}/a", f"{HOME}/b")
BOARD_FILE = "board.json"  # in each bank, for `firenose doctor`
PARTS_FILE = "parts.json"  # in a bank: the parts that have been found on this board
IDENTITY_FILE = "node.json"  # in a bank: the release, the profile and the choice of model
MODEL_FILE = "model.json"  # in a bank: the user's own model, as it was saved
BUILD_FILE = "build.json"  # in a bank: the form of code and the parts that it was built for
SETTINGS_FILE = "settings.json"  # in a bank: an update's, which overrule SETTINGS until they replace it
LAUNCHERS: dict[Runtime, str] = {"micropython": "/main.py", "circuitpython": "/code.py"}

_LAUNCHER = """\
# Starts Firenose. Written by `firenose flash`, which keeps a copy if you change it.
import sys

sys.path.insert(0, "{bank}")
from device.main import run

run()
"""
_SAFE_MODE = b"""\
# Written by `firenose flash`. After a brownout, CircuitPython would wait in safe mode and detect nothing.
import microcontroller
import supervisor

if supervisor.runtime.safe_mode_reason != supervisor.SafeModeReason.USER:
    microcontroller.reset()
"""


def start_files(runtime: Runtime, bank: str) -> dict[str, bytes]:
    """What the runtime itself looks for in the root."""
    files = {LAUNCHERS[runtime]: _LAUNCHER.format(bank=bank).encode()}
    return files | {"/safemode.py": _SAFE_MODE} if runtime == "circuitpython" else files
