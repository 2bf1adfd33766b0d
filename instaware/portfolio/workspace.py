"""What the sessions of one command share: child processes, threads or a cluster, and memory."""

import contextlib
import os
import threading
from collections import Counter, OrderedDict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

lazy from joblib import Parallel, delayed

from instaware.cnf.proof import Proof
from instaware.cnf.sources import Source, name_of, refuse_folder
from instaware.deadline import Deadline
from instaware.engines.problem import Problem
from instaware.errors import FormatError, InstawareError, TargetError
from instaware.execution.supervisor import Supervisor
from instaware.files.text import WARNING
from instaware.portfolio.options import Options
from instaware.portfolio.session import Session
from instaware.records import Run
lazy from instaware.portfolio.remote import Remote

MOST_OPEN_LITERALS = 30_000_000
FIRST_FAILURES, LATER_FAILURES = 6, 50  # in a row, that show a target to be broken
MOST_NOTES = 20  # of failed runs


class Workspace:
    """The model and the store stay with the caller, and so does all the counting of runs."""

    def __init__(self, options: Options, notes: list[str] | None = None) -> None:
        self.options, self.notes = options, [] if notes is None else notes
        self.supervisor, self.slots, self.remote = Supervisor(), options.jobs, None
        self._lock = threading.Lock()
        self._open = OrderedDict[Problem, int]()
        self.watched = {name for name, e in options.scenario.engines.items() if e.may_crash}
        self._worked_on, self._failed_on = (
            set[str](),
            Counter[str](),
        )  # since the last run that worked
        if options.cluster:
            self.remote = Remote(options, Workspace)
            self.slots = options.jobs if options.jobs > 1 else self.remote.cluster.threads

    def problem(self, source: Any, deadline: Deadline | None, name: str = "") -> Problem:
        """`name` is what the user calls it, if `source` is a copy."""
        scenario, called = self.options.scenario, name_of(source)
        path = called if isinstance(source, str | os.PathLike) and called != "-" else None
        refuse_folder(path or "", scenario.select)
        read = partial(
            scenario.read,
            called if isinstance(source, os.PathLike) else source,
            self.options.relaxed,
        )
        try:
            first = [read(deadline)]
        except InstawareError as error:
            raise type(error)(str(error).replace(called, name or called)) from None
        if self.options.strict and first[0] and first[0].warnings:
            raise FormatError(f"{name or called}: {first[0].warnings[0]}")
        # A file can be read once more; anything else has to stay in memory.
        again = path and os.path.isfile(path)
        reread = (lambda: first.pop() if first else read(None)) if again else lambda: first[0]
        return Problem(name or called, path, reread, self.supervisor)

    def session(
        self,
        source: Source,
        deadline: Deadline,
        tell: Callable[[str], None] | None = None,
        proof: Proof | None = None,
        **changes: Any,
    ) -> Session:
        """`changes` are to the options."""
        options = replace(self.options, **changes)
        if self.remote:
            return self.remote.session(source, options, self, deadline, tell or self.tell)
        problem = self.problem(source, deadline)
        problem.proof, problem.limits = proof, options.limits
        problem.solver_options = options.for_solvers
        return Session(problem, options, self, deadline, tell or self.tell)

    def each(self, function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
        """Calls `function` in as many threads as there are slots, taking items only as needed."""
        if self.slots == 1:  # joblib takes longer to import than many streams take to solve
            return list(map(function, items))
        parallel = Parallel(self.slots, backend="threading", batch_size=1, pre_dispatch=self.slots)
        return parallel(map(delayed(function), items))

    def tell(self, note: str) -> None:
        if note.startswith(WARNING) and note not in self.notes and len(self.notes) < MOST_NOTES:
            self.notes.append(note)

    @contextlib.contextmanager
    def skipping(self, deadline: Deadline) -> Iterator[None]:
        """A bad instance costs a note. A broken target ends the command."""
        try:
            yield
        except TargetError:
            deadline.stop()
            raise
        except InstawareError as error:
            self.notes.append(f"skipped {error}")

    def failure(self, otherwise: str) -> InstawareError:
        """Returns why nothing could be done."""
        skipped = [
            note.removeprefix("skipped ") for note in self.notes if note.startswith("skipped ")
        ]
        return InstawareError(skipped[-1] if skipped else otherwise)

    def touch(self, problem: Problem) -> None:
        """Keeps the problems that were used last in memory, and releases the others."""
        with self._lock:
            self._open[problem] = problem.size + 10_000
            self._open.move_to_end(problem)
            while len(self._open) > self.slots and sum(self._open.values()) > MOST_OPEN_LITERALS:
                self._open.popitem(last=False)[0].release()

    def count_run(self, run: Run, problem: Problem, failure: str) -> None:
        """Stops the command once a target fails every time."""
        if run.setting.engine not in self.watched:
            return
        if not failure:
            self._worked_on.add(problem.name)
            self._failed_on.clear()
            return
        self._failed_on[problem.name] += 1
        # Many settings may fail on one instance, and the target still work on the others.
        one_of_many = len(self._failed_on) == 1 and len(self._worked_on) > 1
        failures = self._failed_on.total()
        if failures >= (LATER_FAILURES if self._worked_on else FIRST_FAILURES) and not one_of_many:
            raise TargetError(f"the target failed {failures} times in a row; last, {failure}")

    def close(self) -> None:
        self._open.clear()
        if self.remote:
            self.remote.cluster.close()
        self.supervisor.close()
