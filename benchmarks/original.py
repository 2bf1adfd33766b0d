"""The experiments of Hutter and Hamadi (2005), repeated. Costs are counted, not timed.

a: median run length on random 3-SAT. b and c: a model of SATLIB alone, on competition instances.
"""

from itertools import count, islice, product
from random import Random

import numpy as np
from accuracy import cell
from common import Parser, Results, corpus_index, ratio

import instaware
from instaware.cnf.formula import Formula
from instaware.cnf.occurrences import Occurrences
from instaware.cnf.propagate import propagate
from instaware.cnf.sources import load
from instaware.constants import EXPONENTIAL_BIAS
from instaware.engines.local.saps import Saps
from instaware.engines.local.saps_space import SAPS_DEFAULTS
from instaware.learning.layout import Layout
from instaware.learning.posterior import Posterior
from instaware.model.gaussian import log_expected
from instaware.records import Episode, Run, Setting
from instaware.space import Space

import prior
from generators import ksat
from prior import LAYOUT

CHOICES = [
    Setting("saps", SAPS_DEFAULTS | {"alpha": alpha, "rho": rho})
    for alpha, rho in product((1.1, 1.2, 1.3), (0.5, 0.6, 0.7, 0.8))
]
SEEDS, CAP = 4, 1.0


def median_run(name, clauses, runs):
    index = Occurrences(propagate(Formula.from_clauses(clauses)).formula)
    walks = (Saps(index, seed, **SAPS_DEFAULTS) for seed in range(runs))
    median = np.median([walk.steps for walk in walks if walk.run(2**62, 2**62)])
    run = Run(Setting("median", {}), 0, median, finished=True)
    return Episode(name, name, "SAT", instaware.extract_features(clauses), [run])


def a(args):
    formulas = (ksat(Random(seed), 3, 100, 4.3) for seed in count())
    satisfiable = (
        f for f in formulas if instaware.solve(f, engine="cadical", learn=False).assignment
    )
    runs = 100 if args.quick else 1000
    episodes = [median_run(str(n), f, runs) for n, f in enumerate(islice(satisfiable, 200))]
    model = Posterior.fitted(episodes[:100], Layout({"median": Space()}, {"median"})).model
    actual = np.log10([e.runs[0].cost for e in episodes[100:]])
    predicted = np.array([model.predict(e.features).mean[0] for e in episodes[100:]])
    rmse, correlation = (
        np.sqrt(np.mean((actual - predicted) ** 2)),
        np.corrcoef(actual, predicted)[0, 1],
    )
    print(
        f"(a) RMSE {rmse:.2f}, correlation {correlation:.2f}; log10 medians spread by {actual.std():.2f}"
    )


def b(args):
    with (args.corpus / "credits.tsv").open() as credits:
        satlib = {line.split("\t")[0] for line in credits if "SATLIB" in line}
    model = Posterior.fitted(
        [e for e in prior.episodes() if e.name.split("/")[0] in satlib], LAYOUT
    ).model
    results, rows = Results(args.out / "original.jsonl"), []

    def measure(path, setting):
        index = Occurrences(propagate(load(path)).formula)
        return {"costs": cell(index, setting.params, SEEDS, CAP, give_up=False)}

    for path, row in corpus_index(args.corpus).items():
        if row["family"].startswith("sat09") and (row["split"], row["status"]) == ("test", "SAT"):
            mean, variance = model.predict(instaware.extract_features(path)).along(
                LAYOUT.terms(CHOICES)
            )
            best = log_expected(mean, variance).argmin()
            default, chosen = (
                np.mean(
                    [
                        cost or CAP
                        for cost in results.get(f"{path.name} {s}", measure, path, s)["costs"]
                    ]
                )
                for s in (CHOICES[-1], CHOICES[best])
            )
            predicted = min(mean[best] + EXPONENTIAL_BIAS, np.log10(CAP))
            rows.append((default, chosen, variance[best], predicted - np.log10(chosen)))
    default, chosen, variance, error = np.array(rows).T
    print(f"(b) {len(rows)} instances: gain over the default {ratio(default, chosen)}")
    sure = variance <= np.median(variance)
    for label, part in (("confident half", sure), ("other half", ~sure)):
        expected, rmse = np.sqrt(variance[part].mean()), np.sqrt(np.mean(error[part] ** 2))
        print(f"(c) {label}: RMSE {rmse:.2f}, where the model expected {expected:.2f}")


if __name__ == "__main__":
    arguments = Parser(__doc__).arguments()
    a(arguments)
    b(arguments)
