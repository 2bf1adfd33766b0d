"""A report as one HTML file that needs nothing else, and as files to put in a paper."""

import base64
import io
import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from instaware.engines.local.saps_space import SAPS_DEFAULTS
from instaware.errors import InstawareError
from instaware.files.drafts import output
from instaware.files.table import as_text
from instaware.files.text import counted
from instaware.report import plots
from instaware.report.stored import replayed
from instaware.report.summary import Report
from instaware.report.surface import draw_surface
from instaware.report.trial import Trial
from instaware.report.verdict import HOLDS

MOST_LISTED = 2000  # instances on the page; the files have them all


@dataclass
class Picture:
    title: str
    caption: str
    figure: Figure

    @property
    def png(self) -> str:
        self.figure.savefig(file := io.BytesIO(), format="png", metadata={"Software": None})
        return base64.b64encode(file.getvalue()).decode()


def render(report: Report, pictures: dict[str, list[Picture]] | None = None) -> str:
    pages = Environment(
        loader=PackageLoader("instaware.report", ""), autoescape=True, undefined=StrictUndefined
    )
    pages.filters["figure"] = lambda value, form=".2f": (
        "-" if value is None else format(value, form)
    )
    pages.filters["counted"] = counted
    pages.filters["short"] = lambda name: "/".join(name.split("/")[-2:])
    return pages.get_template("page.html").render(
        s=report.summary,
        holds=HOLDS,
        labels=plots.LABELS,
        split=report.tables["split"][:MOST_LISTED].to_dict("records"),
        pictures=pictures or _all_pictures(report),
    )


def save(report: Report, folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InstawareError(f"cannot write {str(folder)!r}: {error.strerror}") from None
    pictures = _all_pictures(report)
    texts = {"report.html": render(report, pictures), "summary.json": json.dumps(report.summary)}
    for name, table in report.tables.items():
        texts[f"{name}.csv"] = table.map(_cell).to_csv(index=False)
    for name, text in texts.items():
        with output(folder / name) as draft:
            draft.write_text(text, encoding="utf-8", errors="backslashreplace")
    for group, own in pictures.items():
        for number, picture in enumerate(own, 1):
            name = (
                f"surface-{number}"
                if group == "surfaces"
                else re.sub(r"\W+", "-", picture.title.lower())
            )
            for suffix in ("svg", "pdf"):
                with output(folder / f"{name}.{suffix}") as draft:
                    picture.figure.savefig(draft, format=suffix)


def _cell(value: Any) -> Any:
    """A spreadsheet must not take a user's name for a formula."""
    value = "; ".join(map(str, value)) if isinstance(value, list) else value
    return as_text(value) if isinstance(value, str) else value


def _drawn(title: str, caption: str, draw: Callable[..., None], *arguments: Any) -> Picture:
    figure, axes = plots.canvas()
    draw(axes, *arguments)
    return Picture(title, caption, figure)


def _all_pictures(report: Report) -> dict[str, list[Picture]]:
    return {
        "solving": [*_solving(report)],
        "accuracy": [*_accuracy(report)],
        "effects": [*_effects(report)],
        "surfaces": [*_surfaces(report.trial)],
    }


def _solving(report: Report) -> Iterator[Picture]:
    outcomes, by_quality = report.tables["outcomes"], report.trial.by_quality
    if report.trial.baseline == plots.LABELS["single"]:  # it stands in, where no default is known
        outcomes = outcomes[outcomes.method != "default"]
    ways = set(outcomes.method)
    if ways and not by_quality:
        yield _drawn("Cactus", "Further right, and lower, is better.", plots.cactus, outcomes)
    ours = "solve" if "solve" in ways else "chosen"
    for other in ("default", "single"):
        if {ours, other} <= ways:
            caption = "A point an instance. Below the line, ours is better."
            title = f"Against {plots.LABELS[other]}"
            yield _drawn(title, caption, plots.against, outcomes, ours, other, by_quality)
    if len(bins := report.tables["promises"]):
        caption = "Each point is a fifth of the scale, with its number of instances."
        yield _drawn("Promised chances", caption, plots.promises, bins)


def _accuracy(report: Report) -> Iterator[Picture]:
    runs, trial = report.runs[~report.runs.failed], report.trial
    low, high = runs.actual.min(), runs.actual.max()
    margin = (high - low) / 10 or 1
    span = (low - margin, high + margin) if trial.by_quality else (low - 0.5, high + 1.5)
    for title, caption, shown in (
        (
            "Predicted against actual",
            f"Up to {plots.MOST_POINTS} runs, drawn at random. An unfinished run would lie higher.",
            runs,
        ),
        (
            "Confident predictions alone",
            "The half with the narrowest error bars. They should lie closer to the line.",
            runs[runs.sd <= runs.sd.median()],
        ),
    ):
        yield _drawn(title, caption, plots.predicted_against_actual, shown, span, trial.by_quality)
    caption = "Below the line, error bars are too narrow. Shading is what stopped runs leave open."
    yield _drawn("Calibration", caption, plots.calibration, runs)
    caption = "An unfinished run is off by what it outlasted."
    if not (trial.seen or trial.by_quality):
        runs = (table := replayed(trial).table())[~table.failed]
        caption += " A copy of the model learns from the instances in random order."
    if runs.seen.nunique() > 1:
        yield _drawn("Error as it learns", caption, plots.error_over_time, runs)


def _effects(report: Report) -> Iterator[Picture]:
    unit = "on the model's scale" if report.trial.by_quality else "in log10 seconds"
    if len(table := report.tables["parameters"]):
        names = table.engine + " " + table.parameter
        caption = "How far changing each alone moves the default's prediction."
        yield _drawn("Parameters that matter", caption, plots.effects, names, table.effect, unit)
    if len(table := report.tables["feature_effects"]):
        caption = "How far one standard deviation moves the regression's prediction."
        yield _drawn(
            "Features that matter", caption, plots.effects, table.feature, table.effect, unit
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
        yield _drawn(episode.name, "", draw_surface, forecast, SAPS_DEFAULTS, episode.runs)
