"""Only the owner's orders count, once each, and the owner believes only the node's replies."""

import hmac
import json
import random
from functools import partial

import pytest

from host.config.fleet import load_fleet
from host.deploy.broker import Heard
from host.deploy.requests import NoAnswer, Refused, ask
from host.deploy.updates import building
from host.deploy.updates.keys import key_path, node_key, read_owner_key
from host.deploy.updates.orders import Orders, encrypt
from host.errors import FirenoseError

# RFC 4231, cases 1 and 2, and RFC 7914, section 11
HMACS = [
    (b"\x0b" * 20, b"Hi There", "b0344c61d8db38535ca8afceaf0bf12b881dc200c9833da726e9376c2e32cff7"),
    (
        b"Jefe",
        b"what do ya want for nothing?",
        "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843",
    ),
]
STREAM = (
    "55ac046e56e3089fec1691c22544b605f94185216dde0465e68b9d57c20dacbc"
    "49ca9cccf179b645991664b39d77ef317c71b845b1e30bd509112041d3a19783"
)
ON_MICROPYTHON = """
from device.links.mqtt import signing
for key, nonce, data in %r:
    plain = bytearray(data)
    for start in range(0, len(plain), 32):
        signing.decrypt_block(key, nonce, plain, start)
    print(signing.hmac(key, data[:5], memoryview(data)[5:]).hex(), bytes(plain).hex())
"""


def test_micropython_agrees_with_the_published_vectors_and_with_the_standard_library(run_micropython):
    chance = random.Random(1)
    cases = [(key, b"", message) for key, message, _ in HMACS] + [(b"passwd", b"salt", bytes(64))]
    cases += [(chance.randbytes(32), chance.randbytes(16), chance.randbytes(n)) for n in (1, 31, 32, 65, 950)]
    found = [line.split() for line in run_micropython(ON_MICROPYTHON % cases).splitlines()]
    assert [found[0][0], found[1][0], found[2][1]] == [HMACS[0][2], HMACS[1][2], STREAM]
    assert found == [
        [hmac.digest(key, data, "sha256").hex(), encrypt(key, nonce, data).hex()]
        for key, nonce, data in cases
    ]


def greeted(estate, name):
    settings = load_fleet(estate.path).node(name).settings
    orders = Orders(estate, name, partial(node_key, read_owner_key(estate.path), settings))
    orders.greet()
    return orders


def held_back(estate, orders, *order, **options):
    """The body of an order that never reaches the node."""
    bodies = []
    estate.overhear = lambda request: bodies.append(request.partition(b"\n")[2]) or b"lost"
    with pytest.raises(NoAnswer):
        orders.send(*order, wait_s=1, **options)
    estate.overhear = lambda request: None
    return bodies[0]


def test_a_forged_replayed_or_stale_order_changes_nothing(estate):
    estate.write_fleet("hall", "loft")
    hall, _ = estate.add("hall"), estate.add("loft")
    estate.run(10)
    chance = random.Random(2)

    def is_refused(body, node="hall"):
        with pytest.raises(Refused, match="bad signature"):
            list(ask(estate, node, "update", body))
        return True

    genuine = held_back(estate, greeted(estate, "hall"), "write", "/firenose/b/x", False, data=b"1")
    forged = [genuine[:length] for length in (1, 31, 32, 48, len(genuine) - 1)] + [genuine + b"1"]
    forged += [
        genuine[:at] + bytes([genuine[at] ^ 1]) + genuine[at + 1 :] for at in range(0, len(genuine), 4)
    ]
    forged += [chance.randbytes(chance.randint(1, 1024)) for _ in range(20)]
    assert all(map(is_refused, forged)) and is_refused(genuine, "loft")
    assert "firenose/b/x" not in hall.files

    genuine = held_back(estate, greeted(estate, "hall"), "write", "/firenose/b/x", True, data=b"1")
    assert is_refused(genuine[:-1] + b"2") and list(ask(estate, "hall", "update", genuine))
    assert is_refused(genuine)

    stale = held_back(estate, greeted(estate, "hall"), "remove", "/firenose/b/x")
    for _ in range(4):  # greetings keep the service loaded
        estate.run(16)
        greeted(estate, "hall")
    assert is_refused(stale)
    hall.cut_power()
    estate.run(10)
    assert is_refused(genuine) and is_refused(stale)
    assert hall.files["firenose/b/x"] == b"1" and max(hall.gaps_s[0]) < 1.02


def test_even_the_owner_cannot_read_settings_or_write_outside_the_spare_bank(estate):
    estate.add("hall")
    estate.run(10)
    orders = greeted(estate, "hall")
    for name in "settings.json", "../state.0":
        with pytest.raises(Refused, match="secret"):
            orders.send("read", name)
    for path in "/main.py", "/firenose/a/x", "/firenose/b/../a/x":
        with pytest.raises(Refused, match="only the spare"):
            orders.send("write", path, True)


def test_a_changed_reply_is_not_believed(estate):
    estate.add("hall")
    estate.run(10)
    orders, get = greeted(estate, "hall"), estate.get
    assert json.loads(orders.send("read", "node.json"))["profile"] == "home"

    def changed(timeout):
        heard = get(timeout)
        return Heard(heard.topic, heard.message.replace(b"home", b"shed"), False)

    estate.get = changed
    with pytest.raises(NoAnswer, match="forged"):
        orders.send("read", "node.json")


def test_an_older_release_another_key_or_none_changes_nothing(estate, taught, monkeypatch):
    hall = estate.add("hall")
    estate.write_fleet("loft", shared="updates = false")
    loft = estate.add("loft")
    estate.write_fleet("hall", "loft")
    estate.run(10)
    with pytest.raises(FirenoseError, match="loft: it has no update key"):
        estate.update("loft", model=taught)
    monkeypatch.setattr(building, "version", lambda _: "0.0.9")
    with pytest.raises(FirenoseError, match=r"the older 0\.0\.9"):
        estate.update("hall", model=taught)
    key_path(estate.path).write_text("00" * 32)
    with pytest.raises(FirenoseError, match="does not come from this computer's"):
        estate.update("hall", model=taught)
    assert not [name for node in (hall, loft) for name in node.files if name.startswith("firenose/b")]
