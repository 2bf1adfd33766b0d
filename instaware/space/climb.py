"""Finding good settings in a space too large to list."""

from collections.abc import Callable
from random import Random

import numpy as np

from instaware.records import Params
from instaware.space import Space

Score = Callable[[list[Params]], np.ndarray]


def climb(
    space: Space, start: Params, score: Score, fixed: Params, random: Random, rounds: int = 2
) -> list[Params]:
    """Every setting that was looked at on the way to a lower score.

    Changes mostly add up, so a round tries each alone and then the best one, two, three...
    together. That is two calls of `score`, where one change at a time would need dozens.
    """
    seen, here = [], start
    for _ in range(rounds):
        near = [here, *space.neighbours(here, random, fixed)]
        scores = score(near)
        changes: Params = {}
        joined = [here]
        for at in np.argsort(scores)[: (scores < scores[0]).sum()]:
            change = {k: value for k, value in near[at].items() if here.get(k) != value}
            if change.keys().isdisjoint(changes):
                together = space.complete(here | changes | change)
                if not space.forbids(together):
                    changes |= change
                    joined.append(together)
        seen += near + joined
        here = joined[score(joined).argmin()]
    return seen
