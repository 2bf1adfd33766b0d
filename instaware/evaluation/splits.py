"""Pools of instances, and ways to split them so that a model is scored on what it has not seen."""

import contextlib
import os
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from pathlib import PurePath
from typing import Any

from instaware.cnf.sources import Source, expand, load, name_of
from instaware.deadline import Deadline, Expired
from instaware.errors import InstawareError
from instaware.learning.predictor import Predictor
from instaware.portfolio.options import Options
from instaware.portfolio.workspace import Workspace
from instaware.records import seed_of

REFITS = 5  # folds, where leaving an instance out takes a new fit


def instance_pool(sources: Any, options: Options) -> list[Source]:
    """Returns the instances in `sources`; with none given, those that a scenario file lists."""
    scenario = options.scenario
    pool = list(expand(sources, scenario.select)) or list(
        expand(list(scenario.train), scenario.select)
    )
    if not pool:
        missing = "".join(f"; {note}" for note in scenario.notes)
        raise InstawareError(f"no instances: name some files or a folder{missing}")
    for at, source in enumerate(pool):
        if not isinstance(source, str | os.PathLike):  # it may not be readable a second time
            with contextlib.suppress(InstawareError):
                pool[at] = load(source, options.relaxed)
    return pool


def run_limit(options: Options, budget: float, usual: float = 0) -> float:
    """Returns the limit of one run. For a target nothing is `usual`, so the budget is a hint."""
    guess = usual if usual and options.scenario.built_in else max(usual, budget / 30)
    return options.time or options.scenario.cutoff or guess


def hold_out(pool: list[Source], share: float, most: int) -> list[Source]:
    """Mixes the pool and takes some out. It goes by their names, so a later call takes the same."""
    pool.sort(key=lambda source: seed_of(*PurePath(name_of(source)).parts[-2:]))
    return [pool.pop() for _ in range(min(int(share * len(pool) + 0.3), most))]


def identified(
    sources: list[Source], workspace: Workspace, deadline: Deadline
) -> dict[str, Source]:
    """Returns the sources by their digests, as many as can be read in the time."""
    found = {}
    for source in sources:
        with contextlib.suppress(Expired), workspace.skipping(deadline):
            deadline.check()
            found[workspace.session(source, deadline).problem.key] = source
    return found


def families(names: Iterable[str]) -> dict[str, str]:
    """Returns each name's folder, with as much of its path as tells it from the others.

    One path that ends with another is the same folder, met from elsewhere.
    """
    folders = {n: tuple(p for p in PurePath(n).parent.parts if p != "..") for n in set(names)}
    endings = {f: [f[at:] for at in reversed(range(len(f)))] for f in set(folders.values())}
    partial = {ending for own in endings.values() for ending in own[:-1]}
    uses = Counter(ending for f, own in endings.items() if f not in partial for ending in own)
    label = {f: next((e for e in own if uses[e] == 1), f) for f, own in endings.items()}
    return {name: str(PurePath(*label[folder])) for name, folder in folders.items()}


class Unseen:
    """Gives each of the instances `names` a predictor that has no run of it, or with `by_family`
    of any instance in its folder."""

    def __init__(self, predictor: Predictor, names: Iterable[str], by_family: bool) -> None:
        self._predictor, self._by_family = predictor, by_family
        self._stored = [(key, name) for key, name, _ in predictor.history.names()]
        self._family = families([*names, *(name for _, name in self._stored)]) if by_family else {}
        self._without = lru_cache(REFITS + 1)(predictor.without)

    def relatives(self, key: str, name: str) -> set[str]:
        """Returns the stored instances that must be left out with this one."""
        family = self._family.get(name)
        return {k for k, n in self._stored if k == key or (family and self._family[n] == family)}

    def predictor(self, key: str, name: str) -> Predictor:
        left_out = self.relatives(key, name)
        if not self._predictor.refits:
            shipped = len(self._predictor.posterior().model.memory.find(key)) > 0
            return self._without(frozenset(left_out | {key} if shipped else left_out))
        if left_out == {key}:
            left_out = {k for k, _ in self._stored if seed_of(k) % REFITS == seed_of(key) % REFITS}
        return self._without(frozenset(left_out))
