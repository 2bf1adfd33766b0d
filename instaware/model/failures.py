"""Which settings crash: a probit regression over their terms, apart from the model of runtime."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from instaware.constants import FAILURE_MEAN, FAILURE_SD
from instaware.model.gaussian import Array, Belief, Observations, fit_sites

KEPT = 300  # of the latest runs that failed, and as many that did not


@dataclass(frozen=True)
class Failures:
    """A row a run. `levels` marks the constant terms."""

    levels: NDArray[np.bool_]
    keys: NDArray[np.str_]  # of their instances
    terms: Array
    failed: NDArray[np.bool_]

    @classmethod
    def empty(cls, levels: NDArray[np.bool_]) -> Failures:
        return cls(levels, np.zeros(0, "U32"), np.zeros((0, len(levels))), np.zeros(0, bool))

    def given(self, key: str, terms: Array, failed: list[bool]) -> Failures:
        """Returns it with these runs in place of the instance's earlier ones."""
        others = self.keys != key[:32]
        keys = np.append(self.keys[others], np.full(len(failed), key, "U32"))
        terms, flags = (
            np.vstack([self.terms[others], terms]),
            np.append(self.failed[others], failed),
        )
        kept = np.sort(np.concatenate([np.flatnonzero(flags == kind)[-KEPT:] for kind in (0, 1)]))
        return Failures(self.levels, keys[kept], terms[kept], flags[kept].astype(bool))

    @cached_property
    def belief(self) -> Belief | None:
        """A run fails if its terms times this, plus a standard normal, exceed zero. It is None
        until some run has failed."""
        if not self.failed.any():
            return None
        prior = Belief(
            np.where(self.levels, FAILURE_MEAN, 0.0),
            np.diag(np.where(self.levels, *FAILURE_SD) ** 2),
        )
        signed, count = self.terms * np.where(self.failed, 1, -1)[:, None], len(self.failed)
        seen = Observations(signed, np.zeros(count), np.zeros(count, bool), np.ones(count))
        return prior.given(fit_sites(prior, seen).evidence())
