"""Which training run to make next: one that tells most per second, or one that may be the best."""

from dataclasses import dataclass

import numpy as np

from instaware.model.gaussian import Array, Belief
from instaware.records import Setting
from instaware.selection.menu import Menu
from instaware.selection.survival import survival

# Times the best setting's typical cost, beyond which it no longer matters how much worse a run is:
# for a steady solver, and for one as erratic as local search.
HOPELESS = 4, 12
PROMISING = 0.6  # of the runs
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
    cap = longest if len(mean) == 1 and menu.complete[0] else _cap(mean, run_noise, longest)
    alive = survival(cap * np.array([[0.1], [0.5], [1.0]]), mean, variance, run_noise)
    seconds = cap * (np.array([0.3, 0.45, 0.25]) @ alive) + OVERHEAD
    # A capped run still says something, but far less.
    information = np.log1p(variance / run_noise * (1 - 0.9 * alive[-1]))
    # Jitter, since the model's own idea of what is informative may be wrong.
    worth = np.log(information / seconds) + random.gumbel(scale=0.5, size=len(mean))
    return Experiment(menu.settings[worth.argmax()], float(cap))


def most_promising(
    menu: Menu, belief: Belief, noise: Array, longest: float, random: np.random.Generator
) -> Experiment:
    """Thompson's rule. What is informative lies mostly in the corners and is bad, and what the
    model will choose must be tried."""
    row = (menu.terms @ belief.draw(random)).argmin()
    return Experiment(
        menu.settings[row], _cap(menu.terms @ belief.mean, noise[menu.groups], longest)
    )


def next_experiment(
    menu: Menu, belief: Belief, noise: Array, longest: float, random: np.random.Generator
) -> Experiment:
    rule = (
        most_promising
        if len(menu.settings) > 1 and random.random() < PROMISING
        else most_informative
    )
    return rule(menu, belief, noise, longest, random)


def _cap(mean: Array, noise: Array, longest: float) -> float:
    factor = np.clip(10 ** (2.3 * noise.max() ** 0.5), *HOPELESS)
    return float(min(longest, max(factor * 10 ** mean.min(), OVERHEAD)))
