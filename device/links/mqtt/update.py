"""The `update` service: lets only the owner's orders through to `banks`.

An order is a tag, a nonce, a line of JSON (its name, whether its data is encrypted, its arguments) and data.
Each order is signed together with a challenge. That starts at random and then is the last order's tag, so
an order counts once, in its place, and on this node alone.
"""

import json
import os
from binascii import unhexlify
from hashlib import sha256

from device.detect.detector import NORMAL
from device.links.mqtt import borrow
from device.platform import const, ticks_diff, ticks_ms, unload

if False:  # for the type checker; the compiler drops it
    from typing import Any

    from device.links.mqtt import Job, Mqtt

_TAG_BYTES = const(32)
_NONCE_BYTES = const(16)
_CHALLENGE_LASTS_S = const(60)
_AFTER_SAMPLE_MS = const(300)  # what begins by then has time for a flash chip's slowest erase, 400 ms

_updater: "_Updater | None" = None


def serve(link: "Mqtt", body: bytes) -> "Job":
    """An empty body asks for the key's salt and the challenge."""
    global _updater
    _require_calm(link)
    if not _updater:
        updater = _Updater(link)
        yield from updater.load()
        _updater = updater
    _updater.expire()
    if body:
        yield from _updater.obey(body)
    else:
        yield _updater.salt + _updater.challenge


def _require_calm(link: "Mqtt") -> None:
    """An event needs the heap, and must not be cut by a restart."""
    global _updater
    status = link.status
    if status.state != NORMAL or status.rising or status.peer_alarm or status.testing:
        _updater = None
        raise ValueError("busy")


class _Updater:
    def __init__(self, link: "Mqtt") -> None:
        self._link = link
        self.challenge = b""
        self._expires_s = 0
        self._banks: Any = None  # a stranger's message is not worth its heap

    def load(self) -> "Job":
        yield from self._spare_time()
        from device.settings import open_settings

        unload("device.settings")
        self._open_settings = open_settings
        with open_settings() as file:
            stored = json.load(file).get("update_key")
        if not stored:
            raise ValueError("no key")
        self.salt, self._key = unhexlify(stored["salt"]), unhexlify(stored["key"])
        yield from self._spare_time()
        self._signing = borrow("signing")

    def expire(self) -> None:
        """An order that someone has held back is worth nothing later."""
        if self._link.status.time_s >= self._expires_s:
            self._set_challenge(os.urandom(_TAG_BYTES))

    def obey(self, body: bytes) -> "Job":
        """The reply is what the order yields, and then a tag over that."""
        signing, tag = self._signing, body[:_TAG_BYTES]
        expected = signing.hmac(self._key_for("order"), self.challenge, memoryview(body)[_TAG_BYTES:])
        if not signing.are_equal(tag, expected):
            raise ValueError("bad signature")
        self._set_challenge(tag)
        if not self._banks:
            yield from self._spare_time()
            self._banks = borrow("banks").Banks(self._link.status, self._spare_time, self._open_settings)
        line_end = body.index(b"\n", _TAG_BYTES + _NONCE_BYTES)
        order, is_secret, arguments = json.loads(body[_TAG_BYTES + _NONCE_BYTES : line_end])
        data = bytearray(memoryview(body)[line_end + 1 :])
        if is_secret:
            key, nonce = self._key_for("secret"), body[_TAG_BYTES : _TAG_BYTES + _NONCE_BYTES]
            for start in range(0, len(data), signing.DIGEST_BYTES):
                if start % (4 * signing.DIGEST_BYTES) == 0:
                    yield None
                signing.decrypt_block(key, nonce, data, start)
        said = sha256()
        for piece in self._banks.carry_out(order, arguments, data):
            said.update(piece or b"")
            yield piece
            _require_calm(self._link)
        self._set_challenge(tag)  # its time starts again, however long the order took
        yield signing.hmac(self._key_for("reply"), tag, said.digest())

    def _set_challenge(self, challenge: bytes) -> None:
        self.challenge, self._expires_s = challenge, self._link.status.time_s + _CHALLENGE_LASTS_S

    def _key_for(self, purpose: str) -> bytes:
        return self._signing.hmac(self._key, ("%s %s" % (purpose, self._link.id)).encode())

    def _spare_time(self) -> "Job":
        """Wait until a sample has just been taken, for a step that can outlast a poll."""
        yield None
        while ticks_diff(ticks_ms(), self._link.sampled_at_ms) > _AFTER_SAMPLE_MS:
            yield None
        _require_calm(self._link)
