"""The runtime model, applied to records: episodes in, beliefs out."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from instaware.drafts import drafted
from instaware.model.basis import COMPONENTS, Basis
from instaware.model.fit import Example, blank_model, fit_model
from instaware.model.gaussian import Belief, fit_sites
from instaware.model.runtime import RuntimeModel
from instaware.records import COST_VERSION, FEATURE_VERSION, Episode, Features, Run
from instaware.selection.layout import Layout
from instaware.solvers.engines import ENGINES

PRIOR = Path(__file__).with_name("prior.npz")
LAYOUT = Layout(
    {name: engine.space for name, engine in ENGINES.items()},
    {name for name, engine in ENGINES.items() if engine.complete},
    reserves={"cadical"},
)
PACE_MEMORY = 2.0  # seconds of local search that the machine factor is averaged over


@dataclass
class Knowledge:
    """A cache: the shipped prior, or nothing, plus the stored episodes up to number `upto`."""

    model: RuntimeModel
    pace: float = 1.0
    upto: int = 0
    last_key: str = ""  # of that episode, to notice a store that was replaced
    layout: Layout = LAYOUT
    runs: int = 0  # learnt from
    fitted_runs: int = 0  # of those, how many the basis, noise and spreads were fitted to

    @classmethod
    def blank(cls, basis: Basis, layout: Layout = LAYOUT) -> "Knowledge":
        return cls(blank_model(basis, layout.guess, len(layout.spaces) + 1), layout=layout)

    @classmethod
    def fitted(
        cls,
        episodes: list[Episode],
        layout: Layout = LAYOUT,
        axes: int = COMPONENTS[0],
        rounds: int = 12,
    ) -> "Knowledge":
        merged: dict[str, Episode] = {}
        for episode in episodes:
            first = merged.setdefault(
                episode.instance, Episode(episode.instance, "", "UNKNOWN", {}, [])
            )
            first.runs += episode.runs
            first.features |= _features(episode)
            if episode.status != "UNKNOWN":
                first.status = episode.status
        basis = Basis.fit([e.features for e in merged.values()] or [{}], layout.degrees, axes)
        blank = cls.blank(basis, layout)
        examples = [example for e in merged.values() if (example := blank._example(e))]
        if not examples:
            return blank
        learnt_noise = np.array([*(True for _ in layout.spaces), False])  # a probit's is its unit
        model = fit_model(blank.model, examples, learnt_noise, rounds)
        runs = sum(len(episode.runs) for episode in episodes)
        return cls(model, layout=layout, runs=runs, fitted_runs=runs)

    @classmethod
    def load(cls, path: Path, layout: Layout = LAYOUT) -> "Knowledge":
        with np.load(path, allow_pickle=False) as arrays:
            state = float(arrays["pace"]), int(arrays["upto"]), str(arrays["last_key"])
            return cls(RuntimeModel.from_arrays(arrays), *state, layout, *arrays["runs"].tolist())

    def save(self, path: Path, compact: bool = False) -> None:
        arrays: dict[str, Any] = self.model.arrays() | {
            "pace": self.pace,
            "upto": self.upto,
            "last_key": self.last_key,
            "runs": [self.runs, self.fitted_runs],
        }
        if compact:
            arrays["regression.covariance"] = arrays["regression.covariance"].astype(np.float32)
        with drafted(path) as draft:
            np.savez(draft, **arrays)

    def belief(self, features: Features, key: str, earlier: list[Episode]) -> Belief:
        """Local search that failed on this very instance counts here, though nowhere else."""
        belief = self.model.predict(features, key)
        runs = [run for e in earlier if e.status == "UNKNOWN" for run in self._local(e)]
        return self.given(belief, runs) if runs else belief

    def given(self, belief: Belief, runs: list[Run]) -> Belief:
        seen = self.layout.observe(runs, self.model.spreads.noise)[0]
        return belief.given(fit_sites(belief, seen).evidence())

    def learn(self, episode: Episode) -> None:
        self.runs += len(episode.runs)
        if self.model.memory.find(episode.instance) is not None:
            # Under one seed the probes repeat themselves exactly, which is no new evidence.
            episode = replace(episode, runs=[run for run in episode.runs if not run.probe])
        if example := self._example(episode):
            self.model.learn(example.features, example.key, example.seen)
        runs = self._local(episode)
        if cost := sum(run.cost for run in runs):
            weight = cost / (cost + PACE_MEMORY)
            self.pace += weight * (sum(run.seconds for run in runs) / cost - self.pace)

    def telling(self, episode: Episode) -> list[Run]:
        """Local search is modelled given that there is a model. Where none is known, its failures
        may only mean that there is none, and would slander it on satisfiable siblings."""
        engines = self.layout.spaces if episode.status == "SAT" else self.layout.complete
        return [run for run in self._usable(episode) if run.setting.engine in engines]

    def _usable(self, episode: Episode) -> list[Run]:
        """The runs that this release can interpret."""
        current = (run for run in episode.runs if run.cost_version == COST_VERSION)
        return [run for run in current if run.setting.engine in self.layout.spaces]

    def _local(self, episode: Episode) -> list[Run]:
        return [r for r in self._usable(episode) if r.setting.engine not in self.layout.complete]

    def _example(self, episode: Episode) -> Example | None:
        if not (runs := self.telling(episode)):
            return None
        solvable = {"SAT": True, "UNSAT": False}.get(episode.status)
        seen, groups = self.layout.observe(runs, self.model.spreads.noise, solvable)
        return Example(episode.instance, _features(episode), seen, groups)


def _features(episode: Episode) -> Features:
    """Features keep their names only while they keep their meaning, so any version's will do;
    the model takes the names that it lacks as missing."""
    return episode.features if episode.feature_version <= FEATURE_VERSION else {}
