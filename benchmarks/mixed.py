"""Whole processes against the peers, one core, a 10 s limit.

mixed: lists/mixed.txt, with the cactus plot. cdcl: instances that take the better CDCL peer over a
second. random: large random 3-SAT against probSAT.
"""

import sys
from pathlib import Path

import numpy as np
from common import (
    INSTAWARE,
    NO_STORE,
    Parser,
    Results,
    corpus_index,
    geometric_mean,
    listed,
    plain_copy,
    ratio,
    time_process,
)
from generators import generate
from peers import ARGUMENTS, COMPLETE, LIMIT, run_peer

OURS = {
    "instaware": [INSTAWARE, "solve"],
    "half-and-half": [sys.executable, Path(__file__).with_name("half_and_half.py")],
}
CDCL_FAMILIES = ["miter", "factoring", "unrolled", "xor-unsat", "pigeons", "hamiltonian"]


class Bench:
    def __init__(self, args):
        self.args, self.index = args, corpus_index(args.corpus)
        self.results = {kind: Results(args.out / f"{kind}.jsonl") for kind in ("peers", "ours")}

    def times(self, solver, files, seeds=3):
        """(files, seeds) seconds; a time-out counts twice the limit."""
        seeds = range(1, 2 if self.args.quick else seeds + 1)
        return np.array([[self.time(solver, file, seed) for seed in seeds] for file in files])

    def name(self, file):
        return file.name if file in self.index else f"{file.parent.name}/{file.name}"

    def time(self, solver, file, seed):
        copy, known = plain_copy(file, self.args.out), self.index.get(file, {}).get("status", "?")
        key = f"{solver} {self.name(file)} {seed}"
        if solver in OURS:
            command = [*OURS[solver], copy, f"--seed={seed}", *NO_STORE]
            run = self.results["ours"].get(key, time_process, command, LIMIT)
        else:
            run = self.results["peers"].get(
                key, lambda: run_peer(solver, getattr(self.args, solver), copy, seed, known)
            )
        if run["status"] != "UNKNOWN" and known not in ("?", run["status"]):
            sys.exit(f"{solver} answered {run['status']} on {file}")
        return 2 * LIMIT if run["status"] == "UNKNOWN" else run["seconds"]

    def mixed(self):
        files = listed(self.args.corpus, "mixed.txt")
        # The local-search peers are far behind and mostly time out, so they get one seed.
        times = {
            s: self.times(s, files, 3 if s in (*OURS, *COMPLETE) else 1)
            for s in (*OURS, *ARGUMENTS)
        }
        print("| Solver | Solved | PAR-2 | instaware's lead |\n|---|---|---|---|")
        for solver, t in times.items():
            lead = ratio(t.mean(1), times["instaware"].mean(1))
            print(f"| {solver} | {(t <= LIMIT).sum(0).mean():.1f} | {t.mean():.2f} | {lead} |")
        cactus(times, self.args.out / "cactus.png")

    def cdcl(self):
        made = generate(self.args.out / "generated", CDCL_FAMILIES, 6, seed=7)
        competition = [
            f
            for f, row in self.index.items()
            if row["split"] == "test" and row["family"] == "comp-misc"
        ]
        # One seed decides who is a candidate; the listed instances have had all peers already.
        pilots = [f for f in made + competition if 1 < self.time("cadical", f, 1) <= LIMIT]
        files, ratios = list(dict.fromkeys(listed(self.args.corpus, "mixed.txt") + pilots)), []
        for file in files:
            if not 1 < min(self.time(peer, file, 1) for peer in COMPLETE) <= LIMIT:
                continue
            best = min(self.times(peer, [file]).mean() for peer in COMPLETE)
            if 1 < best <= LIMIT and self.local_search_is_slower(file, best):
                ratios.append(self.times("instaware", [file]).mean() / best)
                print(
                    f"{file.parent.name}/{file.name}: best peer {best:.2f} s, ours {ratios[-1]:.2f}x"
                )
        print(f"{len(ratios)} instances, geometric mean {geometric_mean(ratios):.2f}x")

    def local_search_is_slower(self, file, seconds):
        refuted = self.results["peers"].known[f"cadical {self.name(file)} 1"]["status"] == "UNSAT"
        return refuted or all(
            self.time(p, file, 1) > seconds for p in ARGUMENTS if p not in COMPLETE
        )

    def random(self):
        files = [f for f, row in self.index.items() if row["family"] in ("lran", "unif-k3-large")]
        theirs, ours = (
            np.minimum(self.times(s, files), LIMIT).mean(1) for s in ("probsat", "instaware")
        )
        for file, a, b in zip(files, theirs, ours, strict=True):
            print(f"{file.name[:30]:30} probSAT {a:5.2f} s, instaware {b:5.2f} s")
        print(f"total: probSAT {theirs.sum():.2f} s, instaware {ours.sum():.2f} s")


def cactus(times, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for solver, t in times.items():
        solved = np.sort(t[t <= LIMIT])
        counts = np.arange(1, len(solved) + 1) / t.shape[1]
        axes.plot(counts, solved, label=solver, linewidth=3 if solver == "instaware" else 1.2)
    axes.set(
        xlabel=f"instances solved, of {len(t)}", ylabel="seconds, whole process", ylim=(0, LIMIT)
    )
    axes.legend(frameon=False)
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    Parser(__doc__, *ARGUMENTS, parts=[Bench.mixed, Bench.cdcl, Bench.random]).run(Bench)
