"""probSAT's parameters, and the coordinates in which its runtime is simple."""

import math

from instaware.records import Params
from instaware.space import Space
from instaware.space.parameters import Choice, Real

FUNCTION = Choice("function", ("poly", "exp"))
CB = Real("cb", 1.8, 6, origin=1, limits=(1, 100))
EPS = Real("eps", 0.7, 1.2, origin=0, limits=(0.01, 100))
PROBSAT_DEFAULTS: Params = {"function": "poly", "cb": 2.06, "eps": 0.9}
# On large uniform 3-SAT the optimum, at the defaults, is too narrow for a polynomial. So a bump of
# this width, in the coordinates of cb and eps, lies on it.
BUMP_WIDTH = 0.04, 0.25


def published(longest: int) -> Params:
    """Returns Balint and Schöning's constants, which go by the longest clause."""
    if longest <= 3:
        return PROBSAT_DEFAULTS
    return {"function": "exp", "cb": {4: 2.85, 5: 3.7, 6: 5.1}.get(longest, 5.4)}


def _polynomial(params: Params) -> tuple[float, float]:
    # The cb that, with an eps of 1, prefers no break over one break as strongly.
    equivalent = float(params["cb"]) * math.log2(1 + 1 / float(params["eps"]))
    return CB.coordinate(max(equivalent, 1)), EPS.coordinate(params["eps"])


_OPTIMUM = _polynomial(PROBSAT_DEFAULTS)


def _encode(params: Params) -> list[float]:
    if params["function"] == "exp":
        return [-1, 0, CB.coordinate(params["cb"]), 0, 0]
    cb, eps = here = _polynomial(params)
    distance = sum(((a - b) / w) ** 2 for a, b, w in zip(here, _OPTIMUM, BUMP_WIDTH, strict=True))
    return [1, cb, 0, eps, math.exp(-distance / 2)]


PROBSAT_SPACE = Space(
    (FUNCTION, CB, EPS),
    _encode,
    ((), (0,), (1,), (2,), (3,), (4,), (1, 1), (2, 2), (1, 1, 1)),
    PROBSAT_DEFAULTS,
    {"eps": lambda params: params["function"] == "poly"},
)
