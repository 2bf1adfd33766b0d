"""Sequential Bayesian linear regression whose outputs are whole responses."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from instaware.model.gaussian import Array, Belief, Evidence

STRIP = 32  # rows updated at a time, so that they stay in the cache


@dataclass
class Regression:
    """A Gaussian over d weights. A `design` (q, d) maps the weights to a response of q terms."""

    mean: Array
    covariance: Array

    def predict(self, design: Array) -> Belief:
        return Belief(design @ self.mean, self._cross(design) @ design.T)

    def update(self, design: Array, evidence: Evidence) -> None:
        """One step, O(q d^2), whatever came before. Negated evidence takes a step back."""
        self.covariance = self.covariance.astype(float, copy=False)  # a prior ships as float32
        cross = self._cross(design)
        gain = evidence.about_offset(design @ self.mean).through(cross @ design.T)
        self.mean = self.mean + gain.shift @ cross
        # Subtracting R'R keeps the covariance symmetric, so rounding cannot build up.
        values, vectors = np.linalg.eigh(gain.precision)
        used = abs(values) > 1e-12 * abs(values).max()
        root = (vectors[:, used] * np.sqrt(abs(values[used]))).T @ cross
        signed = np.sign(values[used])[:, None] * root
        for start in range(0, len(self.mean), STRIP):
            self.covariance[start : start + STRIP] -= root[:, start : start + STRIP].T @ signed

    def _cross(self, design: Array) -> Array:
        """`design @ covariance`, skipping each row's leading and trailing zeros: most of it."""
        used, rows = design != 0, design.astype(self.covariance.dtype, copy=False)
        spans = map(slice, used.argmax(1), design.shape[1] - used[:, ::-1].argmax(1), strict=True)
        products = [row[at] @ self.covariance[at] for row, at in zip(rows, spans, strict=True)]
        return np.array(products, float)

    @classmethod
    def batch(
        cls,
        mean: Array,
        variance: Array,
        inputs: Array,
        term: NDArray[np.int64],
        evidence: Evidence,
    ) -> Regression:
        """Returns the posterior from independent priors and n instances at once.

        Weight j adds `inputs[:, j]`, of shape (n,), to term `term[j]` of the response.
        """
        precision = np.diag(1 / variance)
        for own in range(evidence.shift.shape[1]):
            weighted = evidence.precision[:, own, term] * inputs
            precision[term == own] += inputs[:, term == own].T @ weighted
        covariance = np.linalg.inv(precision)
        covariance = (covariance + covariance.T) / 2
        shift = (evidence.shift[:, term] * inputs).sum(0)
        return cls(covariance @ (mean / variance + shift), covariance)
