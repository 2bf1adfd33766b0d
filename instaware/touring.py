"""Visiting a pool of instances within a budget, as training and reports do."""

from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass, replace
from random import Random
from typing import Any

from instaware.deadline import Deadline, Expired
from instaware.errors import InstawareError, TargetError
from instaware.inputs import Source, expand
from instaware.options import Options
from instaware.visit import Visit
from instaware.workers import Workers

MOST_NOTES = 20  # of failed runs
Appointment = tuple[Source, int, float]  # with a seed, and the seconds that it may take


def pool_of(sources: Source | Iterable[Source], options: Options) -> list[Source]:
    """With none given, those that a scenario file lists."""
    target = options.target
    if not (pool := list(expand(sources, target)) or list(target.train if target else ())):
        raise InstawareError("no instances: name some files or a folder")
    return pool


def hold_out_of(pool: list[Source], share: float, most: int) -> list[Source]:
    """Shuffles the pool and takes some out. Not by the seed, so a later call takes the same."""
    Random(0).shuffle(pool)
    return [pool.pop() for _ in range(min(int(share * len(pool) + 0.3), most))]


def run_limit(options: Options, usual: float, budget: float) -> float:
    """Nothing is known of a target's speed, but a user's budget hints at it."""
    if target := options.target:
        usual = target.cutoff or max(usual, budget / 30)
    return options.time or usual


@dataclass
class Tour:
    workers: Workers
    deadline: Deadline
    notes: list[str]

    def tell(self, note: str) -> None:
        if note not in self.notes and len(self.notes) < MOST_NOTES:
            self.notes.append(note)

    def visit(self, appointment: Appointment, work: Callable[[Visit], Any]) -> Any:
        """What `work` returns; None, with a note, if the instance is bad or time ran out."""
        source, seed, share = appointment
        options = replace(self.workers.options, seed=seed, jobs=1)
        try:
            with closing(Visit(source, options, self.workers, self.deadline, self.tell)) as visit:
                visit.describe(lp=share / 8)
                return work(visit)
        except Expired:
            return None
        except TargetError:
            self.deadline.stop()
            raise
        except InstawareError as error:
            self.notes.append(f"skipped {error}")
            return None
