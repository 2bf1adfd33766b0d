"""Runs with the predictions that were made without them: what every report is about."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from instaware.engines.local.probes import without_probes
from instaware.evaluation.comparison import PENALTY
from instaware.evaluation.splits import families
from instaware.learning.forecast import Forecast
from instaware.learning.layout import LOWEST_COST
from instaware.learning.posterior import Posterior
from instaware.records import Episode, Run, Setting
from instaware.report.replay import replayed_schedule

COLUMNS = ["instance", "name", "family", "seen", "setting", "default", "cost", "finished", "failed"]


@dataclass(frozen=True)
class Solve:
    """One instance under the whole schedule, features included."""

    cost: float  # in the terms of a run's
    solved: bool
    promised: float | None = None  # the chance of that, as `predict` gives it


@dataclass
class Trial:
    source: str  # where the runs came from, in words
    episodes: list[Episode]
    start: Posterior  # what is known without any of these instances
    fitted: Posterior | None = None  # with them, which only says what features matter
    # Whether every instance met the same settings, so that they can be compared directly.
    comparable: bool = True
    default: dict[str, Setting] = field(default_factory=dict)  # by instance
    chosen: dict[str, Setting] = field(default_factory=dict)  # where the selector itself was asked
    baseline: str = "the default"
    overhead: dict[str, float] = field(default_factory=dict)  # seconds for an instance's features
    cutoff: float | None = None  # of a scenario scored by PAR-10
    seen: dict[str, int] = field(default_factory=dict)  # instances learnt from before each episode
    folds: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    caveats: list[str] = field(default_factory=list)  # on what the model could not unlearn
    factor: float = 1.0  # of the machine whose seconds the costs are
    # For each run, by its `id`: the variance that is luck, and the probability that it does not fail.
    run_noise: dict[int, tuple[float, float]] = field(default_factory=dict)
    limits: dict[str, float] = field(default_factory=dict)  # seconds for a fresh run, by instance
    solves: dict[str, Solve] = field(default_factory=dict)  # by instance

    @property
    def by_quality(self) -> bool:
        """Then a run's cost in the table, and what is predicted of it, are its quality."""
        return bool(self.start.layout.quality)

    def scored(self, episode: Episode) -> list[Run]:
        """Local search is predicted given that there is a solution, so it is scored only there."""
        layout = self.start.layout
        engines = layout.spaces if episode.status == "SAT" else layout.complete
        return [run for run in episode.runs if run.setting.engine in engines]

    def table(self, unscored: bool = False) -> pd.DataFrame:
        """Returns a row for each predicted run; with `unscored`, even where local search may have
        had nothing to find."""
        family, rows = families(e.name for e in self.episodes), []
        layout, noise = self.start.layout, (self.fitted or self.start).model.spreads.noise
        for e in self.episodes:
            regimes = layout.regimes(e.features, e.status != "UNSAT")
            for run in e.runs if unscored else self.scored(e):
                if run.predicted is not None and run.predicted_sd:
                    engine = layout.numbers[run.setting.engine]
                    variance, works = self.run_noise.get(
                        id(run), (noise[engine, regimes[engine]], 1)
                    )
                    rows.append((
                        e.instance, e.name, family[e.name], self.seen.get(e.key, 0), str(run.setting),
                        run.setting == self.default.get(e.instance), run.quality if self.by_quality else run.cost,
                        run.finished, layout.is_failure(run),
                        run.predicted, run.predicted_sd, variance**0.5, works,
                        run.setting == self.chosen.get(e.instance),
                    ))  # fmt: skip
        runs = pd.DataFrame(
            rows, columns=[*COLUMNS, "predicted", "sd", "noise_sd", "works", "chosen"]
        )
        cost = runs.cost.astype(float)
        return runs.assign(
            cost=cost, actual=cost if self.by_quality else np.log10(cost.clip(lower=LOWEST_COST))
        )

    def predict(
        self, model: Posterior, episodes: Iterable[Episode], only_missing: bool = False
    ) -> None:
        """Notes on the runs what `model` expects. A probe is predicted without its own features."""
        for episode in episodes:
            for probes, known in (
                (True, without_probes(episode.features)),
                (False, episode.features),
            ):
                runs = [run for run in self.scored(episode) if run.probe == probes]
                if runs := [run for run in runs if run.predicted is None or not only_missing]:
                    self.annotate(forecast := model.forecast(known).on_machine(self.factor), runs)
                    if self.cutoff:
                        self._replay(forecast, episode, self.cutoff)

    def _replay(self, forecast: Forecast, episode: Episode, cutoff: float) -> None:
        before = self.overhead.get(episode.instance, 0)
        cost = before + replayed_schedule(forecast, episode, cutoff - before)
        self.solves[episode.instance] = Solve(
            cost if cost <= cutoff else PENALTY * cutoff, cost <= cutoff
        )

    def annotate(self, forecast: Forecast, runs: list[Run]) -> None:
        forecast.annotate(runs)
        settings = [run.setting for run in runs]
        variances = forecast.run_variance[forecast.layout.engines(settings)]
        works = forecast.works(forecast.layout.terms(settings))
        if scale := forecast.layout.quality:
            mean, deviation = forecast.log10_seconds(settings)
            low, middle, high = (scale.from_model(mean + z * deviation) for z in (-1, 0, 1))
            variances = variances * ((high - low) / 2 / deviation) ** 2
            for run, typical, width in zip(
                runs, middle.tolist(), (high - low).tolist(), strict=True
            ):
                run.predicted, run.predicted_sd = typical, width / 2
        self.run_noise |= dict(zip(map(id, runs), zip(variances, works, strict=True), strict=True))
