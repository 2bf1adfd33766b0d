"""How well runtimes are predicted, against a random forest on the same features and runs.

test: SAPS's mean runtime on the corpus's satisfiable test instances, by the shipped prior and with
their fold of domains left out. Those runs count work, so this may share the machine.
train: the prior's own runs, with each fold of domains left out; and again once four instances of
the family are known. Improve the model by this.
"""

from collections import defaultdict
from copy import deepcopy
from pathlib import Path
from random import Random

import numpy as np
import pandas as pd
from common import Parser, Results, corpus_index, geometric_mean, prior_without
from sklearn.ensemble import RandomForestRegressor

import instaware
from instaware.cnf.dimacs import read_dimacs
from instaware.cnf.occurrences import Occurrences
from instaware.cnf.propagate import propagate
from instaware.constants import EXPONENTIAL_BIAS, EXPONENTIAL_SD
from instaware.engines.local.saps import Saps
from instaware.engines.local.search import WORK_PER_SECOND
from instaware.engines.table import ENGINES
from instaware.learning.forecast import Z90
from instaware.learning.posterior import Posterior
from instaware.learning.predictor import PRIOR
from instaware.model.gaussian import tail_moments
from instaware.report.fresh import GRID
from instaware.report.scores import coverage

import prior
from domains import FOLDS, domain
from prior import LAYOUT

SEEDS, CAP, PER_FAMILY = 8, 1.0, 5


def cell(index, params, seeds=SEEDS, cap=CAP, give_up=True):
    """Each run's cost, None if capped. It may give up once most runs can no longer finish."""
    costs = []
    while len(costs) < seeds and not (give_up and 2 * costs.count(None) >= seeds):
        walk = Saps(index, len(costs), **params)
        costs.append(
            walk.work / WORK_PER_SECOND if walk.run(int(cap * WORK_PER_SECOND), 2**62) else None
        )
    return costs


def log_mean(costs, cap=CAP):
    """Of exponential runs: all the time spent, over the runs that finished."""
    return np.log10(sum(cost or cap for cost in costs) / (len(costs) - costs.count(None)))


def measure(path):
    formula = propagate(read_dimacs(path)).formula
    return {
        "cells": [cell(Occurrences(formula), s.params) for s in GRID] if formula.clauses else []
    }


def inputs(features, settings, names):
    """A forest splits on missing values by itself."""
    terms = LAYOUT.terms(settings)
    return np.hstack([np.tile([features.get(n, np.nan) for n in names], (len(terms), 1)), terms])


def scored(episode, engines):
    applies = episode.status == "SAT" or ENGINES[engines[0]].refutes
    return [run for run in episode.runs if run.setting.engine in engines and applies]


def forest(episodes, engines, names):
    """A stopped run is a lower bound for it too: it counts as its cap, and then as what the first
    fit expects beyond that (Schmee and Hahn, 1979)."""
    runs = [(e, own) for e in episodes if (own := scored(e, engines))]
    x = np.vstack([inputs(e.features, [r.setting for r in own], names) for e, own in runs])
    y, finished = np.transpose([(np.log10(r.cost), r.finished) for _, own in runs for r in own])
    model = RandomForestRegressor(30, min_samples_leaf=3, max_features=0.2, random_state=0).fit(
        x, y
    )
    mean = model.predict(x)
    beyond = mean + EXPONENTIAL_SD * tail_moments((y - mean) / EXPONENTIAL_SD)[0]
    return model.fit(x, np.where(finished, y, beyond))


def scored_cells(args):
    families, results = defaultdict(list), Results(args.out / "accuracy.jsonl")
    for path, row in corpus_index(args.corpus).items():
        if (row["split"], row["status"]) == ("test", "SAT"):
            families[row["family"]].append(path)
    rows = []
    for paths in families.values():
        for path in Random(0).sample(paths, min(len(paths), 1 if args.quick else PER_FAMILY)):
            cells = results.get(f"{path.parent.name}/{path.name}", measure, path)["cells"]
            for setting, costs in zip(GRID, cells, strict=False):
                most = 2 * costs.count(None) < SEEDS
                rows.append(
                    (path, domain(path), setting, log_mean(costs) if most else np.nan, costs)
                )
    table = pd.DataFrame(rows, columns=["path", "domain", "setting", "actual", "costs"])
    print(
        f"{table.path.nunique()} instances, {len(table)} cells, {table.actual.isna().mean():.0%} dropped"
    )
    return table.dropna()


def predicted(table, features, path, episodes):
    model = Posterior.load(path, LAYOUT).model
    beliefs = {path: model.predict(features[path]) for path in set(table.path)}
    pairs = list(zip(table.path, table.setting, strict=True))
    mean, variance = np.array(
        [beliefs[path].along(LAYOUT.terms([setting])) for path, setting in pairs]
    )[..., 0].T
    x = np.vstack([inputs(features[path], [setting], model.basis.names) for path, setting in pairs])
    columns = {"forest": forest(episodes, ["saps"], model.basis.names).predict(x)}
    noise = model.spreads.noise[LAYOUT.numbers["saps"], 0]
    means = {name: m + EXPONENTIAL_BIAS for name, m in ({"instaware": mean} | columns).items()}
    return table.assign(**means, sd=np.sqrt(variance + noise / SEEDS))


def test(args):
    table, episodes = scored_cells(args), prior.episodes()
    features = {path: instaware.extract_features(path) for path in set(table.path)}
    left_out = [
        predicted(
            part,
            features,
            prior_without(domains, args.out),
            [e for e in episodes if domain(e.name) not in domains],
        )
        for domains in FOLDS
        if len(part := table[table.domain.isin(domains)])
    ]
    for label, t in (
        ("shipped prior", predicted(table, features, PRIOR, episodes)),
        ("domain left out", pd.concat(left_out)),
    ):
        errors = t.filter(regex="^(instaware|forest)").sub(t.actual, axis=0)
        rmse = ", ".join(
            f"{name} {value:.3f}" for name, value in ((errors**2).mean() ** 0.5).items()
        )
        print(
            f"{label}: RMSE {rmse}; 90% intervals cover {(errors.instaware.abs() < Z90 * t.sd).mean():.1%}"
        )


def measured(posterior, episode, engines, rival=None):
    """Returns a row for each run. `rival` is a forest."""
    runs, forecast = scored(episode, engines), posterior.forecast(episode.features)
    settings = [run.setting for run in runs]
    predicted, sd = forecast.log10_seconds(settings)
    table = pd.DataFrame(
        {"actual": np.log10([run.cost for run in runs]), "predicted": predicted, "sd": sd}
    )
    if rival is not None:
        table["forest"] = rival.predict(
            inputs(episode.features, settings, posterior.model.basis.names)
        )
    engine = [setting.engine for setting in settings]
    return table.assign(
        finished=[run.finished for run in runs], instance=episode.name, engine=engine
    )


def train(args):
    """Each family has a sample of up to eight instances. One counts if it has six runs or more."""
    episodes, families, new, known = prior.episodes(), defaultdict(list), [], []
    for e in Random(0).sample(episodes, len(episodes)):
        families[Path(e.name).parent.name] += [e] * (len(e.runs) >= 8)
    for domains in FOLDS:
        posterior = Posterior.load(prior_without(domains, args.out), LAYOUT)
        others = [e for e in episodes if domain(e.name) not in domains]
        rival = forest(others, prior.CDCL, posterior.model.basis.names)
        for own in (own[:8] for own in families.values() if own and domain(own[0].name) in domains):
            taught = deepcopy(posterior, {id(LAYOUT): LAYOUT})
            taught.learn(own[:4] if own[4:] else [])
            for engines in (["saps"], ["probsat"], prior.CDCL):
                enough = [e for e in own if len(scored(e, engines)) >= 6]
                new += [
                    measured(posterior, e, engines, rival if engines == prior.CDCL else None)
                    for e in enough
                ]
                known += [measured(taught, e, engines) for e in enough if e in own[4:]]
    for label, tables in (("new domain", new), ("four of its family known", known)):
        for engine, runs in pd.concat(tables).groupby("engine"):
            print(
                f"{label}, {engine}: 90% intervals hold {coverage(runs)[0]:.0%} of {len(runs)} runs"
            )
    runs = pd.concat(new, ignore_index=True).dropna(subset="forest")
    by_instance = runs.assign(cost=10**runs.actual * (2 - runs.finished)).groupby("instance")
    for name in ("predicted", "forest"):
        error = runs.actual - runs[name]
        rmse = (error.where(runs.finished, error.clip(lower=0)) ** 2).mean() ** 0.5
        chosen = by_instance.obj.cost[by_instance[name].idxmin()].to_numpy()
        lost = geometric_mean(chosen / by_instance.cost.min())
        print(
            f"CDCL, new domain, {name}: RMSE {rmse:.3f}; its choice takes {lost:.2f} times the best run"
        )


if __name__ == "__main__":
    parser = Parser(__doc__)
    parser.add_argument("part", choices=["test", "train"])
    arguments = parser.arguments()
    globals()[arguments.part](arguments)
