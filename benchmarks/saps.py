"""`solve --engine saps` on lists/saps.txt: against the defaults, against the best single setting
of the training runs, and with each instance's domain left out of the prior."""

import numpy as np
from common import Results, listed, options, package_without, ratio, solve_json
from prior import RUNS, domain

from instaware.knowledge import LAYOUT, PRIOR, Knowledge
from instaware.selection.menu import sampled_settings
from instaware.store.exchange import read_csv

CAP = 10.0


def best_single_setting():
    """Lowest total over the satisfiable training instances, each judged given its own runs."""
    model, settings = Knowledge.load(PRIOR).model, sampled_settings(LAYOUT, {"saps": {}}, 0)
    satisfiable = {e.instance: e.features for e in read_csv(RUNS) if e.status == "SAT"}
    means = np.array([model.predict(features, key).mean for key, features in satisfiable.items()])
    totals = np.minimum(10 ** (means @ LAYOUT.terms(settings).T + 0.25), CAP).sum(0)
    return settings[totals.argmin()].params


def main():
    parser = options(__doc__)
    parser.add_argument("variants", nargs="*", default=["defaults", "single", "chosen", "unseen"])
    args = parser.parse_args()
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
        runs = [
            [
                results.get(
                    f"{variant} {file.parent.name}/{file.name} {seed}",
                    solve_json,
                    [
                        file,
                        "--engine=saps",
                        f"--time={CAP}",
                        f"--seed={seed}",
                        *flags.get(variant, []),
                    ],
                    package_without(domain(file), args.out) if variant == "unseen" else None,
                )
                for seed in range(1 if args.quick else 5)
            ]
            for file in files
        ]
        seconds = np.array(
            [[r["seconds"] if r["status"] == "SAT" else CAP for r in row] for row in runs]
        )
        times[variant] = seconds.mean(1)
        steps = sum(r["steps"] for row in runs for r in row) / seconds.shape[1]
        print(
            f"| {variant} | {times[variant].sum():.1f} | {steps:.3g} | {(seconds == CAP).sum()} of {seconds.size} |"
        )
    for baseline, ours in [("defaults", "chosen"), ("single", "chosen"), ("defaults", "unseen")]:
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
