"""The tuning scenarios: instances, a space, and our SAPS as the function that every tuner calls."""

from dataclasses import dataclass
from functools import cache
from itertools import count, islice

import numpy as np
from common import Results
from ConfigSpace import Categorical, ConfigurationSpace, Float

import instaware
from instaware.cnf.dimacs import read_dimacs
from instaware.cnf.occurrences import Occurrences
from instaware.cnf.propagate import propagate
from instaware.engines.local.saps import Saps
from instaware.engines.local.saps_space import SAPS_DEFAULTS
from instaware.engines.local.search import WORK_PER_SECOND

from generators import flat, quasigroup, small_world, write

CUTOFF, PENALTY, INSTANCES = 1.0, 10, 30
RANGES = {"alpha": (1.01, 2.0), "rho": (0.0, 1.0), "psmooth": (0.0, 0.2), "wp": (0.0, 0.06)}
GRIDS = {
    "alpha": [1.02, 1.05, 1.1, 1.2, 1.3, 1.5, 2.0],
    "rho": [0.0, 0.2, 0.4, 0.6, 0.8, 0.9, 1.0],
    "psmooth": [0.0, 0.01, 0.025, 0.05, 0.1, 0.15, 0.2],
    "wp": [0.0, 0.005, 0.01, 0.02, 0.03, 0.045, 0.06],
}
GENERATORS = {
    "small-world": lambda r: small_world(r, r.randint(100, 150), 6, 2 ** -r.uniform(5, 6.5)),
    "quasigroup": lambda r: quasigroup(r, r.randint(24, 26), 1.6),
    "categorical": lambda r: flat(r, r.randint(300, 340), 3, 4.8),
}


@cache
def index(file):
    return Occurrences(propagate(read_dimacs(file)).formula)


def saps(instance, params, seed, cutoff):
    """Cost is counted work, so that a test score has no timing noise."""
    walk = Saps(index(instance), seed, **{name: float(x) for name, x in params.items()})
    solved = walk.run(int(cutoff * WORK_PER_SECOND), 2**62)
    return {"status": "SUCCESS" if solved else "TIMEOUT", "runtime": walk.work / WORK_PER_SECOND}


def penalised(instance, params, seed, cap=CUTOFF):
    """A time-out costs PENALTY cutoffs; a run that was capped sooner, what it took."""
    run = saps(instance, params, seed, min(max(cap, 1e-3), CUTOFF))
    return PENALTY * CUTOFF if run["status"] == "TIMEOUT" and cap >= CUTOFF else run["runtime"]


@dataclass
class Scenario:
    space: ConfigurationSpace
    train: list[str]
    test: list[str]
    features: dict[str, dict[str, float]]

    def features_of(self, instance):
        return self.features[instance]

    def test_cost(self, params, seeds=6):
        runs = [(file, 10**6 + seed) for file in self.test for seed in range(seeds)]
        return {"cost": float(np.mean([penalised(file, params, seed) for file, seed in runs]))}


def scenario(name, out):
    known = Results(out / "scenarios.jsonl")

    def looked_at(file):
        """Kept if satisfiable, and not solved in 10 ms by a pilot run of the defaults."""
        hard = saps(file, SAPS_DEFAULTS, 99, 0.01)["status"] == "TIMEOUT"
        kept = hard and instaware.solve(file, engine="cadical", time=1, defaults=True).assignment
        return instaware.extract_features(file) if kept else {}

    made = (
        str(write(out / "scenarios" / name / f"{n}.cnf", GENERATORS[name], f"tune {name} {n}"))
        for n in count()
    )
    described = ((file, known.get(f"{name} {n}", looked_at, file)) for n, file in enumerate(made))
    features = dict(islice(filter(lambda pair: pair[1], described), 2 * INSTANCES))
    space = ConfigurationSpace()
    for parameter, default in SAPS_DEFAULTS.items():
        space.add(
            Categorical(parameter, GRIDS[parameter], default=default)
            if name == "categorical"
            else Float(parameter, RANGES[parameter], default=default, log=parameter == "alpha")
        )
    files = list(features)
    for file in files:
        index(file)
    return Scenario(space, files[::2], files[1::2], features)
