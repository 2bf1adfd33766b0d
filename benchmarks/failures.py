"""What time-outs and disturbances teach.

timeouts: five SHA-1 formulas are streamed to their time-outs, and a sixth is predicted, under a
prior without their fold of domains. disturbed: predictions after a solve that was paused for a
minute or shared its core, against those after an undisturbed one.
"""

import json
import os
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import psutil
from common import INSTAWARE, Parser, package_without, using

from domains import fold

LOCAL = ("saps", "probsat")


def predicted(file, home, *flags, package=None):
    command = [INSTAWARE, "predict", file, "--json", "--home", home, *flags]
    return json.loads(subprocess.check_output(command, env=using(package)))


def timeouts(args):
    *seen, sixth = sorted(args.corpus.glob("sha1-cgen/*"))[:6]
    for label, package in (
        ("without its domain", package_without(fold(sixth), args.out)),
        ("shipped", None),
    ):
        shutil.rmtree(home := args.out / "home", ignore_errors=True)
        command = [INSTAWARE, "stream", *seen, "-t", str(args.time), "--home", home, "-q"]
        for stage in ("before", "after"):
            if stage == "after":
                print(subprocess.check_output(command, env=using(package), text=True), end="")
            p = predicted(sixth, home, "-t", "60", package=package)
            local = sum(s["seconds"] for s in p["plan"] if s["engine"] in LOCAL) / sum(
                s["seconds"] for s in p["plan"]
            )
            print(
                f"prior {label}, {stage}: {p['chance']:.0%} promised, {local:.1%} to local search"
            )


def disturbed(args):
    """The solves use the same seed, and one engine at a time, so that they make the same runs."""
    cases = {
        "saps": ("lran/f1000.cnf", "lran/f2000.cnf"),
        "kissat": ("uuf250/uuf250-01.cnf", "uuf250/uuf250-02.cnf"),
    }
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    for engine, (solved, other) in cases.items():
        expected = {}
        for disturbance in ("none", "pause", "load"):
            shutil.rmtree(home := args.out / "home", ignore_errors=True)
            busy = subprocess.Popen(
                [sys.executable, "-c", "while 1: pass" if disturbance == "load" else ""]
            )
            command = [INSTAWARE, "solve", args.corpus / solved, "--engine", engine, "--home", home]
            with psutil.Popen(command, stdout=subprocess.PIPE, text=True) as process:
                next(line for line in process.stdout if "predicted" in line)
                if disturbance == "pause":
                    time.sleep(0.01)
                    tree = [process, *process.children(recursive=True)]
                    for number, seconds in (
                        (signal.SIGSTOP, 5 if args.quick else 60),
                        (signal.SIGCONT, 0),
                    ):
                        for member in tree:
                            member.send_signal(number)
                        time.sleep(seconds)
                process.communicate()
            busy.kill()
            busy.wait()
            expected[disturbance] = np.array(
                [
                    predicted(args.corpus / f, home, "--engine", engine)["log10_seconds"]
                    for f in (solved, other)
                ]
            )
            off = 10 ** abs(expected[disturbance] - expected["none"]).max()
            print(f"{engine}, {disturbance}: predictions within {off:.2f}x of the undisturbed ones")


if __name__ == "__main__":
    parser = Parser(__doc__, parts=[timeouts, disturbed])
    parser.add_argument("--time", type=float, default=20, help="limit for each streamed formula")
    parser.run()
