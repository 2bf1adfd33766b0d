"""Sequential Bayesian linear regression whose outputs are whole responses."""

from dataclasses import dataclass

import numpy as np

from instaware.model.gaussian import Array, Belief, Evidence


@dataclass
class Regression:
    """A Gaussian over d weights. A `design` (q, d) maps the weights to a response of q terms."""

    mean: Array
    covariance: Array

    def predict(self, design: Array) -> Belief:
        return Belief(design @ self.mean, design @ self.covariance @ design.T)

    def update(self, design: Array, evidence: Evidence) -> None:
        """One step, O(q d^2), whatever came before."""
        cross = design @ self.covariance
        gain = evidence.about_offset(design @ self.mean).through(cross @ design.T)
        self.mean = self.mean + gain.shift @ cross
        # Subtracting R'R keeps the covariance exactly symmetric, so rounding cannot build up.
        values, vectors = np.linalg.eigh(gain.precision)
        used = values > 1e-12 * values[-1]
        root = (vectors[:, used] * np.sqrt(values[used])).T @ cross
        self.covariance -= root.T @ root

    @classmethod
    def batch(
        cls, mean: Array, variance: Array, designs: Array, evidence: Evidence
    ) -> "Regression":
        """The posterior from independent priors and n instances at once; `designs` is (n, q, d)."""
        rows = designs.reshape(-1, len(mean))
        precision = rows.T @ (evidence.precision @ designs).reshape(rows.shape)
        covariance = np.linalg.inv(precision + np.diag(1 / variance))
        covariance = (covariance + covariance.T) / 2
        return cls(covariance @ (mean / variance + evidence.shift.ravel() @ rows), covariance)
