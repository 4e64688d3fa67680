"""The channels that come from one part together, for where no list of parts says so, as in a recording."""

from typing import NamedTuple

from host.catalog.channels import GAS_SOURCES, NODE_CHANNELS
from host.catalog.parts import PARTS, Part, measured_channels
from host.catalog.profiles import PROFILES

_USUAL_PARTS = tuple(dict.fromkeys(name for profile in PROFILES.values() for name in profile.sensors))
_SIGNS_OF_FIRE = ("pm2_5", *GAS_SOURCES, "temperature_c")
# No profile asks for these, and a node of any profile has them if it finds a part that gives them.
OPTIONAL_CHANNELS = tuple(name for name in NODE_CHANNELS if name not in measured_channels(_USUAL_PARTS))


class Role(NamedTuple):
    """One part's job on a node, such as measuring the climate."""

    channels: tuple[str, ...]  # the one that matters most comes first
    simplest: Part  # gives that one, and takes the blame for a recording's faults
    fullest: Part  # gives them all

    @property
    def slots(self) -> tuple[int, ...]:
        return tuple(NODE_CHANNELS[name].slot for name in self.channels)


def _roles() -> dict[str, Role]:
    """The profiles' parts have the channels that they fill, and the simplest of the others have the rest."""
    roles: dict[str, Role] = {}
    for part in sorted(PARTS.values(), key=lambda part: len(part.slots)):
        wanted = NODE_CHANNELS if part.name in _USUAL_PARTS else OPTIONAL_CHANNELS
        filled = [name for name in wanted if NODE_CHANNELS[name].slot in part.slots]
        if not filled:
            continue
        main = next((name for name in _SIGNS_OF_FIRE if name in filled), filled[0])
        channels = tuple(dict.fromkeys([main, *filled]))
        role = roles.setdefault(main, Role(channels, part, part))
        if len(channels) > len(role.channels):
            roles[main] = role._replace(channels=channels, fullest=part)
    return roles


ROLES = _roles()  # by the channel that matters most
