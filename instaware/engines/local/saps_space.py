"""SAPS's parameters, and the coordinates in which its runtime is simple.

Scaling heats a search and smoothing cools it. Too hot, it wanders far above any model; too cold,
it freezes among a few clauses. The best settings lie in a narrow valley between the two.
"""

import math

from instaware.records import Params
from instaware.space import Space
from instaware.space.parameters import Real

ALPHA = Real("alpha", 1.02, 2.5, origin=1, limits=(1, 100))
RHO = Real("rho", 0, 0.99, origin=1.02, limits=(0, 1))
PSMOOTH = Real("psmooth", 0.005, 0.4, origin=-0.002, limits=(0, 1))
WP = Real("wp", 0, 0.4, origin=-0.02, limits=(0, 1))
SAPS_DEFAULTS: Params = {"alpha": 1.3, "rho": 0.8, "psmooth": 0.05, "wp": 0.01}

# A polynomial is too blunt for the valley, so bumps lie across where formulas have it.
BUMPS = (-0.4, -0.22, -0.04, 0.14, 0.32, 0.5, 0.75)
BUMP_WIDTH = 0.13


def coldness(params: Params) -> float:
    """log10 of smoothing over scaling, from where a typical formula freezes.

    That point moves with the size of the two steps; the constants come from training scans.
    """
    scaling, smoothing = math.log(float(params["alpha"])), math.log(2 - float(params["rho"]))
    freezing = 0.04 + 0.2 * scaling + 0.08 * smoothing
    return math.log10(0.03 + float(params["psmooth"]) * smoothing / max(scaling, 1e-3) / freezing)


def _encode(params: Params) -> list[float]:
    cold = coldness(params)
    rest = (p.coordinate(params[p.name]) for p in (ALPHA, RHO, WP))
    bumps = (math.exp(-(((cold - at) / BUMP_WIDTH) ** 2) / 2) for at in BUMPS)
    return [cold, *rest, 1, *bumps]


_COLD, _ALPHA, _RHO, _WP, _ONE = range(5)
_TERMS = (
    (),
    *((first,) for first in (_COLD, _ALPHA, _RHO, _WP)),
    *((first, first) for first in (_COLD, _ALPHA, _WP)),
    *((_COLD, other) for other in (_ALPHA, _WP)),
    (_COLD, _COLD, _COLD),
    # As products, which the model expects to be smaller and ties to fewer features.
    *((_ONE, _ONE + 1 + bump) for bump in range(len(BUMPS))),
)
SAPS_SPACE = Space((ALPHA, RHO, PSMOOTH, WP), _encode, _TERMS, SAPS_DEFAULTS)
