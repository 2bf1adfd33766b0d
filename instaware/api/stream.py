"""Solving instances one after another, each with what the earlier ones taught."""

import queue
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from time import perf_counter
from typing import Any, Literal, Unpack

from instaware.api.job import POLL, Job, Result
from instaware.cnf.sources import Source, expand, name_of
from instaware.deadline import Deadline
from instaware.errors import InstawareError, TargetError
from instaware.learning.predictor import Predictor
from instaware.portfolio.options import Keywords, Options, check_number
from instaware.portfolio.workspace import Workspace


def stream(
    sources: Source | Iterable[Source],
    budget: float | None = None,
    *,
    baseline: Literal["estimated", "measured"] | None = None,
    cancel: Deadline | None = None,
    on_note: Callable[[str], None] = lambda note: None,
    **options: Unpack[Keywords],
) -> Iterator[Result]:
    """Yields each result once its runs are committed; with several `jobs`, as they finish.

    `sources` is read only as far as needed, so it may be endless. A bad one gives status ERROR.
    With `baseline`, a result has the seconds that the default setting takes.
    """
    checked = Options.of("stream", options)
    check_number("budget", budget, optional=True)
    if baseline not in (None, "estimated", "measured"):
        raise InstawareError("baseline must be 'estimated' or 'measured'")

    def results() -> Iterator[Result]:
        deadline, predictor = Deadline(budget, within=cancel), checked.predictor(on_note)
        if checked.has_choice():  # now, so that it is not counted against the first instance
            with predictor.history.guarded():
                predictor.posterior()
        workspace = Workspace(checked)
        pending = expand(sources, checked.scenario.select)
        lanes = _Lanes(pending, predictor, workspace, deadline, baseline)
        every = [lanes.work, range(workspace.slots)]
        threading.Thread(target=workspace.each, args=every, daemon=True).start()
        try:
            yield from lanes.results(workspace.slots)
        finally:
            deadline.stop()
            if not sys.is_finalizing():  # a stream left half read; its runs are committed already
                predictor.close()
                workspace.close()

    return results()


class _Lanes:
    """The worker threads of a stream. They are daemons, because one may be waiting on a silent source at exit."""

    def __init__(
        self,
        sources: Iterator[Source],
        predictor: Predictor,
        workspace: Workspace,
        deadline: Deadline,
        baseline: str | None,
    ) -> None:
        self.sources, self.predictor, self.baseline = sources, predictor, baseline
        self.workspace, self.deadline = workspace, deadline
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
        limit = Deadline(self.workspace.options.time, within=self.deadline)
        job = Job(source, self.workspace, self.predictor, limit)
        try:
            result, start = job.answer(jobs=1), perf_counter()
            job.learn()
            result.learning_seconds = perf_counter() - start
            if self.baseline:
                result.baseline_seconds = job.baseline(self.baseline == "measured", self.deadline)
            return result
        except TargetError:
            raise
        except InstawareError as error:
            return Result(name_of(source), "ERROR", error=str(error))
        finally:
            job.release()
