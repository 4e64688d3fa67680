"""The files that give new firmware one start, and lead back to the old firmware unless it is kept.

They wait in the spare bank, and each takes its turn as /main.py by one rename: `trial.py` at the switch,
`back.py` as the first act of the trial, and then `kept.py` if the trial is passed or `old.py` if it is not.
"""

from dataclasses import replace
from pathlib import Path

from host.deploy.bundle import Bundle
from host.deploy.install import spare_bank
from host.deploy.layout import LAUNCHERS, SETTINGS_FILE, start_files
from host.deploy.remote import guard

_GUARD_FILE = "guard.py"
LEFTOVERS = (_GUARD_FILE, SETTINGS_FILE, "old.py")  # in a bank, after a cut just as it was kept

# `live_bank` looks for a bank in double quotes, and must find the old one here.
_TRIAL = """\
# Starts Firenose on trial. Written by `firenose update`.
import os
import sys

statuses = []
try:
    os.rename('{new}/back.py', '/main.py')
except OSError:  # with no way back there is no trial
    sys.path.insert(0, "{old}")
    arguments = ()
else:
    sys.path.insert(0, '{new}')
    timer = __import__('guard').start('{new}/kept.py', statuses, {feeds})
    del sys.modules['guard']
    arguments = (statuses.append,)
from device.main import run

run(*arguments)
"""
_BACK = """\
# Starts Firenose as it was before a trial. Written by `firenose update`.
import os
import sys

sys.path.insert(0, "{old}")
try:
    os.rename('{new}/old.py', '/main.py')
    from device.restarts import forget

    forget()  # or a crash of the new model would keep the old one from running
except Exception:
    pass
from device.main import run

run()
"""


def launcher(bank: str) -> bytes:
    """The ordinary one."""
    return start_files("micropython", bank)[LAUNCHERS["micropython"]]


def for_trial(bundle: Bundle, live: str, has_watchdog: bool) -> Bundle:
    """All that the spare bank is to hold at the switch."""
    spare = spare_bank(live)
    files = {
        SETTINGS_FILE: bundle.settings,
        _GUARD_FILE: Path(guard.__file__).read_bytes(),
        "back.py": _BACK.format(old=live, new=spare).encode(),
        "old.py": launcher(live),
        "kept.py": launcher(spare),
        "trial.py": _TRIAL.format(old=live, new=spare, feeds=not has_watchdog).encode(),
    }
    return replace(bundle, files=bundle.files | files)
