"""A report as one HTML file that needs nothing else."""

import base64
import io
from collections.abc import Callable, Iterator
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from instaware.engines.local.saps_space import SAPS_DEFAULTS
from instaware.files.text import counted
from instaware.report import plots
from instaware.report.stored import replayed
from instaware.report.surface import draw_surface
from instaware.report.trial import Trial
from instaware.report.verdict import HOLDS

Picture = tuple[str, str, str]  # title, caption, image


def render(
    summary: dict[str, Any], runs: pd.DataFrame, instances: pd.DataFrame, trial: Trial
) -> str:
    pages = Environment(
        loader=PackageLoader("instaware.report", ""), autoescape=True, undefined=StrictUndefined
    )
    pages.filters["figure"] = lambda value, form=".2f": (
        "-" if value is None else format(value, form)
    )
    pages.filters["counted"] = counted
    return pages.get_template("page.html").render(
        s=summary,
        holds=HOLDS,
        pictures=list(_pictures(summary, runs[~runs.failed], instances, trial)),
        surfaces=list(_surfaces(trial)),
    )


def _image(draw: Callable[..., None], *arguments: Any) -> str:
    (figure, axes), file = plots.canvas(), io.BytesIO()
    draw(axes, *arguments)
    figure.savefig(file, format="png", metadata={"Software": None})
    return base64.b64encode(file.getvalue()).decode()


def _pictures(
    summary: dict[str, Any], runs: pd.DataFrame, instances: pd.DataFrame, trial: Trial
) -> Iterator[Picture]:
    span = runs.actual.min() - 0.5, runs.actual.max() + 1.5
    yield (
        "Predicted against actual",
        f"Up to {plots.MOST_POINTS} runs, drawn at random. An unfinished run would lie higher.",
        _image(plots.predicted_against_actual, runs, span),
    )
    yield (
        "Confident predictions alone",
        "The half with the narrowest error bars. They should lie closer to the line.",
        _image(plots.predicted_against_actual, runs[runs.sd <= runs.sd.median()], span),
    )
    yield (
        "Calibration",
        "Below the line, error bars are too narrow. Shading is what stopped runs leave open.",
        _image(plots.calibration, runs),
    )
    in_order, caption = runs, "Finished runs only."
    if not trial.seen:
        in_order = replayed(trial).table()
        caption += " A copy of the model learns from the instances in random order."
    if (done := in_order[in_order.finished]).seen.nunique() > 1:
        yield "Error as it learns", caption, _image(plots.error_over_time, done)
    if len(pairs := instances[["default", "chosen"]].dropna()):
        yield (
            "Chosen against default",
            "A point an instance. Below the line, the model's choice is faster.",
            _image(plots.chosen_against_default, pairs, summary["baseline"]),
        )
    if summary["features"]:
        yield (
            "Features that matter",
            "How far each moves the regression's prediction, over the settings that were run.",
            _image(plots.feature_effects, summary["features"]),
        )


def _surfaces(trial: Trial) -> Iterator[Picture]:
    """For an easy, a middling and a hard one of the instances that SAPS solved."""
    solved = [
        e for e in trial.episodes if any(r.finished and r.setting.engine == "saps" for r in e.runs)
    ]
    solved.sort(key=lambda episode: sum(run.cost for run in episode.runs))
    for at in sorted({int(share * len(solved)) for share in (0.3, 0.6, 0.9) if solved}):
        episode = solved[at]
        forecast = trial.start.forecast(episode.features).on_machine(trial.factor)
        yield episode.name, "", _image(draw_surface, forecast, SAPS_DEFAULTS, episode.runs)
