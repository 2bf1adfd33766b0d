"""Visiting a pool of instances within a budget, as training and reports do."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import Any

from instaware.deadline import Deadline, Expired
from instaware.errors import InstawareError, TargetError
from instaware.inputs import Source, expand, name_of
from instaware.meeting import seed_of
from instaware.options import Options
from instaware.visit import Visit
from instaware.workers import Workers

MOST_NOTES = 20  # of failed runs
Appointment = tuple[Source, int, float]  # with a seed, and the seconds that it may take


def pool_of(sources: Source | Iterable[Source], options: Options) -> list[Source]:
    """With none given, those that a scenario file lists."""
    target = options.target
    if not (pool := list(expand(sources, target)) or list(target.train if target else ())):
        missing = f", since there is no {target.unread[0]}" if target and target.unread else ""
        raise InstawareError(f"no instances: name some files or a folder{missing}")
    return pool


def hold_out_of(pool: list[Source], share: float, most: int) -> list[Source]:
    """Mixes the pool and takes some out. By their names, so that a later call takes the same."""
    pool.sort(key=lambda source: seed_of(*PurePath(name_of(source)).parts[-2:]))
    return [pool.pop() for _ in range(min(int(share * len(pool) + 0.3), most))]


def last_of(notes: list[str], otherwise: str) -> InstawareError:
    """Why nothing could be done."""
    return InstawareError(notes[-1].removeprefix("skipped ") if notes else otherwise)


def run_limit(options: Options, budget: float, usual: float = 0) -> float:
    """Where nothing is `usual`, as for a target, the budget hints at how long runs take."""
    guess = usual if usual and not options.target else max(usual, budget / 30)
    return options.time or getattr(options.target, "cutoff", None) or guess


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
        with suppress(Expired), self.skipping(), closing(self.open(source, options)) as visit:
            visit.describe(lp=share / 8)
            return work(visit)
        return None

    def open(self, source: Source, options: Options) -> Visit:
        return Visit(source, options, self.workers, self.deadline, self.tell)

    @contextmanager
    def skipping(self) -> Iterator[None]:
        """A bad instance costs a note. A broken target ends the tour."""
        try:
            yield
        except TargetError:
            self.deadline.stop()
            raise
        except InstawareError as error:
            self.notes.append(f"skipped {error}")
