"""A convex region of a model's features in which its alarm score is 0. Elsewhere the model is unchanged.

Retraining would move the score in all air. This cannot add a false alarm, and cannot touch a fire that goes
beyond the event in any respect. Warnings stay as they were.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.optimize import nnls

from device.detect.floor import STEPS
from host.graph.model import Model
from host.graph.ops import Combine, Dense, Floats, View
from host.replay.episodes import Flags, accumulated

CARD_KEY = "taught"  # one entry for each exemption, in order
_OPS_OF_ONE = 3
_SLACK = 0.02  # between the points and a face, in the features' units
_EDGE = 1 / 32  # beyond a face, within which the score comes back
_MOST_CUTS = 12
_TRIED_SECONDS = 3
_HULL_POINTS = 1500
_HULL_WEIGHT = 100  # that holds the sum of a mixture's shares at 1


class Region(NamedTuple):
    """The points x for which `normals @ x <= limits`."""

    normals: Floats  # (faces, features)
    limits: Floats  # (faces,)

    def is_beyond(self, points: Floats) -> Flags:
        """(points, faces)"""
        return points @ self.normals.T - self.limits >= _EDGE


class Deadline(NamedTuple):
    """The seconds in which a fire must raise the alarm."""

    points: Floats  # (seconds, features)
    is_high: Flags  # the score, without this exemption
    weight: float  # against other deadlines, when there are too few faces for all

    def met_by_face(self, region: Region) -> Flags:
        """For each face, whether the fire is high and beyond it for STEPS seconds in a row."""
        passes = self.is_high[:, None] & region.is_beyond(self.points)
        return np.asarray(sliding_window_view(passes, STEPS, axis=0).all(axis=2).any(axis=0))

    def is_met(self, region: Region) -> bool:
        return bool(accumulated(self.is_high & region.is_beyond(self.points).any(axis=1)).any())


def region_around(points: Floats, model: Model, deadlines: Iterable[Deadline]) -> Region:
    """The box around the points, cut back towards them for each fire that it would hide.

    A fire that lies among the points cannot be freed, so the caller must check the result.
    """
    identity = np.eye(points.shape[1])
    normals = np.concatenate([identity, -identity])
    limits = (points @ normals.T).max(axis=0) + _SLACK
    reach = [max(f.high, f.absent) for f in model.features] + [-min(f.low, f.absent) for f in model.features]
    region = Region(normals[limits < reach], limits[limits < reach])
    hidden = [deadline for deadline in deadlines if not deadline.is_met(region)]
    weights = np.array([deadline.weight for deadline in hidden])
    cuts = [cut for deadline in hidden for cut in _cuts(points, deadline)]
    if not cuts:
        return region
    every_cut = Region(*map(np.concatenate, zip(*cuts, strict=True)))
    frees = np.array([deadline.met_by_face(every_cut) for deadline in hidden]).T
    for _ in range(_MOST_CUTS):
        if not frees.any():
            break
        best = int((frees @ weights).argmax())
        region = Region(*map(np.concatenate, zip(region, cuts[best], strict=True)))
        frees = frees & ~frees[best]
    return region


def _cuts(points: Floats, deadline: Deadline) -> Iterable[Region]:
    """For some of the fire's seconds, the face that parts it most widely from the points."""
    some = points[:: 1 + len(points) // _HULL_POINTS]
    mixtures = np.vstack([some.T, np.full(len(some), _HULL_WEIGHT)])
    high = deadline.points[deadline.is_high]
    for point in high[np.linspace(0, len(high) - 1, _TRIED_SECONDS).astype(int)] if len(high) else ():
        shares, distance = nnls(mixtures, np.append(point, _HULL_WEIGHT))
        if distance > _SLACK:
            normal = (point - shares @ some)[None] / distance
            yield Region(normal, (points @ normal.T).max(axis=0) + _SLACK)


def exempted(model: Model, region: Region, note: str) -> Model:
    """The model with this exemption after those that it has."""
    count, faces, outputs = len(model.ops), len(region.limits), model.output.index.size
    is_alarm = np.arange(outputs) == 0
    features = View(0, np.arange(len(model.features))[None])
    beyond = Dense(features, region.normals / _EDGE, -region.limits / _EDGE, 0, 1)
    passes = Dense(
        View(count + 1, np.arange(faces)[None]), np.outer(is_alarm, np.ones(faces)), 1.0 - is_alarm, 0, 1
    )
    scores = Combine(model.output, "*", View(count + 2, np.arange(outputs)), 0, 1)
    return replace(
        model,
        ops=(*model.ops, beyond, passes, scores),
        output=View(count + _OPS_OF_ONE, np.arange(outputs)),
        card=model.card | {CARD_KEY: [*taught_notes(model), note]},
    )


def taught_notes(model: Model) -> list[str]:
    """The card's note on each event that the model has been taught."""
    notes = model.card.get(CARD_KEY)
    return list(map(str, notes)) if isinstance(notes, list) else []


def untaught(model: Model) -> Model:
    """The model as it was before its first exemption."""
    for _ in taught_notes(model):
        if model.ops and isinstance(last := model.ops[-1], Combine):
            model = replace(model, ops=model.ops[:-_OPS_OF_ONE], output=last.x)
    return replace(model, card={key: value for key, value in model.card.items() if key != CARD_KEY})
