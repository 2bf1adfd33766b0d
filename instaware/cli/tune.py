"""Finds the best single setting for a set of instances. Interrupt it freely: the same command
carries on from the stored runs, with a new budget."""

import json
import math
from argparse import Namespace
from dataclasses import asdict

from instaware.api.tune import BUDGET, Tuning, tune
from instaware.cli.arguments import (
    BATCH,
    Parser,
    add_paths,
    add_shared,
    options,
    paths,
    seconds,
    warn,
)
from instaware.cli.output import progress
from instaware.evaluation.comparison import FEW_INSTANCES, PENALTY, Comparison
from instaware.files.text import counted, one_line
from instaware.tuning.acquisition import ACQUISITIONS
from instaware.tuning.search import METHODS, Method
from instaware.tuning.surrogates import SURROGATES

OWN = (
    "runs",
    "cpu_time",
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
        engine="auto (default) races all the engines; or one, such as saps or kissat",
        budget=f"wall-clock limit for the whole command (default {BUDGET:g})",
        time="limit for one run (default: the target's cutoff, or a thirtieth of the budget)",
    )
    add = parser.add_argument
    add("--runs", metavar="N", type=int, help="a budget in runs, stored ones included")
    add("--cpu-time", metavar="SECONDS", type=seconds, help="a budget in the runs' own time")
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
            cost = f"{_cost(t, t.train_cost)} over {counted(t.pairs, 'run')}"
            show(t.seconds / max(t.progress, 1e-3), f"{cost}: {one_line(best)}")

        own = {name: getattr(args, name) for name in OWN}
        t = tune(paths(args), args.budget, on_progress=on_progress, **own, **options(args))
    for note in t.notes:
        warn(note)
    print(json.dumps(asdict(t)) if args.json else "\n".join(_lines(t)))
    return 0


def _cost(t: Tuning, value: float) -> str:
    return f"{value:.6g}" if t.objective == "quality" else f"{value:.3g} s"


def _gain(c: Comparison) -> str:
    spread = (
        "95%: {:.3g} to {:.3g}".format(*c.interval)
        if c.interval
        else "too few runs for an interval"
    )
    return f"{c.gain:.3g}{'' if c.difference else 'x'} ({spread})"


def _lines(t: Tuning) -> list[str]:
    resumed = f", after {t.resumed_runs} stored ones" if t.resumed_runs else ""
    by_quality = t.objective == "quality"
    penalty = f" (a time-out at {t.cutoff:.3g} s counts {t.penalty:g} times that)"
    lines = [
        f"{counted(t.runs, 'run')}{resumed}; {counted(t.settings, 'setting')} tried",
        f"training cost  {_cost(t, t.train_cost)}, the mean of {counted(t.pairs, 'run')}"
        + ("" if by_quality else penalty),
    ]
    if c := t.held_out:
        lines.append(
            f"held-out gain  {_gain(c)}: the race's winner had {_cost(t, c.cost)} against the default's"
            f" {_cost(t, c.default_cost)}, over {counted(c.pairs, 'run')} on {counted(c.instances, 'instance')}"
        )
    elif t.beats_default:
        lines.append("held-out gain  not measured: it was turned off, or there was no time")
    for name, without in t.ablation.items():
        lines.append(one_line(f"ablation       {name}={t.params[name]} gains {_gain(without)}"))
    if t.per_instance_gain is not None:
        low, high = t.per_instance_interval or (-math.inf, math.inf)
        unsure = low <= (0 if by_quality else 1) <= high or (c and c.instances < FEW_INSTANCES)
        chance = ", which may be chance" if unsure else ""
        gain = f"{t.per_instance_gain:.3g}" if by_quality else f"{t.per_instance_gain:.2f}x"
        lines.append(
            f"per instance   choosing for each gained {gain} more on the held-out instances{chance}"
        )
    heading = (
        "best setting:"
        if c and c.is_shown
        else "best setting, though not shown to beat the default:"
    )
    verdict = heading if t.beats_default else "nothing beat the default:"
    return [*lines, one_line(f"to run it      {t.command}"), verdict, t.flags]
