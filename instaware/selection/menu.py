"""The settings that the selector chooses among."""

from collections.abc import Iterable, Mapping
from random import Random

import numpy as np

from instaware.model.gaussian import Array, Belief
from instaware.records import Params, Setting
from instaware.selection.climb import climb
from instaware.selection.layout import Layout
from instaware.selection.survival import log_expected

SAMPLES_PER_PARAMETER = 128
MOST_SAMPLES = 512
CHANGES = 3  # parameters that differ from the default, in half of a large space's samples


class Menu:
    def __init__(
        self, layout: Layout, settings: Iterable[Setting], after: "Menu | None" = None
    ) -> None:
        self.layout = layout
        self.rows: dict[Setting, int] = dict(after.rows) if after else {}
        for setting in settings:
            self.rows.setdefault(setting, len(self.rows))
        self.settings = list(self.rows)
        self.terms: Array = layout.terms(self.settings[len(after.rows) if after else 0 :])
        if after:
            self.terms = np.vstack([after.terms, self.terms])
        self.groups = layout.noise_groups(self.settings)
        self.complete = np.array([setting.engine in layout.complete for setting in self.settings])
        self.reserve = np.array([setting.engine in layout.reserves for setting in self.settings])


def sampled_settings(layout: Layout, fixed: Mapping[str, Params], seed: int) -> list[Setting]:
    """Random settings of each engine in `fixed`, keeping the parameters given there."""
    random, settings = Random(seed), []
    for engine, params in fixed.items():
        space = layout.spaces[engine]
        wanted = max(1, SAMPLES_PER_PARAMETER * len(space.parameters))
        for number in range(min(wanted, MOST_SAMPLES)):
            near = wanted > MOST_SAMPLES and number % 2  # far from the default, most are poor
            share = CHANGES / len(space.parameters) if near else 1
            settings.append(Setting(engine, space.sample(random, params, share)))
    return settings


def tailored(menu: Menu, belief: Belief, fixed: Mapping[str, Params], seed: int) -> Menu:
    """With the settings around the best one for this instance, which samples would miss."""

    def expected(terms: Array) -> Array:
        return log_expected(*belief.along(terms))

    start = menu.settings[expected(menu.terms).argmin()]

    def score(candidates: list[Params]) -> Array:
        return expected(menu.layout.terms(Setting(start.engine, params) for params in candidates))

    space = menu.layout.spaces[start.engine]
    seen = climb(space, start.params, score, fixed[start.engine], Random(seed))
    return Menu(menu.layout, (Setting(start.engine, params) for params in seen), after=menu)
