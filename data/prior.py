"""Rebuilds the shipped prior. Interrupt it freely: the same command carries on.

It makes runs until the recorded ones add up to --hours of CPU time, measures the features of any
instance that lacks one, and fits the model. With no CORPUS it only fits.
"""

import argparse
import csv
import json
import lzma
import os
import statistics
from collections import Counter, defaultdict
from contextlib import closing
from functools import lru_cache
from pathlib import Path
from random import Random

import numpy as np

from instaware.cnf.dimacs import read_dimacs
from instaware.deadline import Deadline
from instaware.engines.local.calibration import machine_factor
from instaware.engines.table import ENGINES
from instaware.files.drafts import drafted
from instaware.learning.layout import Layout
from instaware.learning.posterior import Posterior
from instaware.learning.predictor import PRIOR
from instaware.portfolio.candidates import Candidates, sampled_settings
from instaware.portfolio.options import Options
from instaware.portfolio.workspace import Workspace
from instaware.records import FOUND, Episode, Run, Setting
from instaware.space.climb import climb

import generators
from domains import GENERATED, domain

RUNS = Path(__file__).with_name("prior-runs.csv.xz")
FEATURES = Path(__file__).with_name("prior-features.csv.xz")
COLUMNS = ("name", "engine", "params", "seed", "cost", "status")
LAYOUT = Layout.of(ENGINES)
PER_FAMILY = 10, 6  # instances of the corpus, and of a generator
FIRST_CAP = {True: 12, False: 1.5}  # seconds, for a complete engine and for local search
UNSOLVED_CAP = 3  # where the corpus knows no answer
LONGEST = 20
CHANGED = 0.6  # the share of a CDCL solver's options that are drawn anew, so 0.3 differ
CDCL = "cadical", "kissat"
CANDIDATES = 6  # for each of those


formula = lru_cache(400)(read_dimacs)


def read(path):
    with (lzma.open if path.suffix == ".xz" else open)(path, "rt", newline="") as file:
        return list(csv.DictReader(file))


def write(path, rows):
    with drafted(path) as draft, lzma.open(draft, "wt", newline="") as file:
        table = csv.DictWriter(file, list(dict.fromkeys(name for row in rows for name in row)))
        table.writeheader()
        table.writerows(rows)


def index_rows(corpus):
    with (corpus / "index.tsv").open() as table:
        return list(csv.DictReader(table, delimiter="\t"))


class Collection:
    """The training instances, and the runs on them. New runs wait in `work` until they are packed."""

    def __init__(self, corpus, work):
        self.corpus, self.work, self.journal = corpus, work, work / "runs.jsonl"
        self.index = {row["file"]: row for row in index_rows(corpus) if row["split"] == "train"}
        self.packed, self.workspace = read(RUNS), Workspace(Options())
        work.mkdir(parents=True, exist_ok=True)
        self.journal.touch()

    def rows(self):
        rows = [*self.packed, *map(json.loads, self.journal.read_text().splitlines())]
        return list(
            {(r["name"], r["engine"], r["params"], str(r["seed"])): r for r in rows}.values()
        )

    def path(self, name):
        if name in self.index:
            return self.corpus / name
        family, seed, number = Path(name).parent.name, *Path(name).stem.split("-")
        return generators.write(self.work / name, GENERATED[family][1], f"{family} {seed} {number}")

    def wanted(self, recorded):
        """Returns the recorded instances, and more of each family that has too few."""
        families = defaultdict(list)
        for name, row in self.index.items():
            families[row["family"]].append(name)
        for family in GENERATED:
            families[family] = [f"{family}/0-{number}.cnf" for number in range(PER_FAMILY[1])]
        names, counts = set(recorded), Counter(Path(name).parent.name for name in recorded)
        for family, files in families.items():
            others = [name for name in Random(0).sample(files, len(files)) if name not in names]
            names.update(others[: max(0, PER_FAMILY[family in GENERATED] - counts[family])])
        return sorted(names)

    def run(self, name, engine, params, cap):
        seed = int.from_bytes(os.urandom(3))
        with closing(self.workspace.session(formula(self.path(name)), Deadline())) as session:
            setting = session.default(engine) if params is None else Setting(engine, params)
            session.allowed[engine] = {}
            run = (
                Run(setting, seed)
                if session.propagate()
                else session.run(setting, cap * machine_factor(), seed)
            )
        usual = ENGINES[engine].space.default
        changed = {k: value for k, value in setting.params.items() if value != usual[k]}
        cost = float(f"{run.cost / machine_factor():.3g}")
        status = "FAILED" if run.failed else session.status if run.finished else "UNKNOWN"
        row = dict(
            zip(COLUMNS, (name, engine, json.dumps(changed), seed, cost, status), strict=True)
        )
        with self.journal.open("a") as file:
            file.write(json.dumps(row) + "\n")

    def next_runs(self, random):
        """Yields a few runs: each engine's defaults first, and then random settings where an engine
        has finished before, the more the quicker it is and the smaller its family."""
        runs = defaultdict(list)
        for row in (rows := self.rows()):
            runs[row["name"], row["engine"]].append(row)
        found = {row["name"]: row for row in read(FEATURES)}
        refuted = {row["name"] for row in rows if row["status"] == "UNSAT"}
        for name in random.sample(names := self.wanted({row["name"] for row in rows}), len(names)):
            unsolved = self.index.get(name, {}).get("status") == "?"
            for engine, e in ENGINES.items():
                applies = (
                    not e.analysis or 0 < float(found.get(name, {}).get(FOUND + engine) or 0) < 5
                )
                if (name, engine) not in runs and applies and (e.refutes or name not in refuted):
                    cap = UNSOLVED_CAP if e.analysis else FIRST_CAP[e.refutes]
                    if not (unsolved and engine == "kissat"):
                        yield name, engine, None, min(cap, UNSOLVED_CAP) if unsolved else cap
        typical = {
            pair: statistics.median_low(float(row["cost"]) for row in own)
            for pair, own in runs.items()
            if any(row["status"] in ("SAT", "UNSAT") for row in own)
        }
        typical = {
            p: t for p, t in typical.items() if t > (0.06 if ENGINES[p[1]].refutes else 1e-3)
        }
        sizes = Counter((Path(name).parent, engine) for name, engine in typical)

        def enough(pair):
            size = sizes[Path(pair[0]).parent, pair[1]]
            return (len(runs[pair]) + random.random()) * (max(typical[pair], 0.4) * size) ** 0.5

        for name, engine in random.sample(sorted(typical, key=enough)[:40], 20):
            share = CHANGED if ENGINES[engine].refutes else 1
            params = ENGINES[engine].space.sample(random, {}, share)
            yield name, engine, params, min(LONGEST, max(0.3, 3 * typical[name, engine]))

    def collect(self, hours):
        while sum(float(row["cost"]) for row in self.rows()) < 3600 * hours:
            for run, _ in zip(self.next_runs(Random()), range(20), strict=False):
                self.run(*run)
        write(RUNS, sorted(self.rows(), key=lambda row: (row["name"], row["engine"])))

    def describe(self):
        """Measures an instance again if it lacks a feature."""
        known = {row["name"]: row for row in read(FEATURES)} if FEATURES.exists() else {}
        journal = self.work / "features.jsonl"
        journal.touch()
        known |= {row["name"]: row for row in map(json.loads, journal.read_text().splitlines())}
        names, wanted = sorted({row["name"] for row in self.rows()}), self.feature_names()
        for name in names:
            if not wanted <= known.get(name, {}).keys():
                known[name] = (
                    dict.fromkeys(sorted(wanted), "")
                    | self.features(self.path(name))
                    | {"name": name}
                )
                known[name]["status"] = self.index.get(name, {}).get("status", "?")
                with journal.open("a") as file:
                    file.write(json.dumps(known[name]) + "\n")
        write(FEATURES, [known[name] for name in names])

    def feature_names(self):
        return self.features([[1, 2]]).keys() | {
            FOUND + name for name, e in ENGINES.items() if e.analysis
        }

    def features(self, source):
        with closing(self.workspace.session(source, Deadline())) as session:
            session.describe()
        rounded = {name: float(f"{value:.5g}") for name, value in session.features.items()}
        return {"name": "", "instance": session.problem.key} | rounded


def episodes(without=()):
    """Returns an episode for each training instance that is in none of the domains `without`."""
    found = {}
    for row in read(FEATURES):
        name, key, status = row.pop("name"), row.pop("instance"), row.pop("status")
        if domain(name) not in without and row["variables"]:
            features = {feature: float(value) for feature, value in row.items() if value}
            # Short runs settle satisfiable formulas more often than others; the index evens that out.
            found[name] = Episode(key, name, status.replace("?", "UNKNOWN"), features, [])
    for row in read(RUNS):
        if (episode := found.get(row["name"])) and row["status"] != "FAILED" and float(row["cost"]):
            params = ENGINES[row["engine"]].space.complete(json.loads(row["params"]))
            finished = row["status"] != "UNKNOWN"
            episode.runs.append(
                Run(
                    Setting(row["engine"], params),
                    int(row["seed"]),
                    float(row["cost"]),
                    finished=finished,
                )
            )
            episode.status = row["status"] if finished else episode.status
    return list(found.values())


def greedy_candidates(posterior, training):
    """Returns CDCL settings, each chosen for what it adds to those before it, as in Hydra.

    The first is thus the best single setting. An instance is judged given its own runs, and each
    family has the same weight.
    """
    hard = [
        e for e in training if sum(r.cost > 0.2 and r.setting.engine in CDCL for r in e.runs) > 3
    ]
    responses = np.array([posterior.forecast(e.features, e.instance).belief.mean for e in hard])
    sizes = Counter(Path(e.name).parent for e in hard)
    weights = np.array([1 / sizes[Path(e.name).parent] for e in hard])

    def costs(settings):
        return np.minimum(10 ** (LAYOUT.terms(settings) @ responses.T), 2 * LONGEST) ** 0.5

    chosen, best = [], np.full(len(hard), np.inf)
    for _ in range(CANDIDATES * len(CDCL)):

        def totals(settings, best=best):
            return np.minimum(costs(settings), best) @ weights

        tried = []
        for engine in CDCL:
            sampled = Candidates(
                LAYOUT, sampled_settings(LAYOUT, {engine: {}}, len(chosen))
            ).settings
            start = sampled[totals(sampled).argmin()].params
            score = lambda many, engine=engine: totals([Setting(engine, p) for p in many])  # noqa: E731
            tried += [
                Setting(engine, p)
                for p in climb(ENGINES[engine].space, start, score, {}, Random(0), 4)
            ]
        chosen.append(tried[totals(tried).argmin()])
        best = np.minimum(best, costs(chosen[-1:])[0])
    return chosen


def fitted(without=()):
    posterior = Posterior.fitted(training := episodes(without), LAYOUT)
    posterior.candidates = greedy_candidates(posterior, training)
    return posterior


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, nargs="?", help="a folder with index.tsv")
    parser.add_argument("--hours", type=float, default=0, help="default: make no new runs")
    parser.add_argument(
        "--work", type=Path, default=Path(__file__).parents[1] / "benchmarks/out/prior"
    )
    args = parser.parse_args()
    if args.corpus:
        collection = Collection(args.corpus, args.work)
        collection.collect(args.hours)
        collection.describe()
    fitted().save(PRIOR, compact=True)
