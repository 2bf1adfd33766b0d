"""The whole model: response = regression on the features + what like instances share + its own."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from instaware.constants import FOLLOWING, RELATED
from instaware.model.basis import Basis
from instaware.model.gaussian import Array, Belief, Evidence, Observations, fit_sites
from instaware.model.memory import Memory
from instaware.model.regression import Regression


@dataclass
class Spreads:
    shared: Array  # covariance of the part of a response that like instances have in common
    own: Array  # of the part that is an instance's alone
    noise: Array  # variance of one run, by engine and regime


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
        """Returns the belief about an instance's response, its own earlier runs included."""
        latest = self._latest
        if not latest or latest[0] != (key, features):
            position, missing = self._locate(features)
            line = self.regression.predict(self.basis.design(position))
            near = self._shared_part(position, key)
            slopes = self.basis.slopes(self.regression.mean)
            spread = near.covariance + self.spreads.own + slopes.T @ missing @ slopes
            belief = Belief(line.mean + near.mean, line.covariance + spread)
            for row in self.memory.find(key):
                belief = belief.given(self.memory.evidence(row))
            latest = self._latest = (key, dict(features)), belief
        return latest[1]

    def familiarity(self, features: dict[str, float]) -> float:
        """Returns the similarity, from 0 to 1, to the nearest instance remembered."""
        return float(self.memory.neighbours(self._locate(features)[0])[1].max(initial=0))

    def relatives(self, features: dict[str, float], key: str, shipped: bool = True) -> list[str]:
        """Returns the keys of the other instances that may be of its family, nearest first."""
        rows, similarity = self.memory.neighbours(self._locate(features)[0], key)
        rows = rows[(similarity > RELATED) & (shipped | (self.memory.met[rows] > 0))]
        return list(dict.fromkeys(self.memory.keys[rows].tolist()))

    def family_size(self, features: dict[str, float], key: str) -> int:
        return self.memory.family_size(self._locate(features)[0], key)

    def learn(self, features: dict[str, float], key: str, seen: Observations) -> None:
        """Takes in an instance. To replace what an earlier call said of it, `forget` it first."""
        evidence = fit_sites(self.predict(features, key), seen).evidence()
        self._weigh(self.memory.keep(key, self._locate(features)[0], evidence), add=True)

    def forget(self, key: str, shipped: bool = True) -> None:
        """Takes an instance's runs out of the regression and the memory. Later instances keep the
        weights that they got beside it."""
        for row in self.memory.find(key):
            if shipped or self.memory.met[row]:
                self._weigh(row, add=False)
                self.memory.drop(row)

    def recognises(self, features: dict[str, float]) -> bool:
        """Returns whether near duplicates of the instance can supply its missing features."""
        return not self._locate(features)[1].any()

    def _weigh(self, row: int, add: bool) -> None:
        news = self.memory.evidence(row).through(self.spreads.shared + self.spreads.own)
        self.regression.update(
            self.basis.design(self.memory.positions[row]),
            news.times(self.memory.weights[row] * (1 if add else -1)),
        )
        self._latest = None

    def _locate(self, features: dict[str, float]) -> tuple[Array, Array]:
        position, missing = self.basis.standardise(features)
        known = np.diag(missing) == 0
        if known.all() or (others := self.memory.near_duplicates(position, known)) is None:
            return position, missing
        return np.where(known, position, others), np.zeros_like(missing)

    def _shared_part(self, position: Array, key: str) -> Belief:
        """What neighbours' departures from the regression say about this instance's: first the
        shipped ones, and then the user's. Taken together, a near one of the user's would lend its
        closeness to what only far ones have shown."""
        rows, similarity = self.memory.neighbours(position, key)
        belief = Belief(np.zeros(len(self.spreads.shared)), self.spreads.shared)
        for which in (self.memory.met[rows] == 0, self.memory.met[rows] > 0):
            if which.any():
                belief = self._given_neighbours(belief, rows[which], similarity[which])
        return belief

    def _given_neighbours(
        self, prior: Belief, rows: NDArray[np.int64], similarity: Array
    ) -> Belief:
        """They are measured against a common part, which the instance follows only as closely as
        its nearest neighbour is like it: a far cluster cannot make it certain, however large."""
        closest, tie = similarity[0] ** FOLLOWING, np.sqrt(similarity / similarity[0])
        table = self.basis.table(self.regression.mean)
        lines = self.basis.functions(self.memory.positions[rows]) @ table + prior.mean
        apart = self.spreads.own + (1 - tie**2)[:, None, None] * prior.covariance
        said = self.memory.evidence(rows).about_offset(lines).through(apart)
        pooled = Evidence(np.tensordot(tie**2, said.precision, 1), tie @ said.shift)
        common = Belief(0 * prior.mean, prior.covariance).given(pooled)
        spread = closest**2 * common.covariance + (1 - closest**2) * prior.covariance
        return Belief(prior.mean + closest * common.mean, spread)

    def carried_over(self, blank: RuntimeModel, source: NDArray[np.int64]) -> RuntimeModel:
        """Fills in `blank`, a model with other terms, and returns it. Its term `t` is term
        `source[t]` of this one, or is new if that is negative."""
        new = np.flatnonzero(source >= 0)
        old = source[new]
        weights = [
            np.concatenate([np.flatnonzero(model.basis.pairs[1] == term) for term in terms])
            for model, terms in ((blank, new), (self, old))
        ]
        to, of = np.ix_(weights[0], weights[0]), np.ix_(weights[1], weights[1])
        blank.regression.mean[weights[0]] = self.regression.mean[weights[1]]
        blank.regression.covariance[to] = self.regression.covariance[of]
        to, of = np.ix_(new, new), np.ix_(old, old)
        blank.spreads.shared[to], blank.spreads.own[to] = (
            self.spreads.shared[of],
            self.spreads.own[of],
        )
        known, size = self.memory.evidence(np.arange(len(self.memory.keys))), len(source)
        moved = Evidence(
            np.zeros((len(known.shift), size, size)), np.zeros((len(known.shift), size))
        )
        moved.precision[:, new[:, None], new] = known.precision[:, old[:, None], old]
        moved.shift[:, new] = known.shift[:, old]
        blank.memory = blank.memory.holding(
            self.memory.keys.tolist(), self.memory.positions, moved, self.memory.weights
        )
        return blank

    def arrays(self) -> dict[str, Any]:
        parts = {part.name: getattr(self, part.name) for part in fields(self)}
        return {
            f"{name}.{field.name}": getattr(part, field.name)
            for name, part in parts.items()
            for field in fields(part)
        }

    @classmethod
    def from_arrays(cls, arrays: Any) -> RuntimeModel:
        parts: dict[str, Any] = {
            part.name: part.type(*(arrays[f"{part.name}.{f.name}"] for f in fields(part.type)))  # type: ignore
            for part in fields(cls)
        }
        return cls(**parts)
