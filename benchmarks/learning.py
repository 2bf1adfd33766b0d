"""Online learning on generated streams, with `--engine saps`. A run is capped at 2 s and an
unsolved one counts its cap. Search is measured in counted work, so parts can run side by side.

streams, interleaved: from no prior, each domain alone, with the learning curves; and all in turn.
unseen: from the prior refitted without the domain. active: `train` against random runs.
"""

import heapq
import shutil
import tempfile
from itertools import count

import numpy as np
from common import Parser, Results, geometric_mean, prior_without, ratio
from scipy import stats

import instaware
from instaware.learning import predictor
from instaware.portfolio.candidates import sampled_settings
from instaware.portfolio.experiments import Experiment, next_experiment
from instaware.store.database import Store

from generators import flat, ksat, quasigroup, write
from prior import LAYOUT

CAP, LENGTH = 2.0, 100
DOMAINS = {
    "colouring": lambda r: flat(r, r.randint(320, 360), 3, 4.8),
    "quasigroup": lambda r: quasigroup(r, r.randint(25, 26), 1.6),
    "random": lambda r: ksat(r, 3, r.randint(900, 1200), 4.1),
}


def timed(result):
    work = min(sum(run.work for run in result.runs), CAP) if result.status == "SAT" else CAP
    return {"work": work, "seconds": result.search_seconds}


def plain_run(file, params, seed=0, cap=CAP):
    return timed(
        instaware.solve(file, engine="saps", defaults=True, params=params, seed=seed, time=cap)
    )


def streamed(files, **settings):
    with tempfile.TemporaryDirectory() as empty:
        results = instaware.stream(files, engine="saps", time=CAP, **{"home": empty} | settings)
        return {"runs": list(map(timed, results))}


def random_run(candidates, forecast, longest, random):
    return Experiment(random.choice(candidates.settings), longest)


class Bench:
    def __init__(self, args):
        self.out, self.seeds = args.out, range(1 if args.quick else 5)
        self.fixed = Results(args.out / "learning-baselines.jsonl")
        self.results = Results(args.out / "learning.jsonl")
        self.files = {name: self.instances(name) for name in args.domains}

    def instances(self, name):
        """Satisfiable, and not solved in 0.1 s by a pilot run of default SAPS."""

        def suitable(file):
            hard = plain_run(file, {}, seed=99, cap=0.1)["work"] == CAP
            answer = hard and instaware.solve(
                file, time=CAP, learn=False, home=self.out / "no-store"
            )
            return {"suitable": hard and answer.status == "SAT"}

        files = []
        for number in count():
            file = write(
                self.out / "streams" / name / f"{number}.cnf",
                DOMAINS[name],
                f"stream {name} {number}",
            )
            files += [file] * self.fixed.get(f"suitable {name} {number}", suitable, file)[
                "suitable"
            ]
            if len(files) == LENGTH:
                return files

    def under(self, params, files):
        return np.array(
            [
                self.fixed.get(f"{params} {f.parent.name}/{f.name}", plain_run, f, params)["work"]
                for f in files
            ]
        )

    def best_single(self, files):
        """Of 20 settings. Always running the one that has used least finds it without finishing the rest."""
        settings = sampled_settings(LAYOUT, {"saps": {}}, seed=20)[:20]
        race = [(0.0, 0, at) for at in range(20)]
        while race[0][1] < len(files):
            total, done, at = race[0]
            heapq.heapreplace(
                race, (total + self.under(settings[at].params, [files[done]])[0], done + 1, at)
            )
        return settings[race[0][2]].params

    def learnt(self, key, files, field="work", **settings):
        """(seeds, instances)"""
        streams = [
            self.results.get(f"{key} {seed}", streamed, files, seed=seed, **settings)
            for seed in self.seeds
        ]
        return np.array([[run[field] for run in stream["runs"]] for stream in streams])

    def streams(self):
        curves, gains = {}, []
        for name, files in self.files.items():
            ours, default = self.learnt(name, files, prior=False).mean(0), self.under({}, files)
            best = self.under(self.best_single(files[50:]), files[50:])
            curves[name] = ours, default.mean(), best.mean()
            gains.append(default.sum() / ours.sum())
            clock = self.learnt(name, files, "seconds").sum(1).mean()
            print(
                f"{name}: {ours.sum():.1f} s of work ({clock:.1f} by the clock);"
                f" gain over defaults {ratio(default, ours)};"
                f" instances 51-100 take {ratio(ours[50:], best)} of the best single setting's time",
                flush=True,
            )
        print(f"gain over defaults, geometric mean: {geometric_mean(gains):.2f}x")
        learning_curves(curves, self.out / "learning.png")

    def interleaved(self):
        mixed = [file for trio in zip(*self.files.values(), strict=True) for file in trio]
        ours = self.learnt("interleaved", mixed, prior=False).mean(0)
        single = self.under(self.best_single(mixed[150:]), mixed)
        print(
            f"interleaved: gain over the best single setting {ratio(single, ours)};"
            f" on the second half {ratio(single[150:], ours[150:])}"
        )

    def unseen(self):
        shipped = predictor.PRIOR
        for name, files in self.files.items():
            predictor.PRIOR = prior_without((name,), self.out)
            learning = self.learnt(f"unseen {name}", files)[:, 50:]
            frozen = self.learnt(f"frozen {name}", files[50:], learn=False)
            print(
                f"{name} unseen: learning gains {ratio(frozen.mean(0), learning.mean(0))} over --no-learn",
                flush=True,
            )
        predictor.PRIOR = shipped

    def active(self):
        """Quality is the counted work of solving 30 other instances with what was learnt."""

        def trained(name, design, budget, seed):
            home = self.out / "home"
            shutil.rmtree(home, ignore_errors=True)
            settings = {"home": home, "prior": False, "seed": seed}
            instaware.train(
                self.files[name][:20],
                budget,
                hold_out=False,
                design=design,
                engine="saps",
                **settings,
            )
            solver = sum(run.seconds for episode in Store(home).episodes() for run in episode.runs)
            runs = streamed(self.files[name][70:], learn=False, **settings)["runs"]
            return {"solver": solver, "quality": sum(run["work"] for run in runs)}

        logs = {}
        for label, design, budget in (("active", next_experiment, 3), ("random", random_run, 6)):
            rows = [
                self.results.get(f"{label} {name} {seed}", trained, name, design, budget, seed)
                for name in self.files
                for seed in self.seeds
            ]
            logs[label] = np.log([row["quality"] for row in rows])
            solver, work = np.mean([row["solver"] for row in rows]), np.exp(logs[label].mean())
            print(f"{label}: {solver:.1f} s of solver time gives {work:.2f} s of work")
        low, high = np.exp(stats.ttest_rel(logs["random"], logs["active"]).confidence_interval())
        gain = np.exp((logs["random"] - logs["active"]).mean())
        print(f"random's work over active's: {gain:.2f}x ({low:.2f} to {high:.2f})")


def learning_curves(curves, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.2), layout="constrained")
    for axes, (name, (ours, default, best)) in zip(
        figure.subplots(1, len(curves), sharey=True, squeeze=False)[0], curves.items(), strict=True
    ):
        axes.plot(np.arange(1, LENGTH + 1), ours, ".", color="#9fc3e2", markersize=4)
        axes.plot(
            np.arange(5.5, LENGTH, 10),
            ours.reshape(-1, 10).mean(1),
            "o-",
            label="instaware, mean of ten",
        )
        axes.axhline(default, color="grey", linestyle="--", label="default SAPS")
        axes.axhline(best, color="#d9730d", linestyle=":", label="best single setting")
        axes.set(title=name, xlabel="instance", yscale="log")
    figure.axes[0].set_ylabel("search, in reference seconds")
    figure.legend(
        *axes.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False
    )
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    parser = Parser(__doc__, parts=[Bench.streams, Bench.interleaved, Bench.unseen, Bench.active])
    parser.add_argument("--domains", nargs="+", choices=DOMAINS, default=list(DOMAINS))
    parser.run(Bench)
