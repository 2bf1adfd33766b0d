"""What a pipeline's stages have made during one command."""

import os
import threading
from collections import OrderedDict
from pathlib import Path
from weakref import WeakKeyDictionary

from instaware.execution.supervisor import Supervisor


class StageCache:
    """The stages' output files with what they cost, least recently used first."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.entries: OrderedDict[object, tuple[str, float, int]] = OrderedDict()
        self.size = 0

    def fetch(self, key: object, to: str) -> float | None:
        with self.lock:
            if key not in self.entries:
                return None
            self.entries.move_to_end(key)
            os.link(self.entries[key][0], to)  # so that dropping it cannot upset a run
            return self.entries[key][1]

    def keep(self, key: object, file: str, cost: float, most_bytes: float) -> None:
        with self.lock:
            if key not in self.entries:
                os.link(file, kept := f"{file}.kept")
                self.entries[key] = kept, cost, os.path.getsize(file)
                self.size += self.entries[key][2]
        self.shrink(most_bytes)

    def shrink(self, most_bytes: float) -> None:
        with self.lock:
            while self.entries and self.size > most_bytes:
                file, _, size = self.entries.popitem(last=False)[1]
                self.size -= size
                Path(file).unlink(missing_ok=True)


_caches = WeakKeyDictionary[Supervisor, StageCache]()


def cache_of(supervisor: Supervisor) -> StageCache:
    """Its files are in the supervisor's scratch folder, and last as long as that."""
    return _caches.setdefault(supervisor, StageCache())
