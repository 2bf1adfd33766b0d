"""What surrounds the search: start-up, time limits, streams and large stores."""

import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import replace
from statistics import median

import numpy as np
from common import INSTAWARE, NO_STORE, Parser, time_process
from reading import random_3sat

import instaware
from instaware.portfolio.options import Options
from instaware.store.database import Store


def wall(*command):
    return time_process(list(command), 600)["seconds"]


def uf250(args):
    return sorted(args.corpus.glob("uf250/*.cnf"))


def fresh(args, name):
    shutil.rmtree(args.out / name, ignore_errors=True)
    return args.out / name


def startup(args):
    home = fresh(args, "home")
    commands = {"import numpy": lambda f: [sys.executable, "-c", "import numpy"]}
    commands["solve"] = lambda f: [INSTAWARE, "solve", f, "--home", home]
    if released := vars(args).get("released"):
        old = fresh(args, "old-home")
        commands["released solve"] = lambda f: [released, "solve", f, "--home", old]
    times = np.array([[wall(*command(f)) for command in commands.values()] for f in uf250(args)])
    for name, column in zip(commands, times.T, strict=True):
        print(
            f"uf250, learning on; {name}: median {median(column):.3f} s, mean {column.mean():.3f} s"
        )


def target(args):
    """A target that ends at once, and has learnt from twenty solves."""
    home, file = fresh(args, "home"), args.out / "true.toml"
    file.write_text(
        'command = "true {instance} {params}"\nreply = "exit"\nspace = "x [0, 1] [0]\\n"'
    )
    times = [
        wall(INSTAWARE, "solve", f, "--target", file, "--home", home) for f in uf250(args)[:40]
    ]
    print(f"solve --target: median {median(times[20:]):.3f} s, mean {np.mean(times[20:]):.3f} s")


def stream(args):
    results = instaware.stream(uf250(args) * 20, engine="saps", home=fresh(args, "home"))
    next(results)
    for name, count in (("first meeting", 74), ("later", 1400)):
        start, searching = (
            time.perf_counter(),
            sum(next(results).search_seconds for _ in range(count)),
        )
        outside = (time.perf_counter() - start - searching) / count
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(
            f"stream, {name}: {1000 * outside:.1f} ms outside search for each uf250 file; peak {peak:.0f} MB"
        )


def filled(args, size):
    """A store of copies of real episodes, each as an instance of its own."""
    full = fresh(args, "full-home")
    list(instaware.stream(uf250(args), home=full))
    episodes, runs = list(Store(full).episodes()), 0
    while runs < size:
        runs += Store(full).add(
            replace(e, key=os.urandom(8).hex(), instance=os.urandom(16).hex())
            for e in episodes * 20
        )
    with closing(Options(home=full).predictor(print)) as predictor:
        predictor.catch_up()  # as `store import` does next
    return full, runs


def report(args):
    (home, runs), page = filled(args, 10**5), args.out / "report.html"
    seconds = wall(INSTAWARE, "report", "--home", home, "--out", page)
    print(f"report on {runs} runs: {seconds:.1f} s, {page.stat().st_size / 1e6:.1f} MB")


def store(args):
    empty, (full, runs) = fresh(args, "home"), filled(args, 10**6)
    for name, files in (("uf250", uf250(args)), ("hole8", [args.corpus / "hole/hole8.cnf"] * 20)):
        small, large = np.array(
            [[wall(INSTAWARE, "solve", f, "--home", h) for h in (empty, full)] for f in files]
        ).T
        print(
            f"{name} with {runs} stored runs against none:"
            f" median {median(large / small):.2f}x, total {large.sum() / small.sum():.2f}x"
        )


def limits(args):
    """The limits are spread so as to fall in reading, set-up, loading CDCL and search."""
    worst = 0
    for engine in ("auto", "saps", "kissat", "cadical"):
        for limit in (0.2, 0.6, 1.2, 2.5):
            command = [
                INSTAWARE,
                "solve",
                random_3sat(args.out, 10**6),
                "--engine",
                engine,
                "-t",
                limit,
            ]
            worst = max(worst, wall(*command, "--home", fresh(args, "home")) - limit)
    process = subprocess.Popen(list(map(str, command[:-2])) + NO_STORE, stdout=subprocess.PIPE)
    time.sleep(2)
    start = time.perf_counter()
    process.send_signal(signal.SIGINT)
    process.communicate()
    print(
        f"--time overshoots by {worst:.2f} s at worst; SIGINT takes {time.perf_counter() - start:.2f} s"
    )


if __name__ == "__main__":
    Parser(__doc__, "released", parts=[startup, target, stream, store, report, limits]).run()
