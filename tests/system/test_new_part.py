"""The manual's recipe for a new part and channel, followed to the letter in a copy of the project."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
SCRIPT = Path(__file__).with_name("made_up_part.py")


def test_the_manuals_made_up_part_works_everywhere(tmp_path):
    for folder in "device", "host", "boards":
        shutil.copytree(ROOT / folder, tmp_path / folder)
    recipe = (ROOT / "docs/architecture.md").read_text(encoding="utf-8").partition("## Adding a sensor")[2]
    channel, driver, twin = re.findall(r"```python\n(.*?)```", recipe, re.DOTALL)
    channels = tmp_path / "device/channels.py"
    channels.write_text(channels.read_text("utf-8").replace("\nSLOTS =", channel + "\nSLOTS ="), "utf-8")
    (tmp_path / "device/sensors/co100.py").write_text(driver)
    (tmp_path / "host/sim/board/parts/co100.py").write_text(twin)

    script = shutil.copy(SCRIPT, tmp_path)  # so that it imports the copy
    done = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "Parts: CO100, SGP40." in done.stdout
