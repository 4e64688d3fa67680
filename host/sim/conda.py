"""python -m host.sim.conda SPEC FOLDER: installs a conda-forge package.

This has a process to itself because rattler's threads can abort an interpreter that is shutting down.
"""

import asyncio
import os
import sys

import rattler


async def install(spec: str, folder: str) -> None:
    """Make `folder` an environment with the package and all that it depends on."""
    records = await rattler.solve(["conda-forge"], [spec], virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, folder, show_progress=False)


if __name__ == "__main__":
    try:
        asyncio.run(install(*sys.argv[1:]))
    except Exception as error:  # noqa: BLE001 (rattler's errors share no narrower base)
        print(error, file=sys.stderr, flush=True)
        os._exit(1)
    os._exit(0)
