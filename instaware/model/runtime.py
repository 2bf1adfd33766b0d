"""The whole model: response = regression on the features + what like instances share + its own."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from instaware.model.basis import Basis
from instaware.model.gaussian import Array, Belief, Evidence, Observations, fit_sites
from instaware.model.memory import Memory
from instaware.model.regression import Regression


@dataclass
class Spreads:
    shared: Array  # covariance of the part of a response that like instances have in common
    own: Array  # of the part that is an instance's alone
    noise: Array  # variance of one run, by engine


@dataclass
class RuntimeModel:
    basis: Basis
    regression: Regression
    spreads: Spreads
    memory: Memory

    def __post_init__(self) -> None:
        # Planning, scoring and learning ask about the same instance in turn.
        self._latest: tuple[object, Belief] | None = None

    def predict(self, features: dict[str, float], key: str = "-") -> Belief:
        """The belief about an instance's response, its own earlier runs included."""
        latest = self._latest
        if not latest or latest[0] != (key, features):
            belief, row = self.blind(features, key), self.memory.find(key)
            belief = belief if row is None else belief.given(self.memory.evidence(row))
            latest = self._latest = (key, dict(features)), belief
        return latest[1]

    def blind(self, features: dict[str, float], key: str) -> Belief:
        """Without the instance's own runs, but for their small part in the regression."""
        position, doubt = self._locate(features)
        row = self.memory.find(key)
        line = self.regression.predict(self.basis.design(position))
        near = self._shared_part(position, row)
        slopes = self.basis.slopes(self.regression.mean)
        spread = near.covariance + self.spreads.own + slopes.T @ doubt @ slopes
        return Belief(line.mean + near.mean, line.covariance + spread)

    def familiarity(self, features: dict[str, float]) -> float:
        """Likeness, from 0 to 1, to the most similar instance remembered."""
        likeness = self.memory.neighbours(self._locate(features)[0], None)[1]
        return float(likeness.max(initial=0))

    def learn(self, features: dict[str, float], key: str, seen: Observations) -> None:
        evidence = fit_sites(self.predict(features, key), seen).evidence()
        self._latest = None
        spread = self.spreads.shared + self.spreads.own
        row = self.memory.find(key)
        if row is None:
            position, news = self._locate(features)[0], evidence.through(spread)
        else:  # an instance counts once, however often it comes back
            position, before = self.memory.positions[row], self.memory.evidence(row)
            evidence += before
            news = evidence.through(spread) - before.through(spread)
        self.regression.update(self.basis.design(position), news)
        self.memory.keep(key, position, evidence)

    def recognises(self, features: dict[str, float]) -> bool:
        """Whether these features are enough, because instances just like it supply the rest."""
        return not self._locate(features)[1].any()

    def _locate(self, features: dict[str, float]) -> tuple[Array, Array]:
        position, doubt = self.basis.standardise(features)
        known = np.diag(doubt) == 0
        if known.all() or (twins := self.memory.twins(position, known)) is None:
            return position, doubt
        return np.where(known, position, twins), np.zeros_like(doubt)

    def _shared_part(self, position: Array, row: int | None) -> Belief:
        """What neighbours' departures from the regression say about this instance's.

        They are measured against a common part, which the instance follows only as closely as
        its nearest neighbour is like it: a far cluster cannot make it certain, however large.
        """
        shared, own = self.spreads.shared, self.spreads.own
        rows, likeness = self.memory.neighbours(position, row)
        unknown = Belief(np.zeros(len(shared)), shared)
        if not len(rows):
            return unknown
        closest = likeness[0] ** 0.5
        tie = np.sqrt(likeness / likeness[0])
        lines = self.basis.functions(self.memory.positions[rows]) @ self.basis.table(
            self.regression.mean
        )
        apart = own + (1 - tie**2)[:, None, None] * shared
        said = self.memory.evidence(rows).about_offset(lines).through(apart)
        common = unknown.given(Evidence(np.tensordot(tie**2, said.precision, 1), tie @ said.shift))
        return Belief(
            closest * common.mean, closest**2 * common.covariance + (1 - closest**2) * shared
        )

    def arrays(self) -> dict[str, Any]:
        parts = {part.name: getattr(self, part.name) for part in fields(self)}
        return {
            f"{name}.{field.name}": getattr(part, field.name)
            for name, part in parts.items()
            for field in fields(part)
        }

    @classmethod
    def from_arrays(cls, arrays: Any) -> "RuntimeModel":
        parts: dict[str, Any] = {
            part.name: part.type(*(arrays[f"{part.name}.{f.name}"] for f in fields(part.type)))  # type: ignore
            for part in fields(cls)
        }
        parts["regression"].covariance = parts["regression"].covariance.astype(float, copy=False)
        return cls(**parts)
