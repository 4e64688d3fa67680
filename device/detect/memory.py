"""An event and its frozen baselines as a list of integers, so that they survive a reset."""

from device.platform import const

if False:  # for type checkers only
    from device.detect.detector import Detector

# version, state, cause, witnesses, three baselines; then for each scorer: ID, count, baselines
_VERSION = const(1)
_HEAD = const(7)


def _causes(detector: "Detector") -> "list[str]":
    models = detector.alarm.model, detector.warning.model
    return ["floor", "sgp30"] + [model.NAME if model else "restored" for model in models] + ["particles"]


def save(detector: "Detector") -> "list[int]":
    # Normal air is not kept: after days switched off, an old baseline would make a rise out of nothing.
    if not detector.state:
        return [_VERSION, 0]
    causes = _causes(detector)
    cause = causes.index(detector.cause) if detector.cause in causes else 2
    values = [_VERSION, detector.state, cause, detector.witnesses] + list(detector.air.levels[:3])
    for scorer in detector.alarm, detector.warning:
        model = scorer.model
        values += [model.ID, model.BASELINES] + list(model.memory[: model.BASELINES]) if model else [0, 0]
    return values


def restore(detector: "Detector", values: "list[int]") -> None:
    if len(values) < _HEAD or values[0] != _VERSION or values[1] not in (1, 2):
        return
    causes = _causes(detector)
    detector.state, detector.cause = values[1], causes[values[2] % len(causes)]
    detector.witnesses = values[3] & 7
    for channel in range(3):
        detector.air.levels[channel] = values[4 + channel]
    rest = values[_HEAD:]
    for scorer in detector.alarm, detector.warning:
        if len(rest) < 2:
            return
        model, learned = scorer.model, rest[2 : 2 + rest[1]]
        if model and rest[0] == model.ID and len(learned) == model.BASELINES:
            for index, value in enumerate(learned):
                model.memory[index] = value
        rest = rest[2 + len(learned) :]
