"""The scale on which the model sees solution quality, in place of log10 seconds."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from instaware.constants import EXPONENTIAL_SD
from instaware.records import Episode

RANGE = 1e4  # of the scale, so that one wild result cannot spoil the model


@dataclass(frozen=True)
class QualityScale:
    """Qualities of one `sign` are taken by their logarithm, since they mostly grow with the instance.
    One instance's runs then spread about as log runtimes do, and instances `between` times as far."""

    sign: int = 0
    origin: float = 0.0
    unit: float = 1.0
    between: float = 1.0

    @classmethod
    def fitted(cls, episodes: Iterable[Episode]) -> QualityScale:
        groups = [[r.quality for r in e.runs if r.quality is not None] for e in episodes]
        if not (groups := list(filter(None, groups))):
            return cls()
        signs = set(np.sign(np.concatenate(groups)))
        sign = int(signs.pop()) if len(signs) == 1 else 0
        values = [_logged(np.array(group), sign) for group in groups]
        means = np.array([own.mean() for own in values])
        squares = sum(np.square(own - own.mean()).sum() for own in values)
        within = math.sqrt(squares / max(sum(map(len, values)) - len(values), 1))
        unit = max(within or means.std(), 10 * means.std() / RANGE) or abs(means[0]) or 1.0
        unit /= EXPONENTIAL_SD
        return cls(sign, float(means.mean()), float(unit), max(float(means.std() / unit), 1.0))

    def to_model(self, quality: Any) -> Any:
        return np.clip((_logged(quality, self.sign) - self.origin) / self.unit, -RANGE, RANGE)

    def from_model(self, value: Any) -> Any:
        quality = value * self.unit + self.origin
        return self.sign * np.exp(np.minimum(self.sign * quality, 700)) if self.sign else quality


def _logged(quality: Any, sign: int) -> Any:
    """One of the other sign is, until the next fit, only very good or very bad."""
    return sign * np.log(np.maximum(sign * quality, 1e-300)) if sign else quality
