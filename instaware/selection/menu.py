"""The settings that the selector chooses among."""

from collections.abc import Iterable, Mapping
from random import Random

import numpy as np

from instaware.records import Params, Setting
from instaware.selection.layout import Layout

SAMPLES_PER_PARAMETER = 128


class Menu:
    def __init__(self, layout: Layout, settings: Iterable[Setting]) -> None:
        self.layout = layout
        self.settings = list(dict.fromkeys(settings))
        self.rows = {setting: row for row, setting in enumerate(self.settings)}
        self.terms = layout.terms(self.settings)
        self.groups = layout.noise_groups(self.settings)
        self.complete = np.array([setting.engine in layout.complete for setting in self.settings])


def sampled_settings(layout: Layout, fixed: Mapping[str, Params], seed: int) -> list[Setting]:
    """Random settings of each engine in `fixed`, keeping the parameters given there."""
    random = Random(seed)
    return [
        Setting(engine, layout.spaces[engine].sample(random, params))
        for engine, params in fixed.items()
        for _ in range(max(1, SAMPLES_PER_PARAMETER * len(layout.spaces[engine].parameters)))
    ]
