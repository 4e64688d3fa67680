"""Stored state on a store that, like FAT or nvm, can tear a write anywhere."""

import pytest

from device.storage import journal
from device.storage.journal import Journal
from host.formats.stored_logs import decode_events


class Store:
    def __init__(self):
        self.copies = {}
        self.writes = 0

    def read_store(self, name, offset, size):
        return self.copies.get(offset, b"\xff" * size)

    def check_store(self, name):
        pass

    def write_store(self, name, offset, *pieces):
        data = b"".join(pieces)
        assert len(data) <= 2048
        self.copies[offset] = data
        self.last = offset
        self.writes += 1


@pytest.fixture
def store(monkeypatch):
    monkeypatch.setattr(journal, "hal", Store())
    return journal.hal


def test_blank_memory_is_no_fault(store):
    fresh = Journal()
    assert (fresh.open(), fresh.fault) == ({}, None)


def test_a_write_torn_at_any_byte_leaves_the_record_before_it(store):
    first = Journal()
    for value in range(3):
        first.write({"value": value})
    torn, whole = store.last, store.copies[store.last]
    for length in range(len(whole) - 2):
        store.copies[torn] = whole[:length] + b"\xff" * 8
        second = Journal()
        assert second.open()["value"] == 1
        second.write({"value": 3})
        assert store.last == torn
        assert Journal().open()["value"] == 3


def test_a_fault_that_flaps_all_day_costs_a_bounded_number_of_writes(store):
    flapping = Journal()
    for second in range(86_400):
        flapping.log(second, "fault sgp30 absent")
        if flapping.is_due():
            flapping.write({})
    assert 48 <= store.writes <= 48 + 8
    assert 30 <= len(decode_events(store.copies.values())) <= 40


def test_the_oldest_events_make_room_for_a_large_model(store):
    crowded = Journal()
    for second in range(100):
        crowded.log(second, "warning gru-vae")
    crowded.write({"detector": [-123_456_789] * 160})
    assert decode_events(store.copies.values())[-1].time_s == 99
    assert len(Journal().open()["detector"]) == 160


def test_an_event_that_finds_no_memory_is_stored_later(store, monkeypatch):
    def refuse(_):
        raise MemoryError

    crowded = Journal()
    crowded.log(1, "warning mlp")
    with monkeypatch.context() as patched:
        patched.setattr(Journal, "_join_events", refuse)
        crowded.log(2, "alarm floor")
        crowded.write({})
        assert crowded.fault == "unwritable"
    crowded.write({})
    assert [event.text for event in decode_events(store.copies.values())] == ["warning mlp", "alarm floor"]


def test_a_check_that_finds_no_memory_is_no_fault(store, monkeypatch):
    def refuse(*_):
        raise MemoryError

    crowded = Journal()
    monkeypatch.setattr(store, "read_store", refuse)
    assert [crowded.is_due() for _ in range(40)] == [False] * 40
    assert crowded.fault is None
