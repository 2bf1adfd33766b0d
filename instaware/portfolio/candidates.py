"""The settings that the scheduler chooses among."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from random import Random

import numpy as np

from instaware.learning.forecast import Forecast
from instaware.learning.layout import Layout
from instaware.model.gaussian import Array
from instaware.portfolio.session import Session
from instaware.records import Params, Setting
from instaware.space import CHANGES
from instaware.space.climb import climb

SAMPLES_PER_PARAMETER = 128
MOST_SAMPLES = 512


class Candidates:
    """Distinct settings, each with its row of terms and the number of its engine."""

    def __init__(
        self, layout: Layout, settings: Iterable[Setting], after: Candidates | None = None
    ) -> None:
        self.layout = layout
        self.rows: dict[Setting, int] = dict(after.rows) if after else {}
        for setting in settings:
            self.rows.setdefault(setting, len(self.rows))
        self.settings = list(self.rows)
        added = self.settings[len(after.rows) if after else 0 :]
        self.terms: Array = layout.terms(added)
        self.engines = layout.engines(added)
        if after:
            self.terms = np.vstack([after.terms, self.terms])
            self.engines = np.append(after.engines, self.engines)

    def best(self, forecast: Forecast) -> Setting:
        return self.settings[forecast.risk(self.terms, self.engines).argmin()]

    def of(self, engines: Iterable[str]) -> np.ndarray:
        """Returns which rows belong to these engines."""
        return np.isin(self.engines, [self.layout.numbers[name] for name in engines])


def candidates_for(
    session: Session, forecast: Forecast, shipped: Iterable[Setting] = ()
) -> Candidates:
    """Returns the defaults, and if there is a choice the probes' and the shipped settings, random
    ones, and those around the best of a space that is too large for samples to cover."""
    layout, allowed = forecast.layout, session.allowed
    defaults = list(map(session.default, allowed))
    if not session.options.has_choice():
        return Candidates(layout, defaults)
    sizes = {name: session.engines[name].samples for name in allowed}
    fixed = tuple((name, tuple(params.items()), sizes[name]) for name, params in allowed.items())
    known = [run.setting for run in session.runs if session.allows(run.setting)]
    known += [
        Setting(s.engine, layout.spaces[s.engine].complete(s.params | allowed[s.engine]))
        for s in shipped
        if s.engine in allowed
    ]
    candidates = Candidates(
        layout, [*defaults, *known], _sampled(layout, fixed, session.options.seed)
    )
    for name in allowed if forecast.experienced else ():
        if layout.spaces[name].parameters and not session.engines[name].counts_work:
            around = _climbed(candidates, forecast, name, allowed[name], session.options.seed)
            candidates = Candidates(layout, around, candidates)
    return candidates


def sampled_settings(
    layout: Layout, fixed: Mapping[str, Params], seed: int, count: int | None = None
) -> list[Setting]:
    """Returns random settings of each engine in `fixed`, keeping the parameters given there."""
    random, settings = Random(seed), []
    for engine, params in fixed.items():
        space = layout.spaces[engine]
        wanted = max(1, SAMPLES_PER_PARAMETER * len(space.parameters))
        for number in range(min(wanted, MOST_SAMPLES) if count is None else count):
            near = wanted > MOST_SAMPLES and number % 2  # far from the default, most are poor
            share = CHANGES / len(space.parameters) if near else 1
            settings.append(Setting(engine, space.sample(random, params, share)))
    return settings


@lru_cache(4)
def _sampled(
    layout: Layout, fixed: tuple[tuple[str, tuple, int | None], ...], seed: int
) -> Candidates:
    batches = (sampled_settings(layout, {name: dict(params)}, seed, n) for name, params, n in fixed)
    return Candidates(layout, (setting for batch in batches for setting in batch))


def _climbed(
    candidates: Candidates, forecast: Forecast, engine: str, fixed: Params, seed: int
) -> list[Setting]:
    layout, rows = candidates.layout, np.flatnonzero(candidates.of([engine]))
    start = rows[forecast.risk(candidates.terms[rows], candidates.engines[rows]).argmin()]

    def score(tried: list[Params]) -> Array:
        settings = [Setting(engine, params) for params in tried]
        return forecast.risk(layout.terms(settings), layout.engines(settings))

    seen = climb(
        layout.spaces[engine], candidates.settings[start].params, score, fixed, Random(seed)
    )
    return [Setting(engine, params) for params in seen]
