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
MOST_POINTS = 1200
MOST_BARS = 80


def canvas() -> tuple[Figure, Axes]:
    figure = Figure(figsize=(4.8, 4.0), dpi=130, layout="constrained")
    axes = figure.subplots()
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def predicted_against_actual(axes: Axes, runs: pd.DataFrame, span: tuple[float, float]) -> None:
    shown = runs.sample(min(len(runs), MOST_POINTS), random_state=0)
    barred = shown[:MOST_BARS]
    low, high = (10 ** (barred.predicted + side * Z90 * barred.sd) for side in (-1, 1))
    axes.hlines(10**barred.actual, low, high, GREY, linewidth=0.5, alpha=0.6, label="90% interval")
    for finished, marker, colour, label in (
        (False, "^", ORANGE, "unfinished: at least"),
        (True, "o", BLUE, "finished"),
    ):
        part = shown[shown.finished == finished]
        axes.scatter(
            10**part.predicted,
            10**part.actual,
            9,
            colour,
            marker=marker,
            alpha=0.5,
            linewidths=0,
            label=label,
        )
    _square(axes, (10 ** span[0], 10 ** span[1]), "predicted seconds", "actual seconds")
    axes.legend(loc="upper left", fontsize=8, markerscale=1.8)


def calibration(axes: Axes, runs: pd.DataFrame) -> None:
    levels = np.linspace(0.05, 0.95, 19)
    axes.plot([0, 1], [0, 1], color="black", linewidth=0.7)
    least, most = np.transpose([coverage(runs, level) for level in levels])
    axes.fill_between(levels, least, most, color=BLUE, alpha=0.15, linewidth=0)
    axes.plot(levels, least, "o-", color=BLUE, markersize=4)
    axes.set(xlabel="share that the interval should hold", ylabel="share that it holds")


def error_over_time(axes: Axes, done: pd.DataFrame) -> None:
    stretches = (
        done.assign(error=(done.actual - done.predicted) ** 2, variance=done.sd**2)
        .groupby(done.seen * 12 // (done.seen.max() + 1))[["seen", "error", "variance", "noise_sd"]]
        .mean()
    )
    axes.plot(stretches.seen, stretches.error**0.5, "o-", color=BLUE, label="measured")
    axes.plot(
        stretches.seen, stretches.variance**0.5, "--", color=ORANGE, label="expected by the model"
    )
    axes.plot(stretches.seen, stretches.noise_sd, ":", color=GREY, label="noise floor")
    axes.set(xlabel="instances seen before", ylabel="RMSE of log10 seconds", ylim=0)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend(fontsize=8)


def chosen_against_default(axes: Axes, pairs: pd.DataFrame, baseline: str) -> None:
    pairs = pairs.clip(lower=LOWEST_COST)
    axes.scatter(pairs.default, pairs.chosen, 16, BLUE, alpha=0.6, linewidths=0)
    span = pairs.min(axis=None) / 2, pairs.max(axis=None) * 2
    _square(axes, span, f"seconds with {baseline}", "seconds with the model's choice")


def feature_effects(axes: Axes, effects: dict[str, float]) -> None:
    axes.barh(range(len(effects)), list(effects.values()), color=BLUE)
    axes.set_yticks(
        range(len(effects)), [name[:32] for name in effects], fontsize=8, parse_math=False
    )
    axes.invert_yaxis()
    axes.set_xlabel("log10 seconds for one s.d.")


def _square(axes: Axes, span: Any, across: str, up: str) -> None:
    axes.plot(span, span, color="black", linewidth=0.7)
    axes.set(xscale="log", yscale="log", xlim=span, ylim=span, xlabel=across, ylabel=up)
