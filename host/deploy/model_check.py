"""Has the board run each model before its bank goes live, while a crash still leads back to the old one."""

from pathlib import PurePosixPath

from host.deploy.bundle import Bundle
from host.deploy.session import BoardError, LostContact, ReplSession

_ROUNDS = 16  # of the known input's 16 seconds: enough to fill any model's windows
_ROUNDS_A_CALL = 2  # so that a slow model answers in time


class FailedCheck(BoardError):
    """A model crashed, hung, raised or computed wrongly on this board."""


def try_models(session: ReplSession, bundle: Bundle, bank: str) -> None:
    """Raise FailedCheck unless each model in `bank` gives the scores that it gave when it was frozen."""
    _call_firmware(session, bundle, "use_bank", bank)
    for name in (PurePosixPath(file).stem for file in bundle.files if "_model." in file):
        try:
            passed = session.call("model_check", "passes", name)
            for _ in range(_ROUNDS // _ROUNDS_A_CALL):
                session.call("model_check", "exercise", name, _ROUNDS_A_CALL)
        except LostContact:
            raise FailedCheck(f"{name} crashed or hung the board") from None
        except BoardError as error:
            raise FailedCheck(f"{name} failed: {error}", bundle.real_traceback(error.traceback)) from None
        if not passed:
            raise FailedCheck(f"{name} gave wrong scores for its known input")
    _call_firmware(session, bundle, "forget_crashes")


def _call_firmware(session: ReplSession, bundle: Bundle, function: str, *arguments: str) -> None:
    try:
        session.call("model_check", function, *arguments)
    except BoardError as error:
        raise FailedCheck(f"the firmware failed: {error}", bundle.real_traceback(error.traceback)) from None
