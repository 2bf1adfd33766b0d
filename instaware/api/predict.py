"""What solving an instance would take, without solving it."""

import math
import os
from contextlib import closing
from dataclasses import dataclass, field
from typing import Unpack

from instaware.cnf.sources import Source, name_of
from instaware.deadline import Deadline
from instaware.engines.local.saps_space import SAPS_DEFAULTS
from instaware.errors import InstawareError
from instaware.files.drafts import output
from instaware.files.text import STRUCTURE, WARNING
from instaware.learning.forecast import Z90, Forecast
from instaware.learning.layout import LOWEST_COST
from instaware.model.gaussian import log_expected
from instaware.portfolio.explaining import Effect, Evidence, effects, evidence
from instaware.portfolio.options import Keywords, Options
from instaware.portfolio.planning import scheduler_for
from instaware.portfolio.scheduler import Share
from instaware.portfolio.workspace import Workspace
from instaware.records import Params
lazy from instaware.report.plots import canvas
lazy from instaware.report.surface import draw_surface

HORIZON = 10.0  # seconds that the plan covers when no `time` is given
UNFAMILIAR = 0.35  # similarity to the nearest instance seen


@dataclass
class Prediction:
    """`log10_seconds` and `log10_sd` describe one run under `engine` and `params`; `run_sd` is
    the part of that spread which is luck, and `expected_seconds` the mean of that distribution.
    `chance` is that of the whole `plan` within `time`. Where the objective is quality, these are
    NaN, and `quality` is the typical one. `interval` holds 90% of runs."""

    instance: str
    engine: str
    params: Params
    log10_seconds: float
    log10_sd: float
    run_sd: float
    expected_seconds: float
    interval: tuple[float, float]
    time: float
    chance: float = 1.0
    satisfiable: float | None = None
    unfamiliar: bool = False
    plan: list[Share] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    structure: list[str] = field(default_factory=list)  # what the analyses found
    effects: list[Effect] = field(default_factory=list)
    evidence: Evidence | None = None
    quality: float | None = None


def predict(
    source: Source, plot: str | os.PathLike[str] | None = None, **options: Unpack[Keywords]
) -> Prediction:
    """`time` is the limit to plan for; it does not limit this call. `plot` names a picture to
    draw SAPS's predicted time over alpha and rho in."""
    checked, notes = Options.of("predict", options, "max_steps").of_one_engine("auto"), list[str]()
    if checked.target and plot is not None:
        raise InstawareError("--plot draws SAPS's parameters, so it does not apply to a --target")
    time = HORIZON if checked.time is None else checked.time
    with (
        closing(Workspace(checked, notes)) as workspace,
        closing(checked.predictor(notes.append)) as predictor,
    ):
        told = list[str]()
        session = workspace.session(source, Deadline(), told.append)
        if not session.describe():
            if plot is not None:
                raise InstawareError(
                    "unit propagation decides this formula: there is nothing to plot"
                )
            spread = math.log10(LOWEST_COST), 0, 0, LOWEST_COST, (LOWEST_COST, LOWEST_COST)
            return Prediction(name_of(source), "propagation", {}, *spread, time, notes=notes)
        session.repeatable = False  # the plan is in this machine's seconds
        scheduler = scheduler_for(session, predictor)
        familiarity = predictor.posterior().model.familiarity(session.features)
        grounds = evidence(session, predictor)
    forecast = scheduler.forecast
    notes += [note for note in told if note.startswith(WARNING)]
    if checked.target and not forecast.experienced:
        notes.append("this target has no runs yet, so the prediction is only a guess: train first")
    best = scheduler.candidates.best(forecast)
    if plot is not None:
        _plot(plot, forecast, best.params if best.engine == "saps" else SAPS_DEFAULTS)
    mean, deviation = (float(x[0]) for x in forecast.log10_seconds([best]))
    ends, nan = (mean - Z90 * deviation, mean + Z90 * deviation), math.nan
    if scale := forecast.layout.quality:
        low, high, quality = (float(scale.from_model(x)) for x in (*ends, mean))
        p = Prediction(
            name_of(source), best.engine, best.params, nan, nan, nan, nan, (low, high), time
        )
        p.quality, p.chance = quality, nan
    else:
        luck = math.sqrt(forecast.run_variance[forecast.layout.numbers[best.engine]])
        times = mean, deviation, luck, 10 ** log_expected(mean, deviation**2)
        p = Prediction(
            name_of(source), best.engine, best.params, *times, (10 ** ends[0], 10 ** ends[1]), time
        )
        p.plan = scheduler.shares(time)
        p.chance = sum(share.chance for share in p.plan)
    p.satisfiable = None if checked.target else forecast.satisfiable
    p.structure = [note.removeprefix(STRUCTURE) for note in told if note.startswith(STRUCTURE)]
    p.unfamiliar, p.notes = familiarity < UNFAMILIAR, notes
    p.effects, p.evidence = effects(forecast, best), grounds
    return p


def _plot(path: str | os.PathLike[str], forecast: Forecast, params: Params) -> None:
    figure, axes = canvas()
    draw_surface(axes, forecast, params)
    with output(path) as draft:
        figure.savefig(draft, format=os.path.splitext(path)[1][1:] or "png")
