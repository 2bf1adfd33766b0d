"""The model applied to records: episodes in, forecasts out."""

import json
from collections.abc import Iterable
from dataclasses import astuple, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from instaware.constants import COMPONENTS, PARTICLES
from instaware.files.drafts import drafted
from instaware.learning.forecast import Forecast
from instaware.learning.layout import PROBIT_SD, REGIMES, Layout
from instaware.learning.particles import Particles
from instaware.learning.quality import QualityScale
from instaware.model.basis import Basis
from instaware.model.failures import Failures
from instaware.model.fit import Example, blank_model, fit_model
from instaware.model.gaussian import Observations
from instaware.model.relevance import FEWEST, relevance
from instaware.model.runtime import RuntimeModel
from instaware.records import COST_VERSION, FOUND, Episode, Features, Run, Setting, merged


@dataclass
class Posterior:
    """The shipped prior, or nothing, with the stored episodes up to revision `upto`. Costs are in
    seconds of the reference machine."""

    layout: Layout
    model: RuntimeModel
    failures: Failures
    candidates: list[Setting] = field(default_factory=list)  # shipped with the prior
    upto: int = 0
    last_key: str = ""  # of the episode with that revision, to notice a store that was replaced
    runs: int = 0  # learnt from
    fitted_runs: int = 0  # of those, how many the basis, noise and spreads were fitted to

    @classmethod
    def blank(cls, layout: Layout, basis: Basis) -> Posterior:
        basis = replace(basis, degrees=layout.degrees)
        widths = np.where(layout.levels, layout.quality.between if layout.quality else 1, 1)
        noises = len(layout.spaces) + 1, len(REGIMES)
        model = blank_model(basis, layout.guess, layout.blocks, noises, widths)
        return cls(layout, model, Failures.empty(layout.levels))

    @classmethod
    def fitted(
        cls,
        episodes: Iterable[Episode],
        layout: Layout,
        axes: int = COMPONENTS[0],
        rounds: int = 10,
        sharpness: float = 1,
    ) -> Posterior:
        instances = merged(episodes)
        layout = layout.on_scale(QualityScale.fitted(instances)) if layout.quality else layout
        rows = [{k: x for k, x in e.features.items() if not k.startswith(FOUND)} for e in instances]
        blank = cls.blank(layout, Basis.fit(rows or [{}], layout.degrees, axes))
        for episode in instances:
            blank._learn_failures(episode)
        # A rough model comes first. What a time-out of local search means depends on it, and it
        # shows which features matter.
        rough, many = blank, len(instances) >= FEWEST and len(blank.model.basis.names) > 1
        if many or any(map(blank._is_open, instances)):
            rough = blank._fit([blank._example(e) for e in instances if not blank._is_open(e)], 2)
        if many:
            basis = Basis.fit(rows, layout.degrees, axes, sharpness * relevance(rough.model))
            blank = replace(cls.blank(layout, basis), failures=blank.failures)
        fitted = blank._fit([rough._example(episode) for episode in instances], rounds)
        fitted.runs = fitted.fitted_runs = sum(len(episode.runs) for episode in instances)
        return fitted

    @classmethod
    def load(cls, path: Path, layout: Layout) -> Posterior:
        """Engines that the file lacks, or whose terms have changed, start from nothing."""
        with np.load(path, allow_pickle=False) as file:
            arrays = dict(file)
        about, model = json.loads(arrays["about"].item()), RuntimeModel.from_arrays(arrays)
        failures = Failures(*(arrays[f"failures.{name}"] for name in Failures.__match_args__))
        if scale := about.pop("quality", None):
            layout = layout.on_scale(QualityScale(*scale))
        if (labels := about.pop("labels")) != layout.labels:
            blank = cls.blank(layout, model.basis)
            source = np.array([labels.index(x) if x in labels else -1 for x in layout.labels])
            owners, kept = np.array(about["owners"]), source >= 0
            # As lists, since mypy takes minutes over numpy's overloads for array indices here.
            ours: list[int] = layout.owners[kept].tolist()
            theirs: list[int] = owners[source[kept]].tolist()
            blank.model.spreads.noise[ours] = model.spreads.noise[theirs]
            model, failures = model.carried_over(blank.model, source), blank.failures
        del about["owners"]
        candidates = [Setting(*setting) for setting in about.pop("candidates")]
        return cls(layout, model, failures, candidates, **about)

    def save(self, path: Path, compact: bool = False) -> None:
        about = {name: getattr(self, name) for name in ("upto", "last_key", "runs", "fitted_runs")}
        about["labels"], about["owners"] = self.layout.labels, self.layout.owners.tolist()
        about["quality"] = self.layout.quality and astuple(self.layout.quality)
        about["candidates"] = [(setting.engine, setting.params) for setting in self.candidates]
        arrays: dict[str, Any] = self.model.arrays() | {"about": json.dumps(about)}
        arrays |= {f"failures.{n}": getattr(self.failures, n) for n in Failures.__match_args__}
        if compact:
            arrays["regression.covariance"] = arrays["regression.covariance"].astype(np.float32)
        with drafted(path) as draft:
            np.savez(draft, **arrays)

    def forecast(self, features: Features, key: str = "-") -> Forecast:
        layout, every = self.layout, range(len(self.layout.spaces))
        noise = [
            self.model.spreads.noise[every, layout.regimes(features, sat)] for sat in (False, True)
        ]
        belief = self.model.predict(features, key)
        belief = replace(belief, mean=belief.mean + layout.offset(features))
        if not (np.isfinite(belief.mean).all() and np.isfinite(belief.covariance).all()):
            raise ValueError("the model is damaged")
        return Forecast(
            layout, belief, np.array(noise), self.failures.belief, "UNKNOWN", bool(self.runs)
        )

    def learn(self, episodes: Iterable[Episode]) -> None:
        """Each instance must come with all of its runs, for they replace what was learnt of it."""
        for episode in merged(episodes):
            self.model.forget(episode.instance, shipped=False)
            self._learn_failures(episode)
            if example := self._example(episode):
                self.model.learn(example.features, example.key, example.seen)

    def informative(self, episode: Episode) -> list[Run]:
        """Returns the runs that say how long a setting takes. Local search on an unsatisfiable
        formula does not, and nor does a run that failed."""
        engines = self.layout.complete if episode.status == "UNSAT" else self.layout.spaces
        current = (run for run in episode.runs if run.cost_version == COST_VERSION)
        return [
            run
            for run in current
            if run.setting.engine in engines and not self.layout.is_failure(run)
        ]

    def _is_open(self, episode: Episode) -> bool:
        """Returns whether local search timed out on it, and may have had nothing to find."""
        engines = {run.setting.engine for run in self.informative(episode)}
        return episode.status == "UNKNOWN" and not engines <= set(self.layout.complete)

    def _example(self, episode: Episode) -> Example | None:
        """With satisfiability unknown, a stopped local search has the likelihood P(unsat) +
        P(sat) S(t). So its runs count by the probability of `sat` given that all were stopped,
        and the probit is told as much as that has fallen."""
        undescribed = len(self.model.basis.names) and not episode.features
        if undescribed or not (runs := self.informative(episode)):
            return None
        layout, sat = self.layout, episode.status != "UNSAT"
        engines = layout.engines(run.setting for run in runs)
        weight, certainty = np.ones(len(runs)), float(episode.status in ("SAT", "UNSAT"))
        groups = len(REGIMES) * engines + layout.regimes(episode.features, sat)[engines]
        if self._is_open(episode):
            particles = Particles(self.forecast(episode.features, episode.instance), PARTICLES[0])
            before, after = (
                particles.weights(given) @ particles.satisfiable for given in ([], runs)
            )
            weight[~layout.refutes[engines]], certainty, sat = (
                after,
                max(0.0, float(1 - after / before)),
                False,
            )
        seen = layout.observations(runs, np.zeros(len(layout.spaces)))
        probit = np.eye(len(layout.degrees))[-1] * (1 if sat else -1)  # as a bound on the last term
        seen = Observations(
            np.vstack([seen.terms, probit]),
            np.append(seen.value - seen.terms @ layout.offset(episode.features), 0),
            np.append(seen.exact, False),
            np.append(self.model.spreads.noise.flat[groups], PROBIT_SD**2),
            np.append(weight, certainty),
        )
        groups = np.append(groups, len(REGIMES) * len(layout.spaces))
        return Example(episode.instance, episode.features, seen, groups)

    def _learn_failures(self, episode: Episode) -> None:
        if runs := [run for run in episode.runs if run.setting.engine in self.layout.may_crash]:
            terms = self.layout.terms(run.setting for run in runs)
            self.failures = self.failures.given(
                episode.instance, terms, [*map(self.layout.is_failure, runs)]
            )

    def _fit(self, examples: list[Example | None], rounds: int) -> Posterior:
        if not (usable := list(filter(None, examples))):
            return replace(self)
        learnt_noise = np.append(
            np.ones(len(self.layout.spaces), bool), False
        )  # a probit's is fixed
        return replace(self, model=fit_model(self.model, usable, learnt_noise, rounds))
