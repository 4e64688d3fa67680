"""Signed orders to one node, and its signed replies. `device.links.mqtt.update` has the other end."""

import hashlib
import hmac
import json
import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from queue import Empty

from device.links.mqtt.commands import PIECE_BYTES
from host.deploy.broker import Broker
from host.deploy.requests import NoAnswer, Refused, ask
from host.deploy.updates.keys import SALT_BYTES

_TAG_BYTES = 32
_NONCE_BYTES = 16
_LARGEST_REPLY_BYTES = 8_000_000  # more than any board's file system
ANSWER_S = 15


def encrypt(key: bytes, nonce: bytes, data: bytes) -> bytes:
    """HMAC-SHA256 in counter mode, which is what PBKDF2 gives with one iteration."""
    stream = hashlib.pbkdf2_hmac("sha256", key, nonce, 1, len(data) or 1)
    return bytes(byte ^ mask for byte, mask in zip(data, stream, strict=False))


class Orders:
    """Greet the node first, and again after any error. `key_from` gives the node's key from its salt."""

    def __init__(self, broker: Broker, node: str, key_from: Callable[[bytes], bytes]) -> None:
        self.node, self.salt = node, b""
        self._broker, self._key_from = broker, key_from
        self._challenge = b""

    def greet(self) -> None:
        """The answer is not signed. A false one only makes the next order fail."""
        answer = self._ask(b"", ANSWER_S)
        self.salt, self._challenge = answer[:SALT_BYTES], answer[SALT_BYTES:]

    def send(
        self, name: str, *arguments: object, data: bytes = b"", secret: bool = False, wait_s: float = ANSWER_S
    ) -> bytes:
        """The node's reply. Raises NoAnswer for one that the node did not sign."""
        nonce = secrets.token_bytes(_NONCE_BYTES)
        data = encrypt(self._key_for("secret"), nonce, data) if secret else data
        signed = nonce + _order_line(name, secret, arguments) + data
        self._challenge = tag = self._sign("order", self._challenge + signed)
        answer = self._ask(tag + signed, wait_s)
        reply, its_tag = answer[:-_TAG_BYTES], answer[-_TAG_BYTES:]
        if not hmac.compare_digest(its_tag, self._sign("reply", tag + hashlib.sha256(reply).digest())):
            raise NoAnswer(f"the reply from {self.node} was cut or forged")
        return reply

    def room(self, name: str, *arguments: object) -> int:
        """The most bytes of data that fit in such an order."""
        return PIECE_BYTES - _TAG_BYTES - _NONCE_BYTES - len(_order_line(name, False, arguments))

    def pause(self, seconds: float) -> None:
        """Drops what the broker sends meanwhile, which would otherwise pile up."""
        deadline = time.monotonic() + seconds
        with suppress(Empty):
            while (left_s := deadline - time.monotonic()) > 0:
                self._broker.messages.get(timeout=left_s)

    def _ask(self, body: bytes, wait_s: float) -> bytes:
        answer = bytearray()
        for piece in ask(self._broker, self.node, "update", body, wait_s):
            answer += piece
            if len(answer) > _LARGEST_REPLY_BYTES:
                raise Refused(self.node, "update", "a reply without end")
        return bytes(answer)

    def _sign(self, purpose: str, message: bytes) -> bytes:
        return hmac.digest(self._key_for(purpose), message, "sha256")

    def _key_for(self, purpose: str) -> bytes:
        return hmac.digest(self._key_from(self.salt), f"{purpose} {self.node}".encode(), "sha256")


def _order_line(name: str, secret: bool, arguments: tuple[object, ...]) -> bytes:
    return json.dumps([name, secret, arguments], separators=(",", ":")).encode() + b"\n"
