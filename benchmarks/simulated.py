"""The tuning variants on simulated targets, where a run costs nothing and the truth is known.

The clock is simulated too. The figure is the true mean cost of the final setting over the best
possible, by geometric mean over seeds, each with a landscape of its own.
"""

import contextlib
import math
from random import Random

import numpy as np
from common import Parser, Results, geometric_mean

from instaware.deadline import Deadline, Expired
from instaware.records import Run, Setting
from instaware.space.pcs import read_pcs
from instaware.tuning.race import Race
from instaware.tuning.search import Method

BUDGET, CUTOFF, BEST, INSTANCES = 40.0, 2.0, 0.02, 30
FIRST_STAGE = 0.1
VARIANTS = {
    **{
        f"{surrogate}, ei": {"surrogate": surrogate, "acquisition": "ei"}
        for surrogate in ("regression", "forest", "gp")
    },
    **{
        f"default surrogate, {name}": {"acquisition": name} for name in ("pi", "lcb", "ei-per-cost")
    },
    "FocusedILS": {"name": "focused"},
    "BasicILS(30)": {"name": "basic", "basic_runs": 30},
}


class Clock(Deadline):
    def __init__(self, seconds):
        self.seconds = seconds

    def left(self):
        return max(self.seconds, 0)


def valley(random):
    """Four ranges and a curved valley that levels off, with exponential runs: like local search."""
    a, b, c, d = (random.uniform(0.1, 0.9) for _ in range(4))

    def excess(p):
        x = p["x0"] - a
        squares = 3 * x**2 + 12 * (p["x1"] - b - math.sin(3 * x) / 3) ** 2
        return 2 * math.tanh((squares + 2 * (p["x2"] - c) ** 2 + 0.5 * (p["x3"] - d) ** 2) / 2)

    space = "".join(f"x{n} [0, 1] [{round(random.random())}]\n" for n in range(4))
    return space, excess, lambda r: r.expovariate(1)


def switches(random):
    """Twelve choices, some of which act together, and three ranges, with steadier runs: like CDCL."""
    effects = [[0, *(random.expovariate(8) for _ in "bc")] for _ in range(12)]
    effects = [random.sample(row, 3) for row in effects]
    centres = [random.random() for _ in range(3)]

    def excess(p):
        own = [row["abc".index(p[f"c{n}"])] for n, row in enumerate(effects)]
        together = sum(0.1 * (own[n] + own[n + 1] > 0) for n in (0, 2, 4))
        return sum(own) + together + sum((p[f"x{n}"] - x) ** 2 for n, x in enumerate(centres))

    space = "".join(f"c{n} {{a, b, c}} [a]\n" for n in range(12))
    space += "".join(f"x{n} [0, 1] [0.5]\n" for n in range(3))
    return space, excess, lambda r: r.lognormvariate(-0.18, 0.6)


def regret(landscape, seed, settings, budget=BUDGET, first_stage=()):
    """The parameters of a `first_stage` make an output that takes FIRST_STAGE s, and is cached."""
    random, clock, cached = Random(seed), Clock(budget), set()
    text, excess, luck = landscape(random)
    hardness = np.array([random.lognormvariate(0, 0.8) for _ in range(INSTANCES)])
    hardness *= BEST / hardness.mean()
    before = FIRST_STAGE * bool(first_stage)

    def run(setting, pair, cap):
        cost = hardness[pair % INSTANCES] * 10 ** excess(setting.params)
        cost = before + cost * luck(Random(f"{seed} {pair} {setting}"))
        key = pair % INSTANCES, *(setting.params[name] for name in first_stage)
        spent = min(cost, cap, clock.left() + before)
        clock.seconds -= max(spent - before * (key in cached), 0) + 0.001
        if spent >= before:
            cached.add(key)
        stages = (before, spent - before) if spent > before else (spent,)
        return Run(setting, pair, spent, finished=cost <= spent, stages=stages)

    space = read_pcs(text, "space")
    race = Race(run, space, Setting("target", space.default), {}, INSTANCES, CUTOFF, 10, clock)
    stages = [first_stage, ()] if first_stage else [()]
    with contextlib.suppress(Expired):
        race.open(random)
        Method(**settings).proposer(race, seed, stages)(random)
    return {"regret": (before + BEST * 10 ** excess(race.incumbent.params)) / (before + BEST)}


def main():
    args = Parser(__doc__).arguments()
    results, seeds = Results(args.out / "simulated.jsonl"), range(3 if args.quick else 8)

    def mean(landscape, *arguments):
        key = f"{landscape.__name__} {arguments}"
        runs = [results.get(f"{key} {s}", regret, landscape, s, *arguments) for s in seeds]
        return f"{geometric_mean([run['regret'] for run in runs]):.2f}"

    print("| Variant | Valley | Switches |\n|---|---|---|")
    for name, settings in VARIANTS.items():
        print(f"| {name} | {mean(valley, settings)} | {mean(switches, settings)} |", flush=True)
    first = [f"c{n}" for n in range(6)]
    for acquisition, budget in (("ei", 90), ("ei-per-cost", 60), ("ei-per-cost", 90)):
        figure = mean(switches, {"acquisition": acquisition}, budget, first)
        print(f"pipeline, {acquisition}, {budget} s: {figure}", flush=True)


if __name__ == "__main__":
    main()
