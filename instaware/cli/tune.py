"""Finds the best single setting for a set of instances. Interrupt it freely: the same command
carries on from the stored runs, with a new budget."""

import json
import math
from argparse import Namespace
from dataclasses import asdict

from instaware.api.tune import BUDGET, Tuning, tune
from instaware.cli.arguments import BATCH, Parser, add_paths, add_shared, options, paths, warn
from instaware.cli.output import progress
from instaware.evaluation.comparison import PENALTY
from instaware.files.text import counted, one_line
from instaware.tuning.acquisition import ACQUISITIONS
from instaware.tuning.search import METHODS, Method
from instaware.tuning.surrogates import SURROGATES

OWN = (
    "method",
    "surrogate",
    "acquisition",
    "basic_runs",
    "penalty",
    "hold_out",
    "cancel",
    "started",
)


def add_arguments(parser: Parser) -> None:
    add_paths(parser, "*")
    add_shared(
        parser,
        *BATCH,
        "no-holdout",
        quiet="no progress bar",
        engine="saps (default), probsat, cadical or kissat",
        budget=f"wall-clock limit for the whole command (default {BUDGET:g})",
        time="limit for one run (default: the target's cutoff, or a thirtieth of the budget)",
    )
    add = parser.add_argument
    add("--method", choices=METHODS, default=Method.name, help="model-based (default), or ParamILS")
    add("--surrogate", choices=SURROGATES, default=Method.surrogate, help="default: %(default)s")
    add("--acquisition", choices=ACQUISITIONS, help="default: ei, and ei-per-cost for a pipeline")
    add(
        "--basic-runs",
        metavar="N",
        type=int,
        default=Method.basic_runs,
        help="BasicILS's N (%(default)s)",
    )
    add(
        "--penalty",
        metavar="K",
        type=float,
        help=f"a time-out counts K limits (default {PENALTY:g})",
    )


def run(args: Namespace) -> int:
    with progress(args) as show:

        def on_progress(t: Tuning) -> None:
            best = " ".join(f"{name}={value}" for name, value in t.params.items())
            show(t.budget, f"{t.train_cost:.3g} s over {counted(t.pairs, 'run')}: {one_line(best)}")

        own = {name: getattr(args, name) for name in OWN}
        t = tune(paths(args), args.budget, on_progress=on_progress, **own, **options(args))
    for note in t.notes:
        warn(note)
    print(json.dumps(asdict(t)) if args.json else "\n".join(_lines(t)))
    return 0


def _lines(t: Tuning) -> list[str]:
    resumed = f", after {t.resumed_runs} stored ones" if t.resumed_runs else ""
    lines = [
        f"{counted(t.runs, 'run')}{resumed}; {counted(t.settings, 'setting')} tried",
        f"training cost  {t.train_cost:.3g} s, the mean of {counted(t.pairs, 'run')}"
        f" (a time-out at {t.cutoff:.3g} s counts {t.penalty:g} times that)",
    ]
    if c := t.held_out:
        spread = "too few runs for an interval"
        if c.interval:
            spread = "95%: {:.3g} to {:.3g}".format(*c.interval)
        lines.append(
            f"held-out gain  {c.gain:.3g}x ({spread}): {c.cost:.3g} s against the default's"
            f" {c.default_cost:.3g} s, over {counted(c.pairs, 'run')} on {counted(c.instances, 'instance')}"
        )
    elif t.beats_default:
        lines.append("held-out gain  not measured: it was turned off, or there was no time")
    if t.per_instance_gain is not None:
        low, high = t.per_instance_interval or (0, math.inf)
        lines.append(
            f"per instance   choosing for each gained {t.per_instance_gain:.2f}x more on the held-out"
            f" instances{', which may be chance' if low <= 1 <= high else ''}"
        )
    shown = c and c.interval and c.interval[0] > 1
    heading = "best setting:" if shown else "best setting, though not shown to beat the default:"
    return [*lines, heading if t.beats_default else "nothing beat the default:", t.flags]
