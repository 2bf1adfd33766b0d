"""`tune` against SMAC3 and Optuna, scored on unseen instances, with intervals over the seeds.

peers: two scenarios for runtime and two for quality. trained: `train` and then `solve`, against the
Kissat that SMAC3 tuned. pipeline: the cost-aware acquisition against plain expected improvement.
"""

import tempfile
import warnings

import numpy as np
import tuners
from common import INSTAWARE, Parser, Results, package_without, time_process
from ConfigSpace import ConfigurationSpace, Float, Integer
from scenarios import PENALTY, SCENARIOS, SVM, classifier_error, digits
from scipy import stats

import instaware

from domains import fold

PIPELINE_SECONDS = 18


def with_interval(values):
    half = stats.t.ppf(0.975, len(values) - 1) * stats.sem(values) if len(values) > 1 else np.nan
    return f"{np.mean(values):.4g} ± {half:.2g}"


def incumbent_at(run, spent, default):
    return [default, *(params for at, params in run["trajectory"] if at <= spent)][-1]


def scores(args, name, scenario, tuner, share):
    """Returns each seed's cost on the test instances, after that share of the budget."""
    tune = getattr(tuners, tuner)
    runs = [args.results.get(f"{tuner} {name} {s}", tune, scenario, s) for s in range(args.seeds)]
    found = [incumbent_at(run, share * scenario.budget, scenario.default) for run in runs]
    keyed = ((f"test {name} {sorted(params.items())}", params) for params in found)
    return [args.results.get(key, scenario.test_cost, params)["cost"] for key, params in keyed]


def peers(args):
    print("| Scenario | Default | SMAC3 | Optuna | Ours, half the budget | Ours |")
    for name in args.only or SCENARIOS:
        scenario = SCENARIOS[name](args)
        columns = ("ours", -1), ("smac", 1), ("optuna", 1), ("ours", 0.5), ("ours", 1)
        default, *costs = (scores(args, name, scenario, *column) for column in columns)
        print(
            f"| {name} | {default[0]:.4g} | {' | '.join(map(with_interval, costs))} |", flush=True
        )


def trained(args):
    """Whole processes, under a prior without the family's fold of domains."""
    scenario = SCENARIOS["kissat"](args)
    package, cutoff = package_without(fold(scenario.train[0]), args.out), scenario.cutoff

    def ours(seed):
        with tempfile.TemporaryDirectory() as home:
            flags = f"--home={home}", f"--seed={seed}"
            budget = f"--budget={scenario.budget}", f"-t{cutoff}", "--no-holdout"
            time_process([INSTAWARE, "train", *scenario.train, *flags, *budget], 999, package)
            runs = [
                time_process(
                    [INSTAWARE, "solve", file, *flags, "--no-learn", "-n"], cutoff, package
                )
                for file in scenario.test
            ]
        late = PENALTY * cutoff
        return {"cost": np.mean([late if r["status"] == "UNKNOWN" else r["seconds"] for r in runs])}

    own = [args.results.get(f"trained {seed}", ours, seed)["cost"] for seed in range(args.seeds)]
    theirs = scores(args, "kissat", scenario, "smac", 1)
    print(f"after train: {with_interval(own)} s; Kissat tuned by SMAC3: {with_interval(theirs)} s")


def factorise(instance, params, output):
    from sklearn.decomposition import NMF

    train, test, *labels = digits(instance)
    model = NMF(params["parts"], alpha_W=params["sparsity"], max_iter=400, tol=0, random_state=0)
    with open(output, "wb") as file, warnings.catch_warnings(action="ignore"):
        np.savez(file, model.fit_transform(train), model.transform(test), *labels)


def classify(instance, params):
    with np.load(instance) as data, warnings.catch_warnings(action="ignore"):
        return classifier_error(list(data.values()), params)


def pipeline(args):
    """A non-negative matrix factorisation, whose output is cached, before a support-vector machine."""
    first = [
        Integer("parts", (4, 48), default=16),
        Float("sparsity", (1e-5, 1), default=1e-3, log=True),
    ]
    (space := ConfigurationSpace()).add(first + SVM)
    stage = instaware.Stage(factorise, [p.name for p in first])
    about = {"isolated": False, "deterministic": True, "objective": "quality", "cutoff": 5}
    target = instaware.Target(classify, space, name="pipeline", before=[stage], **about)

    def tune(acquisition, seed):
        with tempfile.TemporaryDirectory() as home:
            options = {"acquisition": acquisition, "seed": seed, "hold_out": False, "home": home}
            t = instaware.tune([*"012"], PIPELINE_SECONDS, target=target, **options)
        return {"trajectory": t.trajectory, "runs": t.runs}

    def score(params):
        results = instaware.stream([*"3456789"], target=target, params=params, defaults=True)
        return {"cost": np.mean([result.quality for result in results])}

    for acquisition in ("ei", "ei-per-cost"):
        seeds = range(args.seeds)
        runs = [
            args.results.get(f"pipeline {acquisition} {s}", tune, acquisition, s) for s in seeds
        ]
        for share in (1 / 3, 2 / 3, 1):
            found = [incumbent_at(run, share * PIPELINE_SECONDS, {}) for run in runs]
            costs = [args.results.get(f"pipeline {p}", score, p)["cost"] for p in found]
            print(
                f"{acquisition} after {share * PIPELINE_SECONDS:.0f} s: error {with_interval(costs)}"
            )
        print(f"{acquisition}: {np.mean([run['runs'] for run in runs]):.0f} runs", flush=True)


def prepared(args):
    args.seeds = 1 if args.quick else args.seeds
    args.results = Results(args.out / "tuning.jsonl")
    return args


if __name__ == "__main__":
    parser = Parser(__doc__, "kissat", parts=[peers, trained, pipeline])
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--only", type=lambda text: text.split(","), help=", ".join(SCENARIOS))
    parser.run(prepared)
