"""Updates a fleet's nodes one at a time, and stops at the first that the update fails on."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from host.config.fleet import Fleet, NodeEntry
from host.deploy.broker import Broker
from host.deploy.bundle import Bundle
from host.deploy.install import clear_spare, place
from host.deploy.layout import BUILD_FILE
from host.deploy.plan import FlashOptions, make_plan
from host.deploy.recall import recall
from host.deploy.requests import Refused
from host.deploy.stores import sha256
from host.deploy.updates.building import rebuild, refuse_older
from host.deploy.updates.keys import keyed, node_key, read_owner_key
from host.deploy.updates.launchers import LEFTOVERS, for_trial, launcher
from host.deploy.updates.orders import Orders
from host.deploy.updates.remote_node import NotReady, RemoteNode
from host.deploy.updates.trial import judge, went_back
from host.errors import FirenoseError


def choose_nodes(fleet: Fleet, names: Sequence[str]) -> dict[str, NodeEntry]:
    """By MQTT id: the named nodes, or else all that take updates."""
    if fleet.sole and not fleet.sole.mqtt_id:  # such a node goes by its chip's number
        if not names:
            raise FirenoseError(
                f"{fleet.path} gives no MQTT id: name the node as `firenose monitor` shows it"
            )
        return dict.fromkeys(names, _updatable(fleet.sole))
    entries = [fleet.sole] if fleet.sole else [*fleet.nodes.values()]
    if names:
        known = fleet._replace(nodes={entry.settings.name or "": entry for entry in entries})
        if unknown := [name for name in names if not known.find(name)]:
            choices = " or ".join(entry.settings.name or str(entry.mqtt_id) for entry in entries)
            raise FirenoseError(f"{fleet.path} has no node {unknown[0]!r}: choose {choices}")
        return {str(entry.mqtt_id): _updatable(entry) for entry in filter(None, map(known.find, names))}
    chosen = {entry.mqtt_id: entry for entry in entries if entry.mqtt_id and entry.settings.updates}
    if not chosen:
        raise FirenoseError(f"no node in {fleet.path} has [links.mqtt] and takes updates: flash over USB")
    return chosen


def update(broker: Broker, fleet: Fleet, nodes: dict[str, NodeEntry], options: FlashOptions) -> None:
    """A node that is silent or busy is passed over, and named at the end."""
    owner_key, missed = read_owner_key(fleet.path), []
    for number, (mqtt_id, entry) in enumerate(nodes.items(), 1):
        name = entry.settings.name or mqtt_id
        say = partial(print, f"{name}:", flush=True)
        say(f"node {number} of {len(nodes)}.")
        node = RemoteNode(Orders(broker, mqtt_id, partial(node_key, owner_key, entry.settings)), say)
        try:
            own_options = options._replace(node=entry.settings.name, is_for_several=len(nodes) > 1)
            _update_node(node, fleet, entry, own_options, owner_key)
        except NotReady as error:
            say(f"not confirmed, since {error}.")
            missed.append(name)
        except FirenoseError as error:
            rest = "; the nodes after it were left alone" if number < len(nodes) else ""
            raise FirenoseError(f"{name}: {error}{rest}") from None
    if missed:
        raise FirenoseError(f"{', '.join(missed)} may not be up to date: run the command again")


def _updatable(entry: NodeEntry) -> NodeEntry:
    if not (entry.settings.links.mqtt and entry.settings.updates):
        raise FirenoseError(
            f"{entry.path} gives {entry.settings.name or 'this node'} no MQTT link, or sets updates = false: "
            "flash it over USB"
        )
    return entry


def _update_node(
    node: RemoteNode, fleet: Fleet, entry: NodeEntry, options: FlashOptions, owner_key: bytes
) -> None:
    node.patiently(lambda: None)
    if node.state.is_on_trial:
        node.say("finishing the trial of an earlier update.")
        judge(node, None)
    bundle = _build(node, fleet, entry, options, owner_key)
    if node.patiently(partial(_is_current, node, bundle)):
        node.say("up to date.")
        return
    before = node.state
    if before.launcher_hash != sha256(launcher(before.bank)):
        raise FirenoseError("its main.py has been edited, and an update would lose that: flash it over USB")
    _switch(node, for_trial(bundle, before.bank, entry.settings.watchdog))
    if node.state.bank == before.bank:
        raise went_back("the new firmware crashed, or did not reach the broker")
    node.say("on trial, until each model has scored.")
    judge(node, before.faults)
    node.say("updated.")


def _build(
    node: RemoteNode, fleet: Fleet, entry: NodeEntry, options: FlashOptions, owner_key: bytes
) -> Bundle:
    remembered, record = node.patiently(lambda: (recall(node, "micropython"), node.read(BUILD_FILE)))
    refuse_older(remembered)
    plan = make_plan(options, fleet, remembered)
    plan.settings.links.check_version(tuple(node.state.version))
    for note in plan.notes:
        node.say(note)
    plan = plan._replace(settings=keyed(plan.settings, owner_key, node.orders.salt))
    return rebuild(plan, entry, remembered, record)


def _is_current(node: RemoteNode, bundle: Bundle) -> bool:
    running = {name: sha for name, sha in node.hashes(node.state.bank).items() if name not in LEFTOVERS}
    wanted = {name: sha256(content) for name, content in bundle.files.items()}
    return (running, node.state.settings_hash) == (wanted, sha256(bundle.settings))


def _switch(node: RemoteNode, staged: Bundle) -> None:
    """Return once the node has been heard from after its restart, in whichever bank."""
    live, is_ordered = node.state.bank, False

    def attempt() -> bool:
        nonlocal is_ordered
        if node.state.bank != live or (is_ordered and not node.state.is_staged):
            return True
        is_ordered = False
        node.say("filling its spare bank, while it goes on detecting.")
        _, sent = place(node, staged, live)
        sent_kb = sum(len(staged.files[name]) for name in sent) // 1000
        node.say(f"sent {len(sent)} files, {sent_kb} kB; restarting.")
        is_ordered = True
        node.restart()
        return False

    try:
        while not node.patiently(attempt):
            pass
    except Refused as refusal:
        with suppress(FirenoseError):
            node.patiently(partial(clear_spare, node, "micropython"))
        needed_kb = sum(map(len, staged.files.values())) // 1000
        raise FirenoseError(
            f"it could not store the update ({refusal.reason!r}), and runs as before: "
            f"its file system needs room for {needed_kb} kB in {len(staged.files)} files"
        ) from None
