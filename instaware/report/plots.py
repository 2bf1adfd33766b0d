"""The pictures of a report. Each function draws on the axes that it is given."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from instaware.learning.forecast import Z90
from instaware.learning.layout import LOWEST_COST
from instaware.report.scores import coverage

BLUE, ORANGE, GREY = "#1f6fb2", "#d9730d", "#8a8f98"
UNITS = "seconds", "quality"
LABELS = {
    "solve": "the whole schedule",
    "chosen": "the model's choice",
    "default": "the default",
    "single": "the best single setting",
    "oracle": "the oracle",
}
MOST_POINTS = 1200
MOST_BARS = 80


def canvas() -> tuple[Figure, Axes]:
    figure = Figure(figsize=(4.8, 4.0), dpi=130, layout="constrained")
    axes = figure.subplots()
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def predicted_against_actual(
    axes: Axes, runs: pd.DataFrame, span: tuple[float, float], by_quality: bool
) -> None:
    def value(x: Any) -> Any:
        return x if by_quality else 10**x

    shown = runs.sample(min(len(runs), MOST_POINTS), random_state=0)
    barred, unit = shown[:MOST_BARS], UNITS[by_quality]
    low, high = (value(barred.predicted + side * Z90 * barred.sd) for side in (-1, 1))
    axes.hlines(
        value(barred.actual), low, high, GREY, linewidth=0.5, alpha=0.6, label="90% interval"
    )
    _points(axes, value(shown.predicted), value(shown.actual), shown.finished, 9)
    _square(axes, value(np.array(span)), f"predicted {unit}", f"actual {unit}", by_quality)


def calibration(axes: Axes, runs: pd.DataFrame) -> None:
    levels = np.linspace(0.05, 0.95, 19)
    axes.plot([0, 1], [0, 1], color="black", linewidth=0.7)
    least, most = np.transpose([coverage(runs, level) for level in levels])
    axes.fill_between(levels, least, most, color=BLUE, alpha=0.15, linewidth=0)
    axes.plot(levels, least, "o-", color=BLUE, markersize=4)
    axes.set(xlabel="share that the interval should hold", ylabel="share that it holds")


def error_over_time(axes: Axes, runs: pd.DataFrame) -> None:
    error = runs.actual - runs.predicted
    error = error.where(runs.finished, error.clip(lower=0))
    stretches = (
        runs.assign(error=error**2, variance=runs.sd**2, stopped=1 - runs.finished)
        .groupby(runs.seen * 12 // (runs.seen.max() + 1))[
            ["seen", "error", "variance", "noise_sd", "stopped"]
        ]
        .mean()
    )
    axes.plot(stretches.seen, stretches.stopped, "^", color=ORANGE, label="share unfinished")
    axes.plot(stretches.seen, stretches.error**0.5, "o-", color=BLUE, label="measured")
    axes.plot(
        stretches.seen, stretches.variance**0.5, "--", color="black", label="expected by the model"
    )
    axes.plot(stretches.seen, stretches.noise_sd, ":", color=GREY, label="noise floor")
    axes.set(xlabel="instances seen before", ylabel="RMSE of log10 seconds", ylim=0)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend(fontsize=8)


def against(axes: Axes, outcomes: pd.DataFrame, ours: str, other: str, by_quality: bool) -> None:
    cost, finished = (
        outcomes.pivot(index="instance", columns="method", values=x) for x in ("cost", "finished")
    )
    cost = cost[[other, ours]] if by_quality else cost[[other, ours]].clip(lower=LOWEST_COST)
    _points(axes, cost[other], cost[ours], finished[[other, ours]].min(axis=1) == 1, 18)
    low, high = cost.min(axis=None), cost.max(axis=None)
    margin = (high - low) / 20 or 1
    span = (low - margin, high + margin) if by_quality else (low / 2, high * 2)
    across, up = (f"{UNITS[by_quality]} with {LABELS[x]}" for x in (other, ours))
    _square(axes, span, across, up, by_quality)


def cactus(axes: Axes, outcomes: pd.DataFrame) -> None:
    for method, rows in outcomes.groupby("method", sort=False):
        solved = np.sort(rows.cost[rows.finished > 0.5].clip(lower=LOWEST_COST))
        label = f"{LABELS[str(method)]}: {len(rows) - len(solved)} timed out"
        width = 2.5 if method == "solve" else 1.2
        axes.plot(
            np.arange(1, len(solved) + 1), solved, ".-", markersize=3, linewidth=width, label=label
        )
    axes.set(xlabel=f"instances solved, of {outcomes.instance.nunique()}", ylabel="seconds")
    axes.set_yscale("log" if (outcomes.finished > 0.5).any() else "linear")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend(fontsize=8)


def promises(axes: Axes, bins: pd.DataFrame) -> None:
    axes.plot([0, 1], [0, 1], color="black", linewidth=0.7)
    axes.plot(bins.promised, bins.solved, "o-", color=BLUE)
    for promised, solved, count in bins[["promised", "solved", "instances"]].values:
        axes.annotate(
            f"{count:.0f}", (promised, solved), (5, -10), textcoords="offset points", fontsize=8
        )
    axes.set(xlabel="chance promised", ylabel="share solved; the rest timed out")


def effects(axes: Axes, names: pd.Series, sizes: pd.Series, unit: str) -> None:
    axes.barh(range(len(names)), sizes, color=BLUE)
    axes.set_yticks(range(len(names)), [name[:32] for name in names], fontsize=8, parse_math=False)
    axes.invert_yaxis()
    axes.set_xlabel(unit)


def _points(axes: Axes, across: pd.Series, up: pd.Series, finished: pd.Series, size: int) -> None:
    for which, marker, colour, label in (
        (~finished, "^", ORANGE, "timed out"),
        (finished, "o", BLUE, "finished"),
    ):
        style: Any = {"marker": marker, "alpha": 0.55, "linewidths": 0, "label": label}
        axes.scatter(across[which], up[which], size, colour, **style)
    axes.legend(loc="upper left", fontsize=8, markerscale=1.5)


def _square(axes: Axes, span: Any, across: str, up: str, linear: bool) -> None:
    scale = "linear" if linear else "log"
    axes.plot(span, span, color="black", linewidth=0.7)
    axes.set(xscale=scale, yscale=scale, xlim=span, ylim=span, xlabel=across, ylabel=up)
