"""Reading against Kissat's, features against SATzilla 2024's extractor, and both at ten times the size."""

import contextlib
import json
import math
import os
import re
import subprocess
import sys
import time

import highspy  # noqa: F401 (imports are not timed)
import numpy as np
from common import INSTAWARE, NO_STORE, Parser, plain_copy, time_process

from instaware.cnf.dimacs import read_dimacs
from instaware.deadline import Deadline
from instaware.engines.local.saps import Saps
from instaware.engines.local.saps_space import SAPS_DEFAULTS
from instaware.features.lp import lp_features
from instaware.files.drafts import drafted
from instaware.portfolio.options import Options
from instaware.portfolio.workspace import Workspace


def random_3sat(out, variables, ratio=4):
    path = out / f"random-{variables}-{ratio}.cnf"
    if not path.exists():
        random, shape = np.random.default_rng(0), (int(ratio * variables), 3)
        literals = random.integers(1, variables + 1, shape) * random.choice([-1, 1], shape)
        with drafted(path) as draft:
            np.savetxt(
                draft, literals, "%d %d %d 0", header=f"p cnf {variables} {shape[0]}", comments=""
            )
    return path


def seconds(function, *arguments):
    times = []
    for _ in range(3):
        start = time.perf_counter()
        function(*arguments)
        times.append(time.perf_counter() - start)
    return sorted(times)[1]


def session_on(path):
    return Workspace(Options()).session(path, Deadline())


def read(args):
    """Kissat's own figure. It sets up its watch lists as it reads, so ours is also given with
    propagation and the occurrence lists."""
    path = random_3sat(args.out, 1_035_000)
    command = [args.kissat, "--time=4", "--decisions=0", "--lucky=0", "--preprocess=0", path]
    outputs = [subprocess.run(command, capture_output=True, text=True).stdout for _ in range(3)]
    theirs = sorted(float(re.search(r"parsing after (\S+)", text)[1]) for text in outputs)[1]
    ours, indexed = seconds(read_dimacs, path), seconds(lambda: session_on(path).problem.index)
    print(
        f"{path.stat().st_size / 1e6:.0f} MB: Kissat {theirs:.2f} s, ours {ours:.2f} s, {theirs / ours:.1f}x"
    )
    print(f"with propagation and occurrence lists: {indexed:.2f} s, {theirs / indexed:.1f}x")


def features(args):
    def everything(path):
        session = session_on(path)
        session.describe()
        assert lp_features(session.problem.reduction.formula, math.inf)

    for name in ("lran/f2000.cnf", "blocksworld/bw_large.c.cnf.xz"):
        path = plain_copy(args.corpus / name, args.out).absolute()
        for flags, ours in (
            ("-base", lambda p: session_on(p).problem.features("basic")),
            ("-base -lp -ls", everything),
        ):
            with contextlib.chdir(
                os.path.dirname(args.satzilla)
            ):  # it calls its helpers from there
                command = [args.satzilla, *flags.split(), path, path.with_suffix(".csv")]
                theirs = time_process(command, 600)["seconds"]
            mine = seconds(ours, path)
            print(
                f"{path.name} {flags}: SATzilla {theirs:.2f} s, ours {mine:.4f} s, {theirs / mine:.0f}x"
            )


def set_up(path):
    session = session_on(path)
    return session.problem.features("basic"), Saps(session.problem.index, 0, **SAPS_DEFAULTS)


def scale(args):
    """Each in a new process, since a small formula would find its memory ready in an old one."""
    script = (
        "import sys, time, reading; t = time.perf_counter(); kept = reading.set_up(sys.argv[1])"
    )
    script += "; print(time.perf_counter() - t)"
    times = []
    for variables in (10**5, 10**6):
        path = random_3sat(args.out, variables).absolute()
        timed = [sys.executable, "-c", script, path]
        times.append(
            sorted(float(subprocess.check_output(timed, cwd=sys.path[0])) for _ in range(5))[2]
        )
    print(
        f"read, features and set-up: {times[0]:.3f} s, {times[1]:.2f} s: {times[1] / times[0]:.1f}x"
    )
    for engine in ("saps", "probsat"):
        command = [
            INSTAWARE,
            "solve",
            path,
            f"--engine={engine}",
            "-t10",
            "--json",
            "-n",
            *NO_STORE,
        ]
        process = subprocess.Popen(command, stdout=subprocess.PIPE)
        result, peak = json.load(process.stdout), os.wait4(process.pid, 0)[2].ru_maxrss * 1024
        print(
            f"{engine}: {result['status']} in {result['seconds']:.1f} s, {peak / 12e6:.0f} bytes a literal"
        )


if __name__ == "__main__":
    Parser(__doc__, "kissat", "satzilla", parts=[read, features, scale]).run()
