"""How short SAPS runs fare under contrasting settings."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from instaware.engines.interface import Probe
from instaware.engines.local.saps_space import SAPS_DEFAULTS
from instaware.features.moments import variation
from instaware.records import Features, Params

SETTINGS: dict[str, Params] = {
    "default": SAPS_DEFAULTS,
    "forgetful": {"alpha": 1.25, "rho": 0.3, "psmooth": 0.08, "wp": 0.01},
    "gentle": {"alpha": 1.06, "rho": 0.6, "psmooth": 0.04, "wp": 0.01},
    "stubborn": {"alpha": 1.1, "rho": 0.95, "psmooth": 0.02, "wp": 0.01},
}


def probe_cost(literals: int) -> float:
    """Returns the counted work of one probe, in seconds of the reference machine."""
    return min(max(200e-9 * literals, 0.001), 0.012)


def probe_features(name: str, search: Any, advance: Callable[[float], object]) -> Features:
    walk = search.walk
    advance(0.5)
    steps, minima, depths, squares = walk.steps, walk.minima, walk.depth_sum, walk.depth_squares
    early = depths / minima if minima else walk.unsatisfied_clauses
    advance(0.5)
    if walk.minima > minima:  # the second half alone, where the first descent is over
        steps, minima = walk.steps - steps, walk.minima - minima
        depths, squares = walk.depth_sum - depths, walk.depth_squares - squares
    late = depths / minima if minima else walk.unsatisfied_clauses
    best = min(walk.best, walk.unsatisfied_clauses)
    return {
        f"{name}_steps": walk.steps,
        f"{name}_best": best,
        f"{name}_depth": late,
        f"{name}_depth_variation": variation(minima, depths, squares),
        f"{name}_best_at": walk.best_step / max(walk.steps, 1),
        f"{name}_improvement": math.log((early + 1) / (late + 1)),
        f"{name}_stuck": minima / max(steps, 1),
    }


PROBES = {
    name: Probe(params, probe_cost, partial(probe_features, name))
    for name, params in SETTINGS.items()
}


def without_probes(features: Features) -> Features:
    """Returns what was known before the probes ran."""
    later = (*PROBES, "depth_per_clause", "steps_per_model", "cdcl_")
    return {name: value for name, value in features.items() if not name.startswith(later)}


def contrasts(features: Features) -> Features:
    """Differences between probes are small beside those between families, so they get their own
    features: they say which way the parameters should move."""
    if not all(f"{name}_depth" in features for name in PROBES):
        return {}
    base = features["default_depth"] + 1
    steps = sum(features[f"{name}_steps"] for name in PROBES)
    models = sum(features[f"{name}_best"] == 0 for name in PROBES)
    pooled = {
        "depth_per_clause": math.log(base / (features["clauses"] + 1)),
        "steps_per_model": steps / (models + 0.3),
    }
    return pooled | {
        f"{name}_gain": math.log(base / (features[f"{name}_depth"] + 1))
        for name in PROBES
        if name != "default"
    }
