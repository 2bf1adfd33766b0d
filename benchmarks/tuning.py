"""`tune` against SMAC3 and Optuna, and on the instances for which ParamILS reports gains.

peers: equal wall-clock budgets, scored on unseen instances. colouring, quasigroup: gains over the
default. pipeline: the cache-aware acquisition against plain expected improvement.
"""

import tempfile
from pathlib import Path

import numpy as np
import tuners
from common import Parser, Results, corpus_index, geometric_mean
from scenarios import GENERATORS, saps, scenario

import instaware
from instaware.engines.local.saps_space import SAPS_DEFAULTS
from instaware.portfolio.options import Options

from generators import write

BUDGET = 120
SHARES = (1 / 8, 1 / 4, 1 / 2, 1)
PIPELINE = Path(__file__).parents[1] / "solvers" / "simplify-saps.toml"


def incumbent_at(run, second):
    return [SAPS_DEFAULTS, *(params for at, params in run["trajectory"] if at <= second)][-1]


def peers(args):
    """Every tuner runs before anything is scored, since scoring counts work and needs no quiet."""
    scenarios, seeds = {name: scenario(name, args.out) for name in GENERATORS}, range(args.seeds)
    runs = {
        (tuner, name, seed): args.results.get(
            f"{tuner} {name} {seed}", getattr(tuners, tuner), s, BUDGET, seed
        )
        for seed in seeds
        for name, s in scenarios.items()
        for tuner in ("smac", "optuna", "ours")
    }
    if args.no_scores:
        return

    def cost(tuner, name, share):
        """In ms, by geometric mean over seeds: one time-out would swamp a plain mean."""
        found = [incumbent_at(runs[tuner, name, seed], share * BUDGET) for seed in seeds]
        scored = [
            args.results.get(f"test {name} {sorted(p.items())}", scenarios[name].test_cost, p)
            for p in found
        ]
        return 1000 * geometric_mean([score["cost"] for score in scored])

    print(
        f"| Scenario | Default | SMAC | Optuna | {' | '.join(f'Ours, {s * BUDGET:.0f} s' for s in SHARES)} | Outside |"
    )
    for name in scenarios:
        costs = [cost("ours", name, -1), cost("smac", name, 1), cost("optuna", name, 1)]
        costs += [cost("ours", name, share) for share in SHARES]
        outside = np.mean([runs["ours", name, seed]["outside"] for seed in seeds])
        print(f"| {name} | {' | '.join(f'{c:.1f}' for c in costs)} | {outside:.1%} |", flush=True)


def tuned(files, budget):
    with tempfile.TemporaryDirectory() as home:
        return instaware.tune(files, budget, home=home, prior=False, hold_out=False).params


def colouring(args):
    """Tuned on the train files. Time is counted work, and the default is run to 120 s."""
    files = {
        f: row["split"]
        for f, row in corpus_index(args.corpus).items()
        if row["family"] == "swgcp-paramils"
    }
    train, test = ([str(f) for f in files if files[f] == split] for split in ("train", "test"))
    params = args.results.get("colouring", tuned, train, 30)
    if args.no_scores:
        return
    default, ours = (
        sum(
            args.results.get(f"{Path(f).name} {p} {seed}", saps, f, p, seed, 120)["runtime"] / seeds
            for f in test
            for seed in range(seeds)
        )
        for p, seeds in ((SAPS_DEFAULTS, 3), (params, 25))
    )
    print(
        f"swgcp-paramils: {params}; default {default:.2f} s, tuned {ours:.4f} s: {default / ours:.0f}x"
    )


def quasigroup(args):
    file = args.corpus / "qwh" / "000549.cnf.xz"
    params = args.results.get("qwh", tuned, [file], 30)

    def steps(params):
        runs = (
            instaware.solve(file, defaults=True, params=params, seed=s, max_steps=10**7)
            for s in range(101)
        )
        return {"median": float(np.median([run.steps for run in runs]))}

    if not args.no_scores:
        default, ours = (args.results.get(f"qwh {p}", steps, p)["median"] for p in ({}, params))
        print(
            f"qwh/000549: {params}; median steps {default:,.0f} and {ours:,.0f}: {default / ours:.1f}x"
        )


def pipeline(args):
    """Each curve is the geometric mean, over seeds, of the incumbent's cost on unseen formulas."""
    budget, target = 30, Options(target=PIPELINE).target
    files = [
        write(
            args.out / "scenarios/pipeline" / f"{n}.cnf",
            GENERATORS["quasigroup"],
            f"pipeline {n}",
        )
        for n in range(20)
    ]

    def tune(acquisition, seed):
        with tempfile.TemporaryDirectory() as home:
            settings = {"acquisition": acquisition, "seed": seed, "hold_out": False, "time": 1}
            return {
                "trajectory": instaware.tune(
                    files[:10], budget, target=target, home=home, **settings
                ).trajectory
            }

    def score(params):
        runs = instaware.stream(files[10:], target=target, params=params, defaults=True, time=1)
        return {"cost": np.mean([result.search_seconds for result in runs])}

    for acquisition in ("ei", "ei-per-cost"):
        runs = [
            args.results.get(f"pipeline {acquisition} {s}", tune, acquisition, s)
            for s in range(args.seeds)
        ]
        for share in (2 / 3, 1):
            found = [
                [{}, *(p for at, p in run["trajectory"] if at <= share * budget)][-1]
                for run in runs
            ]
            costs = [args.results.get(f"pipeline {p}", score, p)["cost"] for p in found]
            print(
                f"{acquisition} after {share * budget:.0f} s: {1000 * geometric_mean(costs):.0f} ms",
                np.round(costs, 3),
            )


def prepared(args):
    args.seeds = 1 if args.quick else args.seeds
    args.results = Results(args.out / "tuning.jsonl")
    return args


if __name__ == "__main__":
    parser = Parser(__doc__, parts=[peers, colouring, quasigroup, pipeline])
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--no-scores", action="store_true", help="stop after what is timed")
    parser.run(prepared)
