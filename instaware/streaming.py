"""Solving instances one after another, each with what the earlier ones taught."""

import queue
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

from instaware.deadline import Deadline
from instaware.errors import InstawareError, TargetError
from instaware.inputs import Source, expand, name_of
from instaware.learner import Learner
from instaware.options import Options
from instaware.solving import POLL, Job, Result
from instaware.workers import Workers


def stream(
    sources: Source | Iterable[Source],
    *,
    budget: float | None = None,
    cancel: Deadline | None = None,
    on_note: Callable[[str], None] = lambda note: None,
    **options: Any,
) -> Iterator[Result]:
    """Yields each result once its runs are committed; with several `jobs`, as they finish.

    `sources` is read only as far as needed, so it may be endless. A bad one gives status ERROR.
    """
    checked = Options(**options)
    deadline = Deadline(budget, within=cancel)
    learner = Learner(checked, on_note)
    if not checked.defaults:
        learner.knowledge()
    workers = Workers(checked)
    lanes = _Lanes(expand(sources, checked.target), learner, workers, deadline)
    threading.Thread(
        target=workers.each, args=[lanes.work, range(workers.slots)], daemon=True
    ).start()
    try:
        yield from lanes.results(workers.slots)
    finally:
        deadline.stop()
        if not sys.is_finalizing():  # a stream left half read; its runs are committed already
            learner.close()
            workers.close()


class _Lanes:
    """They run in daemon threads, because one may be waiting on a silent source at exit."""

    def __init__(
        self, sources: Iterator[Source], learner: Learner, workers: Workers, deadline: Deadline
    ) -> None:
        self.sources, self.learner, self.workers, self.deadline = (
            sources,
            learner,
            workers,
            deadline,
        )
        self.options = replace(learner.options, jobs=1)
        self.reading = threading.Lock()
        self.done: queue.Queue[Result | BaseException | None] = queue.Queue()
        self.wanted = threading.Semaphore(0)  # no worker runs ahead of a slow consumer
        self.solving: set[threading.Thread] = set()

    def results(self, jobs: int) -> Iterator[Result]:
        self.wanted.release(jobs)
        try:
            while jobs and (self.deadline.left() or self.solving or not self.done.empty()):
                try:
                    outcome = self.done.get(timeout=POLL)
                except queue.Empty:
                    continue
                if isinstance(outcome, BaseException):
                    raise outcome
                if outcome is None:
                    jobs -= 1
                else:
                    yield outcome
                    self.wanted.release()
        finally:
            self.deadline.stop()
            self.wanted.release(jobs + 1)
            for thread in list(self.solving):
                thread.join(0.5)

    def work(self, lane: int) -> None:
        end: Any = object()
        try:
            while self.wanted.acquire() and self.deadline.left():
                with self.reading:
                    source = next(self.sources, end)
                if source is end or not self.deadline.left():
                    break
                self.solving.add(threading.current_thread())
                self.done.put(self.solve(source))
                self.solving.discard(threading.current_thread())
            self.done.put(None)
        except BaseException as failure:
            self.done.put(failure)

    def solve(self, source: Source) -> Result:
        job = Job(source, self.options, self.learner, self.workers, self.deadline)
        try:
            result = job.answer()
        except TargetError:
            raise
        except InstawareError as error:
            return Result(name_of(source), "ERROR", error=str(error))
        job.learn()
        return result
