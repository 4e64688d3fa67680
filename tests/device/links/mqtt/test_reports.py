"""The backlog of reports, on MicroPython."""

import json
import random

OUTAGES = """
import json
from device.links.mqtt.reports import Reports
from device.status import Status
class Session:
    def publish_header(self, topic, length, retain):
        return b"%%d " %% length
for states in %r:
    reports, status = Reports('ü"' * 33, 10), Status()
    for status.time_s, status.state in enumerate(states):
        reports.watch(status)
        assert len(reports.backlog) <= 6
    told = []
    while reports.is_due(status):
        length, message = reports.packet(status, Session(), "state").split(b" ", 1)
        assert int(length) == len(message)
        told.append(message.decode())
        reports.delivered()
    print("[%%s]" %% ",".join(told))
"""


def test_however_long_the_outage_the_first_alarm_is_told_and_the_present_comes_last(run_micropython):
    dice = random.Random(1)
    outages = [dice.choices(range(3), k=dice.randint(1, 60)) for _ in range(200)]
    lines = run_micropython(OUTAGES % outages).splitlines()
    for states, told in zip(outages, map(json.loads, lines), strict=True):
        alarms_s = [report["time_s"] for report in told if report["state"] == "alarm"]
        assert alarms_s[:1] == [time_s for time_s, state in enumerate(states) if state == 2][:1]
        assert (told[-1]["state"], told[-1]["age_s"]) == (("normal", "warning", "alarm")[states[-1]], 0)
        onsets = sum(now == 2 != before for before, now in zip([0, *states], states, strict=False))
        assert told[-1]["alarms"] == onsets
