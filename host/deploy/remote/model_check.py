"""Runs a model from a bank that is not live yet, for host.deploy.model_check."""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from host.deploy.remote.lease import feed


def use_bank(bank: str) -> None:
    for name in list(sys.modules):  # the old firmware's, if the board could not be given a soft reset
        if name.startswith("device") or name.endswith("_model"):
            del sys.modules[name]
    sys.path.insert(0, bank)
    __import__("device.node")  # now, so that a fault of the firmware is not taken for a model's


def passes(name: str) -> bool:
    from device.detect.known_input import passes_known_input

    return passes_known_input(__import__(name))


def exercise(name: str, rounds: int) -> None:
    """Play the known input over and over, since a model with long windows computes little at first."""
    from device.detect.known_input import fill_known_input
    from device.reading import new_reading

    model, reading = __import__(name), new_reading()
    for _ in range(rounds):
        for second in range(len(model.KNOWN_SCORES)):
            feed()
            fill_known_input(reading, second)
            model.step(reading, 0)


def forget_crashes() -> None:
    """They were the old firmware's."""
    from device.restarts import forget

    forget()
