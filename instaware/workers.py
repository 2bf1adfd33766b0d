"""Where a command's solver calls are made: in joblib's threads, here or on a Dask cluster."""

import os
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from instaware.cnf.formula import Formula
from instaware.deadline import Deadline
from instaware.errors import TargetError
from instaware.options import Options

if TYPE_CHECKING:
    from instaware.instance import Instance

MOST_OPEN = 512  # instances
MOST_OPEN_LITERALS = 30_000_000
FIRST_FAILURES, LATER_FAILURES = 6, 50  # in a row, that show a target to be broken


@dataclass(frozen=True)
class Parcel:
    """An instance to be opened. `token` stands for it wherever it has been."""

    source: Formula | str
    name: str
    token: str = field(default_factory=lambda: os.urandom(8).hex())


class Shelf:
    """The instances that are open, as many as memory allows."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._open: OrderedDict[str, Instance] = OrderedDict()

    def take(self, token: str, open_: Callable[[], "Instance"]) -> "Instance":
        with self._lock:
            if token in self._open:
                self._open.move_to_end(token)
                return self._open[token]
        instance = open_()
        with self._lock:
            held = sum(other.size for other in self._open.values())
            while len(self._open) >= MOST_OPEN or held > MOST_OPEN_LITERALS:
                held -= self._open.popitem(last=False)[1].size
            self._open[token] = instance
        return instance

    def drop(self, token: str) -> None:
        with self._lock:
            self._open.pop(token, None)


class Workers:
    """The model and the store stay with the caller, and so does all the counting of runs."""

    def __init__(self, options: Options) -> None:
        self.options, self.slots, self.shelf = options, options.jobs, Shelf()
        self.sound = self._failures = 0
        self.cluster = self._cache = None
        if options.target:
            from instaware.targets.cache import StageCache

            self._cache = StageCache()
        if options.cluster:
            from instaware.cluster import Cluster

            self.cluster = Cluster(options)
            self.slots = options.jobs if options.jobs > 1 else self.cluster.threads

    def each(self, function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
        """Takes items only as they are needed."""
        if self.slots == 1:  # joblib takes longer to import than many streams take to solve
            return list(map(function, items))
        from joblib import Parallel, delayed

        parallel = Parallel(self.slots, backend="threading", batch_size=1, pre_dispatch=self.slots)
        return parallel(map(delayed(function), items))

    def call(self, parcel: Parcel, method: str, deadline: Deadline, *arguments: Any) -> Any:
        """A method of the parcel's `Instance`."""
        if self.cluster:
            return self.cluster.call(parcel, method, deadline, arguments)
        instance = self.opened(parcel.token, lambda: parcel.source, parcel.name, deadline)
        return getattr(instance, method)(*arguments, deadline)

    def opened(
        self, token: str, source: Callable[[], Any], name: str, deadline: Deadline
    ) -> "Instance":
        from instaware.instance import Instance

        return self.shelf.take(
            token, lambda: Instance(source(), name, self.options, self._cache, deadline)
        )

    def count(self, failure: str) -> None:
        """Stops the command once the target fails every time."""
        self.sound += not failure
        self._failures = self._failures + 1 if failure else 0
        if self._failures >= (LATER_FAILURES if self.sound else FIRST_FAILURES):
            raise TargetError(f"the target failed {self._failures} times in a row; last, {failure}")

    def close(self) -> None:
        self.shelf = Shelf()
        if self.cluster:
            self.cluster.close()
        if self._cache:
            self._cache.shrink(-1)
