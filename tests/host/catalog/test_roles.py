from host.catalog.channels import CHANNELS, NODE_CHANNELS, TYPICAL
from host.catalog.profiles import PROFILES
from host.catalog.roles import ROLES


def test_each_reported_channel_has_one_role():
    assert sorted(name for role in ROLES.values() for name in role.channels) == sorted(NODE_CHANNELS)


def test_a_recordings_faults_are_blamed_on_the_usual_parts():
    usual = {
        "pm2_5": "particles",
        "tvoc_ppb": "sgp30",
        "voc_ticks": "sgp40",
        "gas_ohm": "bme680",
        "temperature_c": "sht31",
    }
    assert {main: ROLES[main].simplest.fault_name for main in usual} == usual
    assert (PROFILES["home"].thermometer, PROFILES["bushfire"].thermometer) == ("sht31", "bme680")


def test_typical_values_are_above_zero_and_within_the_limits():
    for name, channel in CHANNELS.items():
        assert all(value > 0 and channel.low <= value <= channel.high for value in TYPICAL[name]), name
