"""Which training run to make next: the one that tells most per second."""

from dataclasses import dataclass

import numpy as np

from instaware.model.gaussian import Array, Belief
from instaware.records import Setting
from instaware.selection.menu import Menu
from instaware.selection.survival import survival

HOPELESS = 12  # times the best setting's typical cost: exactly how much worse no longer matters
OVERHEAD = 0.002  # seconds to choose and start a run


@dataclass(frozen=True)
class Experiment:
    setting: Setting
    cap: float


def most_informative(
    menu: Menu, belief: Belief, noise: Array, longest: float, random: np.random.Generator
) -> Experiment:
    """`menu` holds one engine's settings."""
    mean, variance = belief.along(menu.terms)
    run_noise = noise[menu.groups]
    cap = (
        longest if menu.complete.all() else min(longest, max(HOPELESS * 10 ** mean.min(), OVERHEAD))
    )
    alive = survival(cap * np.array([[0.1], [0.5], [1.0]]), mean, variance, run_noise)
    seconds = cap * (np.array([0.3, 0.45, 0.25]) @ alive) + OVERHEAD
    # A capped run still says something, but far less.
    information = np.log1p(variance / run_noise * (1 - 0.9 * alive[-1]))
    # Jitter, since the model's own idea of what is informative may be wrong.
    worth = np.log(information / seconds) + random.gumbel(scale=0.5, size=len(mean))
    return Experiment(menu.settings[worth.argmax()], float(cap))
