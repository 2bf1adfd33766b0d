"""`solve --engine saps` on lists/saps.txt: against the defaults, against the best single setting
of the training runs, and with each instance's fold of domains left out of the prior; and `stream`
against UBCSAT's default SAPS. The variant `released` is another release's executable."""

import json
import subprocess
import time

import numpy as np
from common import (
    INSTAWARE,
    NO_STORE,
    Parser,
    Results,
    listed,
    package_without,
    plain_copy,
    ratio,
    solve_json,
)
from peers import run_peer

from instaware.constants import EXPONENTIAL_BIAS
from instaware.learning.posterior import Posterior
from instaware.learning.predictor import PRIOR
from instaware.portfolio.candidates import sampled_settings

import prior
from domains import fold
from prior import LAYOUT

CAP = 10.0
VARIANTS = ["ubcsat", "stream", "defaults", "single", "chosen", "unseen"]


def best_single_setting():
    """Lowest total over the satisfiable training instances, each judged given its own runs."""
    model, settings = Posterior.load(PRIOR, LAYOUT).model, sampled_settings(LAYOUT, {"saps": {}}, 0)
    satisfiable = {e.instance: e.features for e in prior.episodes() if e.status == "SAT"}
    means = np.array([model.predict(features, key).mean for key, features in satisfiable.items()])
    totals = np.minimum(10 ** (means @ LAYOUT.terms(settings).T + EXPONENTIAL_BIAS), CAP).sum(0)
    return settings[totals.argmin()].params


def streamed(files, seed):
    """One process. What it spends outside the instances is shared out among them."""
    command = [
        INSTAWARE,
        "stream",
        *files,
        "--engine=saps",
        f"-t{CAP}",
        f"--seed={seed}",
        "--json",
        "-nq",
    ]
    start = time.perf_counter()
    output = subprocess.run([*command, *NO_STORE], capture_output=True).stdout
    seconds, runs = time.perf_counter() - start, list(map(json.loads, output.splitlines()))
    outside = (seconds - sum(run["seconds"] for run in runs)) / len(runs)
    return {"runs": [run | {"seconds": run["seconds"] + outside} for run in runs]}


def measured(args, results, variant, flags, files, seed):
    copies = [plain_copy(file, args.out) for file in files]
    if variant == "stream":
        return results.get(f"stream {seed}", streamed, copies, seed)["runs"]

    def measure(file, copy):
        if variant == "ubcsat":
            return run_peer("ubcsat", args.ubcsat, copy, seed + 1)
        package = package_without(fold(file), args.out) if variant == "unseen" else None
        program = args.released if variant == "released" else INSTAWARE
        return solve_json(
            [file, "--engine=saps", f"-t{CAP}", f"--seed={seed}", *flags], package, program
        )

    return [
        results.get(f"{variant} {file.parent.name}/{file.name} {seed}", measure, file, copy)
        for file, copy in zip(files, copies, strict=True)
    ]


def main():
    parser = Parser(__doc__, "ubcsat", "released")
    parser.add_argument("variants", nargs="*", default=VARIANTS)
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.arguments()
    results, files = Results(args.out / "saps.jsonl"), listed(args.corpus, "saps.txt")
    single = results.get("single", best_single_setting)
    flags = {
        "defaults": ["--defaults"],
        "single": ["--defaults", *(f"--param={name}={value}" for name, value in single.items())],
    }
    times = {}
    print(
        f"best single setting: {single}\n\n| Variant | Total s | Steps | Unsolved |\n|---|---|---|---|"
    )
    for variant in args.variants:
        seeds, own = range(1 if args.quick else args.seeds), flags.get(variant, [])
        runs = list(
            zip(*(measured(args, results, variant, own, files, s) for s in seeds), strict=True)
        )
        seconds = np.array(
            [[r["seconds"] if r["status"] == "SAT" else CAP for r in row] for row in runs]
        )
        times[variant] = seconds.mean(1)
        steps = sum(r.get("steps", 0) for row in runs for r in row) / seconds.shape[1]
        print(
            f"| {variant} | {times[variant].sum():.1f} | {steps:.3g} | {(seconds == CAP).sum()} of {seconds.size} |"
        )
    pairs = [
        ("ubcsat", "stream"),
        ("defaults", "chosen"),
        ("single", "chosen"),
        ("defaults", "unseen"),
        ("released", "chosen"),
    ]
    for baseline, ours in pairs:
        if baseline in times and ours in times:
            print(f"{ours} against {baseline}: {ratio(times[baseline], times[ours])}")
    families = np.array([file.parent.name for file in files])
    for family in dict.fromkeys(families):
        print(
            f"{family:16}",
            *(f"{name} {t[families == family].sum():6.2f}" for name, t in times.items()),
        )


if __name__ == "__main__":
    main()
