"""Outside targets. cadical, highs: `train` on a generated mix, then total time on unseen instances
against the defaults. overhead: our own cost for each run. workers: two of Dask's against one.

`--train-only` stops before anything is timed.
"""

import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from common import INSTAWARE, Parser, Results, ratio
from programs import generate as programs

import instaware
from instaware.portfolio.options import Options
from instaware.portfolio.planning import scheduler_for
from instaware.portfolio.scheduler import State
from instaware.portfolio.workspace import Workspace

from generators import flat, hidden_model, write, xor_system

SOLVERS = Path(__file__).parents[1] / "solvers"
CAP = 10.0
FORMULAS = {
    "hidden": lambda r: hidden_model(r, r.randint(240, 300), r.uniform(4.4, 4.8), 0.6),
    "flat5": lambda r: flat(r, r.randint(85, 105), 5, r.uniform(13, 14.5)),
    "xor-unsat": lambda r: xor_system(r, 3 * r.randint(26, 34), False),
}


def formulas(folder, count, seed):
    return [
        write(folder / name / f"{seed}-{n}.cnf", make, f"target {name} {seed} {n}")
        for name, make in FORMULAS.items()
        for n in range(count)
    ]


def trained(args, name, generate, minutes):
    results, home = Results(args.out / "targets.jsonl"), args.out / f"home-{name}"
    shared = {"target": SOLVERS / f"{name}.toml", "home": home, "time": CAP}
    train, test = (
        generate(args.out / name / part, count, seed)
        for seed, (part, count) in enumerate((("train", 50), ("test", 20)))
    )

    def learn():
        shutil.rmtree(home, ignore_errors=True)
        budget = minutes * (6 if args.quick else 60)
        return vars(instaware.train(train, budget, hold_out=False, **shared))

    def solve(**more):
        solved = list(instaware.stream(test, learn=False, **shared, **more))
        assert not any(result.error for result in solved)
        return {"seconds": [min(result.seconds, CAP) for result in solved]}

    print(f"{name}: {results.get(f'{name} training', learn)['runs']} training runs")
    if args.train_only:
        return
    default, chosen = (
        np.mean(
            [
                results.get(f"{name} {defaults} {seed}", solve, defaults=defaults, seed=seed)[
                    "seconds"
                ]
                for seed in range(1 if args.quick else 2)
            ],
            axis=0,
        )
        for defaults in (True, False)
    )
    print(f"defaults {default.sum():.1f} s, chosen {chosen.sum():.1f} s: {ratio(default, chosen)}")
    families = np.array([file.parent.name for file in test])
    for family in dict.fromkeys(families):
        print(f"  {family}: {ratio(default[families == family], chosen[families == family])}")


def cadical(args):
    trained(args, "cadical", formulas, 30)


def highs(args):
    trained(args, "highs", programs, 5)


def sleeper(folder, seconds, parameters):
    """A target that takes a known time whatever its setting, with instances for it."""
    space = "".join(f"p{n} [0, 1] [0.5]\n" for n in range(parameters))
    command = f"""["sh", "-c", "exec sleep {seconds}", "{{instance}}", "{{params}}"]"""
    (folder / "sleep.toml").write_text(
        f'command = {command}\nreply = "exit"\nspace = """\n{space}"""'
    )
    (folder / "instances").mkdir(exist_ok=True)
    for n in range(40):
        (folder / "instances" / str(n)).write_text(str(n))
    return folder / "sleep.toml", folder / "instances"


def overhead(args):
    """All of `train`'s time that is not inside a run, the model's fits included."""
    for parameters in (4, 15, 50):
        with tempfile.TemporaryDirectory() as name:
            target, instances = sleeper(Path(name), 0.01, parameters)
            shared = {"target": Options(target=target).target, "home": name, "time": 1}
            start = time.perf_counter()
            instaware.train(instances, 15, hold_out=False, **shared)
            seconds = time.perf_counter() - start
            predictor, workspace, choices = (
                Options(**shared).predictor(print),
                Workspace(Options(**shared)),
                [],
            )
            costs = [run.cost for episode in predictor.history.episodes() for run in episode.runs]
            for number in range(21):
                session, start = (
                    workspace.session(str(number), instaware.Deadline()),
                    time.perf_counter(),
                )
                scheduler_for(session, predictor).next(State(session.allowed), 1)
                choices.append(time.perf_counter() - start)
            print(
                f"{parameters} parameters: {1000 * (seconds - sum(costs)) / len(costs):.1f} ms for each"
                f" of {len(costs)} runs; a choice takes {1000 * np.median(choices):.0f} ms"
            )


def workers(args):
    from distributed import LocalCluster

    rates = []
    for count in (1, 2):
        cluster = LocalCluster(n_workers=count, threads_per_worker=1, dashboard_address=None)
        with tempfile.TemporaryDirectory() as name, cluster:
            target, instances = sleeper(Path(name), 0.5, 4)
            command = [INSTAWARE, "stream", instances, "--target", target, "--home", name, "-q"]
            start = time.perf_counter()
            subprocess.run(
                [*command, "--cluster", cluster.scheduler_address],
                check=True,
                stdout=subprocess.PIPE,
            )
            rates.append(time.perf_counter() - start)
    print(
        f"40 runs of 0.5 s, whole process: {rates[0]:.1f} s on one worker, {rates[1]:.1f} s on two"
    )
    print(f"{rates[0] / rates[1]:.2f}x")


if __name__ == "__main__":
    parser = Parser(__doc__, parts=[cadical, highs, overhead, workers])
    parser.add_argument("--train-only", action="store_true")
    parser.run()
