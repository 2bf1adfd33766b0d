"""Sequential Bayesian linear regression whose outputs are whole responses."""

from dataclasses import dataclass

import numpy as np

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
        """One step, O(q d^2), whatever came before."""
        cross = self._cross(design)
        gain = evidence.about_offset(design @ self.mean).through(cross @ design.T)
        self.mean = self.mean + gain.shift @ cross
        # Subtracting R'R keeps the covariance symmetric, so rounding cannot build up.
        values, vectors = np.linalg.eigh(gain.precision)
        used = values > 1e-12 * values[-1]
        root = (vectors[:, used] * np.sqrt(values[used])).T @ cross
        for start in range(0, len(self.mean), STRIP):
            self.covariance[start : start + STRIP] -= root[:, start : start + STRIP].T @ root

    def _cross(self, design: Array) -> Array:
        """`design @ covariance`, skipping each row's leading and trailing zeros: most of it."""
        used = design != 0
        spans = map(slice, used.argmax(1), design.shape[1] - used[:, ::-1].argmax(1))
        return np.array(
            [row[at] @ self.covariance[at] for row, at in zip(design, spans, strict=True)]
        )

    @classmethod
    def batch(
        cls, mean: Array, variance: Array, designs: Array, evidence: Evidence
    ) -> "Regression":
        """The posterior from independent priors and n instances at once; `designs` is (n, q, d)."""
        rows, precision = designs.reshape(-1, len(mean)), np.zeros((len(mean), len(mean)))
        weighted = evidence.precision @ designs
        for term in range(designs.shape[1]):
            used = designs[:, term].any(0)  # few of the weights
            precision[used] += designs[:, term, used].T @ weighted[:, term]
        covariance = np.linalg.inv(precision + np.diag(1 / variance))
        covariance = (covariance + covariance.T) / 2
        return cls(covariance @ (mean / variance + evidence.shift.ravel() @ rows), covariance)
