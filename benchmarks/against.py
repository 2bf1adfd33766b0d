"""Whole processes against other solvers, on plain copies and without learning.

applied, mixed, structured: the corpus's lists, each with a cactus plot. shuffled: the last, with
variables renamed, signs flipped and clauses in another order. long: formulas that take Kissat over
half a minute. unrolled: large, easy circuits, for time and memory. Instances of the train split are
solved under a prior that has seen nothing of their fold of domains.

Pin it with taskset. Two processes share the work if one is given --backwards; `two-jobs` needs both
cores to itself.
"""

import re
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from random import Random

import numpy as np
import psutil
from common import (
    INSTAWARE,
    NO_STORE,
    Parser,
    Results,
    corpus_index,
    listed,
    package_without,
    plain_copy,
    prior_without,
    ratio,
    time_process,
)
from peers import ARGUMENTS, COMPLETE, run_peer, run_satsuma_and_kissat

from instaware.cnf.dimacs import read_dimacs
from instaware.engines.scenario import Scenario
from instaware.files.drafts import drafted
from instaware.learning.posterior import Posterior

from domains import fold
from gates import large_unrolling
from prior import LAYOUT

OURS = ("instaware", "single", "two-jobs", "released", "half-and-half")
LABELS = {"single": "our best single setting", "two-jobs": "instaware --jobs 2"}
LONG = Path(__file__).with_name("long.txt")


class Bench:
    def __init__(self, args):
        self.args, self.index = args, corpus_index(args.corpus)
        self.results = {kind: Results(args.out / f"{kind}.jsonl") for kind in ("peers", "ours")}

    def measure(self, solver, file, seed, limit, shuffle):
        copy, row = plain_copy(file, self.args.out), self.index[file]
        copy = shuffled_copy(copy) if shuffle else copy
        if solver == "satsuma":
            return run_satsuma_and_kissat(self.args.satsuma, self.args.kissat, copy, seed, limit)
        if solver not in OURS:
            return run_peer(solver, getattr(self.args, solver), copy, seed, row["status"], limit)
        flags, program, package = [f"--seed={seed}", *NO_STORE], INSTAWARE, None
        if solver == "half-and-half":
            script = Path(__file__).with_name("half_and_half.py")
            return time_process([sys.executable, script, copy, *flags], limit)
        if solver == "released":
            program = self.args.released
        elif row["split"] == "train":
            package = package_without(fold(file), self.args.out)
        if solver == "single":
            best = Posterior.load(prior_without(fold(file), self.args.out), LAYOUT).candidates[0]
            flags += Scenario().flags(best)
        flags += ["--jobs=2"] if solver == "two-jobs" else []
        return time_process([program, "solve", copy, *flags], limit, package)

    def times(self, solvers, files, limit, seeds, shuffle):
        """Returns each solver's seconds, of shape (files, seeds). A time-out counts twice the limit."""
        seeds = range(1, 2 if self.args.quick else seeds + 1)
        times = {solver: np.zeros((len(files), len(seeds))) for solver in solvers}
        order = [
            (at, seed, solver) for seed in seeds for at in range(len(files)) for solver in solvers
        ]
        for at, seed, solver in reversed(order) if self.args.backwards else order:
            file, known = files[at], self.index[files[at]]["status"]
            results = self.results["ours" if solver in OURS else "peers"]
            key = f"{solver} {'shuffled-' * shuffle}{file.name} {seed} {limit}"
            run = results.get(key, self.measure, solver, file, seed, limit, shuffle)
            if run["status"] != "UNKNOWN" and known not in ("?", run["status"]):
                sys.exit(f"{solver} answered {run['status']} on {file}")
            times[solver][at, seed - 1] = (
                2 * limit if run["status"] == "UNKNOWN" else run["seconds"]
            )
        return times

    def table(self, name, usual, limit, files=None, seeds=3):
        files = files or listed(self.args.corpus, f"{name}.txt")
        times = self.times(self.args.solvers or usual, files, limit, seeds, name == "shuffled")
        first = next(iter(times))
        print(f"\n{name}\n| Solver | Solved | PAR-2 | Lead of {first} |\n|---|---|---|---|")
        for solver, t in times.items():
            lead = ratio(t.mean(1), times[first].mean(1))
            print(f"| {solver} | {(t <= limit).sum(0).mean():.1f} | {t.mean():.2f} | {lead} |")
        medians = {solver: np.median(np.minimum(t, limit), 1) for solver, t in times.items()}
        for at, file in enumerate(files):
            print(
                f"{file.parent.name}/{file.name}"[:48].ljust(48),
                *(f"{m[at]:7.2f}" for m in medians.values()),
            )
        if {"instaware", "kissat", "cadical"} <= times.keys():
            bound = 2 * np.maximum(medians["kissat"], medians["cadical"]) + 0.3
            late = [files[at].name for at in np.flatnonzero(medians["instaware"] > bound)]
            print("over twice the slower peer, plus 0.3 s:", ", ".join(late) or "none")
        cactus(times, limit, self.args.out / f"{name}.png")

    def applied(self):
        self.table("applied", ["instaware", "single", "cadical", "kissat"], 20)

    def mixed(self):
        self.table("mixed", ["instaware", "cadical", "kissat"], 10)

    def structured(self):
        self.table("structured", ["instaware", *COMPLETE], 20)

    def shuffled(self):
        self.table(
            "shuffled", ["instaware", *COMPLETE], 20, listed(self.args.corpus, "structured.txt")
        )

    def long(self):
        files = [self.args.corpus / name for name in LONG.read_text().split()]
        self.table("long", ["instaware", "kissat"], 300, files, seeds=1)

    def unrolled(self):
        print(
            "| Clauses | Kissat | instaware | Kissat's memory | instaware's |\n|---|---|---|---|---|"
        )
        for millions in (2, 8) if self.args.quick else (2, 8, 20):
            if not (file := self.args.out / f"unrolled-{millions}.cnf").exists():
                with drafted(file) as draft, draft.open("w") as text:
                    text.writelines(large_unrolling(Random(1), millions * 10**6))
            commands = [self.args.kissat, "-q", file], [INSTAWARE, "solve", file, *NO_STORE]
            seconds = [
                np.median([time_process(c, 600)["seconds"] for _ in range(3)]) for c in commands
            ]
            cells = [f"{s:.2f} s" for s in seconds] + [
                f"{peak_memory(c) / 2**20:.0f} MB" for c in commands
            ]
            print(f"| {millions} million | {' | '.join(cells)} |")


def shuffled_copy(file):
    if not (copy := file.with_name(f"shuffled-{file.name}")).exists():
        formula, random = read_dimacs(file), Random(1)
        names = random.sample(range(1, formula.variables + 1), formula.variables)
        names = [0, *(v * random.choice((1, -1)) for v in names)]
        clauses = [[names[x] if x > 0 else -names[-x] for x in clause] for clause in formula]
        lines = [" ".join(map(str, [*random.sample(c, len(c)), "0\n"])) for c in clauses]
        random.shuffle(lines)
        with drafted(copy) as draft:
            draft.write_text(f"p cnf {formula.variables} {len(lines)}\n{''.join(lines)}")
    return copy


def peak_memory(command):
    """Returns the most that the process tree had resident at once, with its files in memory."""

    def shared():
        return 1024 * int(re.search(r"Shmem: +(\d+)", Path("/proc/meminfo").read_text())[1])

    peak, before = 0, shared()
    with psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                tree = process, *process.children(recursive=True)
                peak = max(peak, sum(p.memory_info().rss for p in tree) + shared() - before)
            time.sleep(0.01)
    return peak


def cactus(times, limit, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for solver, t in times.items():
        solved = np.sort(t[t <= limit])
        counts, width = (
            np.arange(1, len(solved) + 1) / t.shape[1],
            3 if solver == "instaware" else 1.2,
        )
        axes.plot(counts, solved, label=LABELS.get(solver, solver), linewidth=width)
    axes.set(
        xlabel=f"instances solved, of {len(t)}", ylabel="seconds, whole process", ylim=(0, limit)
    )
    axes.legend(frameon=False)
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    parser = Parser(
        __doc__,
        *ARGUMENTS,
        "released",
        parts=[
            Bench.applied,
            Bench.mixed,
            Bench.structured,
            Bench.shuffled,
            Bench.long,
            Bench.unrolled,
        ],
    )
    parser.add_argument(
        "--solvers", type=lambda text: text.split(","), help=", ".join([*OURS, *ARGUMENTS])
    )
    parser.add_argument("--backwards", action="store_true")
    parser.run(Bench)
