"""The tuning scenarios: instances, a space, and the function that every tuner calls."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import count, islice
from random import Random

import numpy as np
from common import Results, plain_copy, time_process
from ConfigSpace import Categorical, ConfigurationSpace, Float, Integer

import instaware
from instaware.cnf.dimacs import read_dimacs
from instaware.cnf.occurrences import Occurrences
from instaware.cnf.propagate import propagate
from instaware.engines.cdcl.spaces import KISSAT_OPTIONS
from instaware.engines.local.saps import Saps
from instaware.engines.local.saps_space import SAPS_DEFAULTS
from instaware.engines.local.search import WORK_PER_SECOND

from generators import quasigroup, write

PENALTY = 10
RANGES = {"alpha": (1.01, 2.0), "rho": (0.0, 1.0), "psmooth": (0.0, 0.2), "wp": (0.0, 0.06)}


@dataclass
class Scenario:
    """With a `cutoff` it is for runtime, and its `budget` is in seconds; else for quality, in runs."""

    run: Callable  # of an instance, params, a seed and a cutoff
    parameters: list
    train: list[str]
    test: list[str]
    budget: float
    cutoff: float | None = None
    seeds: int = 3  # for each test instance
    features: dict[str, dict[str, float]] = field(default_factory=dict)

    @property
    def space(self):
        (space := ConfigurationSpace()).add(self.parameters)
        return space

    @property
    def default(self):
        return {p.name: p.default_value for p in self.parameters}

    def cost(self, instance, params, seed, cap=math.inf):
        """A time-out costs PENALTY cutoffs; a run that was capped sooner, what it took."""
        if not self.cutoff:
            return self.run(instance, params, seed, None)
        run = self.run(instance, params, seed, min(max(cap, 1e-3), self.cutoff))
        late = run["status"] == "TIMEOUT" and cap >= self.cutoff
        return PENALTY * self.cutoff if late else run["runtime"]

    def test_cost(self, params):
        runs = [(file, 10**6 + seed) for file in self.test for seed in range(self.seeds)]
        return {"cost": float(np.mean([self.cost(file, params, seed) for file, seed in runs]))}


@cache
def index(file):
    return Occurrences(propagate(read_dimacs(file)).formula)


def saps(instance, params, seed, cutoff):
    """Cost is counted work, so that a test score has no timing noise."""
    walk = Saps(index(instance), seed, **{name: float(x) for name, x in params.items()})
    solved = walk.run(int(cutoff * WORK_PER_SECOND), 2**62)
    return {"status": "SUCCESS" if solved else "TIMEOUT", "runtime": walk.work / WORK_PER_SECOND}


def quasigroups(args):
    """SAPS on those that a pilot run of its defaults does not solve in 10 ms."""
    known = Results(args.out / "scenarios.jsonl")

    def looked_at(file):
        hard = saps(file, SAPS_DEFAULTS, 99, 0.01)["status"] == "TIMEOUT"
        return instaware.extract_features(file) if hard else {}

    def generator(random):
        return quasigroup(random, random.randint(24, 26), 1.6)

    made = (
        str(write(args.out / "scenarios" / f"{n}.cnf", generator, f"tune {n}")) for n in count()
    )
    described = ((file, known.get(str(n), looked_at, file)) for n, file in enumerate(made))
    files = list(features := dict(islice(filter(lambda pair: pair[1], described), 40)))
    for file in files:
        index(file)
    parameters = [
        Float(name, RANGES[name], default=default, log=name == "alpha")
        for name, default in SAPS_DEFAULTS.items()
    ]
    return Scenario(saps, parameters, files[::2], files[1::2], 20, 1.0, 6, features)


def _kissat(program, instance, params, seed, cutoff):
    options = [f"--{name}={value}" for name, value in params.items()]
    run = time_process([program, "-q", "-n", f"--seed={seed % 10**9}", *options, instance], cutoff)
    return {"status": run["status"].replace("UNKNOWN", "TIMEOUT"), "runtime": run["seconds"]}


def kissat(args):
    """Kissat's own executable, on the corpus's bounded model checking of a driver."""
    files = [str(plain_copy(f, args.out)) for f in sorted((args.corpus / "qpr-bmp280").iterdir())]
    parameters = [Categorical(name, list(x), default=x[0]) for name, x in KISSAT_OPTIONS.items()]
    features = {file: instaware.extract_features(file) for file in files[::2]}
    run = partial(_kissat, args.kissat)
    return Scenario(run, parameters, files[::2], files[1::2], 30, 3.0, 2, features)


def tour(instance, params, seed, cutoff):
    """Returns the length that 20,000 steps of annealing over 2-opt moves reach."""
    cities = np.random.default_rng(int(instance)).random((60, 2))
    distance = np.linalg.norm(cities[:, None] - cities, axis=2).tolist()
    random, order, heat = Random(seed), list(range(60)), params["heat"]
    for step in range(20_000):
        i = random.randrange(59)
        j = min(i + 1 + int(random.random() ** params["nearness"] * params["reach"]), 59)
        a, b, c, d = order[i - 1], order[i], order[j], order[(j + 1) % 60]
        rise = distance[a][c] + distance[b][d] - distance[a][b] - distance[c][d]
        if a != c and rise < heat * random.expovariate(1):
            order[i : j + 1] = order[i : j + 1][::-1]
        heat *= 1 - params["cooling"] * (step % 100 == 0)
    return sum(distance[order[at - 1]][city] for at, city in enumerate(order))


def tours(args):
    parameters = [
        Float("heat", (1e-3, 10), default=1, log=True),
        Float("cooling", (1e-3, 0.5), default=0.01, log=True),
        Float("nearness", (0.3, 4), default=1, log=True),
        Integer("reach", (2, 59), default=10),
    ]
    return Scenario(
        tour, parameters, [*map(str, range(8))], [*map(str, range(8, 20))], 100, seeds=2
    )


@cache
def digits(instance):
    """Returns 400 of scikit-learn's images to learn from and 500 to validate on, with their labels."""
    from sklearn.datasets import load_digits
    from sklearn.model_selection import train_test_split

    sizes = {"train_size": 400, "test_size": 500, "random_state": int(instance)}
    return train_test_split(*load_digits(return_X_y=True), **sizes)


def classifier_error(data, params):
    from sklearn.svm import SVC

    own = {name: params[name] for name in ("C", "gamma", "kernel", "coef0")}
    return 1 - SVC(max_iter=20_000, **own).fit(data[0], data[2]).score(data[1], data[3])


def svm(instance, params, seed, cutoff):
    return classifier_error(digits(instance), params)


SVM = [
    Float("C", (1e-3, 1e3), default=1, log=True),
    Float("gamma", (1e-6, 10), default=1 / 64, log=True),
    Categorical("kernel", ["rbf", "poly", "sigmoid"], default="rbf"),
    Float("coef0", (-1, 1), default=0),
]


def support_vectors(args):
    return Scenario(svm, SVM, [*map(str, range(5))], [*map(str, range(5, 15))], 100, seeds=1)


SCENARIOS = {make.__name__: make for make in (quasigroups, kissat, tours, support_vectors)}
