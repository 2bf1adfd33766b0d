"""A report as one HTML file that needs nothing else."""

import base64
import io
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from instaware.report import plots
from instaware.report.stored import replayed
from instaware.report.surface import draw_surface
from instaware.solvers.engines import SAPS_DEFAULTS

if TYPE_CHECKING:
    from instaware.report.evaluation import Report

Picture = tuple[str, str, str]  # title, caption, image


def render(report: "Report") -> str:
    pages = Environment(
        loader=PackageLoader("instaware.report", ""), autoescape=True, undefined=StrictUndefined
    )
    pages.filters["figure"] = lambda value, form=".2f": (
        "-" if value is None else format(value, form)
    )
    return pages.get_template("page.html").render(
        s=report.summary, pictures=list(_pictures(report)), surfaces=list(_surfaces(report))
    )


def _image(draw: Callable[..., None], *arguments: Any) -> str:
    (figure, axes), file = plots.canvas(), io.BytesIO()
    draw(axes, *arguments)
    figure.savefig(file, format="png", metadata={"Software": None})
    return base64.b64encode(file.getvalue()).decode()


def _pictures(report: "Report") -> Iterator[Picture]:
    runs, summary = report.runs, report.summary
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
        "Below the line, error bars are too narrow.",
        _image(plots.calibration, runs),
    )
    in_order, caption = runs, "Finished runs only."
    if not report.trial.seen:
        in_order = replayed(report.trial).table()
        caption += " A copy of the model learns from the instances in random order."
    if (done := in_order[in_order.finished]).seen.nunique() > 1:
        yield "Error as it learns", caption, _image(plots.error_over_time, done)
    if len(pairs := report.instances[["default", "chosen"]].dropna()):
        baseline = summary["baseline"] + " (estimated)" * summary["speedup_is_estimate"]
        yield (
            "Chosen against default",
            "A point an instance. Below the line, the model's choice is faster.",
            _image(plots.chosen_against_default, pairs, baseline),
        )
    if summary["features"]:
        yield (
            "Features that matter",
            "How far each moves the regression's prediction, over the settings that were run.",
            _image(plots.feature_effects, summary["features"]),
        )


def _surfaces(report: "Report") -> Iterator[Picture]:
    """For an easy, a middling and a hard one of the instances that SAPS solved."""
    trial = report.trial
    solved = [
        e for e in trial.episodes if any(r.finished and r.setting.engine == "saps" for r in e.runs)
    ]
    solved.sort(key=lambda episode: sum(run.cost for run in episode.runs))
    for at in sorted({int(share * len(solved)) for share in (0.3, 0.6, 0.9) if solved}):
        episode = solved[at]
        belief = trial.knowledge.model.predict(episode.features)
        yield episode.name, "", _image(draw_surface, belief, SAPS_DEFAULTS, episode.runs)
