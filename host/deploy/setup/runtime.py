"""Sees to it that a board runs MicroPython. Nothing is erased without the user's consent."""

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

from host.config.board_file import Board
from host.deploy.boards import check_match
from host.deploy.ports import Port, find_port, usb_ports
from host.deploy.probe import OLDEST, Probe, probe
from host.deploy.recall import Remembered, recall
from host.deploy.session import LostContact, NoPrompt, hold
from host.deploy.setup.images import ESP_OFFSETS, check_image, official_image
from host.deploy.setup.loaders import copy_to_drive, find_loader_drive, write_with_esptool
from host.deploy.stores import ReplStore
from host.errors import FirenoseError

_APPEARS_S = 30  # for a drive to be mounted, or for MicroPython's first start, which formats the flash
_POLL_S = 0.5
_BOOTSEL = "hold the Pico's BOOTSEL button while you plug it in, and run `firenose init` again"

Found = TypeVar("Found")


class ImageOrigin(NamedTuple):
    """Where MicroPython comes from."""

    firmware: Path | None = None
    mirror: str | None = None
    reinstall: bool = False

    def image(self, board: Board) -> Path:
        if not self.firmware:
            return official_image(board, self.mirror)
        check_image(self.firmware, board)
        return self.firmware


class Plugged(NamedTuple):
    """The board as it was found: on a serial port, or as a Pico's boot loader drive."""

    port: Port | None = None
    drive: Path | None = None
    found: Probe | None = None  # None: no Python answers
    remembered: Remembered = Remembered()

    def needs_runtime(self, source: ImageOrigin) -> bool:
        if not self.found or source.firmware or source.reinstall:
            return True
        return self.found.runtime != "micropython" or self.found.version < OLDEST["micropython"]


def look_at(board: Board, device: str | None, drive: Path | None) -> Plugged:
    """This changes nothing, and refuses a board with another chip."""
    is_pico = board.chip not in ESP_OFFSETS
    # A port that was named alone means that board, even if another waits in its boot loader.
    if is_pico and (drive or not device) and (loader := find_loader_drive(board, drive)):
        return Plugged(drive=loader)
    if is_pico and not device and not usb_ports():
        raise FirenoseError(f"no Pico found: {_BOOTSEL}; if its drive is not mounted by itself, mount it")
    port = find_port(device)
    try:
        with hold(port) as session:
            found = probe(session)
            remembered = recall(ReplStore(session), found.runtime)
    except NoPrompt:
        if is_pico:
            raise FirenoseError(f"no MicroPython on {port.device}: {_BOOTSEL}") from None
        return Plugged(port)
    if not found.could_be(board.model_copy(update={"runtime": found.runtime})):
        check_match(found, board)
    if is_pico and found.runtime != "micropython":
        raise FirenoseError(f"this is {found}: choose its own board or, to replace it, {_BOOTSEL}")
    return Plugged(port, None, found, remembered)


def consent_question(board: Board, plugged: Plugged, image: Path) -> str:
    """What the user must agree to: the image, the board, and what is lost."""
    place = plugged.port.device if plugged.port else plugged.drive
    old = plugged.found or "whatever it runs now"
    loss = "all of its files" if board.chip in ESP_OFFSETS else "perhaps its files"
    return f"Install {image.name} on the board at {place}? That erases {old}, and {loss}"


def install_runtime(
    board: Board, plugged: Plugged, image: Path, device: str | None, drive: Path | None
) -> Port:
    """Return the port at which MicroPython then answers."""
    others = {port.device for port in usb_ports()} - {plugged.port and plugged.port.device}
    if plugged.port and board.chip in ESP_OFFSETS:
        write_with_esptool(image, board, plugged.port)
    else:
        loader = plugged.drive or _enter_loader(board, plugged.port, drive)
        print(f"Copying {image.name} to {loader}.", flush=True)
        copy_to_drive(image, loader)

    def answering_port() -> Port | None:
        """A board with USB of its own can come back under another name."""
        new = [port for port in usb_ports() if port.device not in others]
        for port in [Port(device), *new] if device else new:
            with suppress(FirenoseError), hold(port):
                return port
        return None

    if port := _wait_for(answering_port):
        return port
    raise FirenoseError(
        f"{image.name} was written, but MicroPython does not answer: "
        "unplug the board, plug it in, and run `firenose init` again"
    )


def _enter_loader(board: Board, port: Port | None, drive: Path | None) -> Path:
    if not drive and find_loader_drive(board):
        raise FirenoseError("another Pico is in its boot loader: unplug one of the two")
    if port:
        with hold(port, _APPEARS_S) as session, suppress(LostContact):
            session.run("import machine; machine.bootloader()")
    if loader := _wait_for(lambda: find_loader_drive(board, drive)):
        return loader
    raise FirenoseError(
        "the Pico's drive has not appeared, and the board is NOT detecting: "
        "mount the drive and run `firenose init` again, or plug the board in afresh to keep it as it was"
    )


def _wait_for(look: Callable[[], Found | None]) -> Found | None:
    deadline = time.monotonic() + _APPEARS_S
    while not (found := look()) and time.monotonic() < deadline:
        time.sleep(_POLL_S)
    return found
