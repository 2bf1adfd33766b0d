"""The instances met most recently, with what their runs showed."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from instaware.model.gaussian import Array, Evidence

CAPACITY = 1000  # beside the shipped instances, which stay
NEIGHBOURS = 40
REACH = 0.5  # root-mean-square feature distance at which likeness has fallen to 1/e
TWIN = 0.15  # root-mean-square feature distance
ENOUGH_TWINS = 8
FADING = 60  # like instances met since, after which an old one's likeness has fallen to 1/e


@dataclass
class Memory:
    keys: NDArray[np.str_]
    positions: Array
    precisions: NDArray[np.float32]
    shifts: NDArray[np.float32]
    met: NDArray[np.int64]  # when, counted in meetings; 0 for shipped instances

    @classmethod
    def empty(cls, features: int, terms: int) -> "Memory":
        evidence = np.zeros((0, terms, terms), np.float32), np.zeros((0, terms), np.float32)
        return cls(np.zeros(0, "U32"), np.zeros((0, features)), *evidence, np.zeros(0, int))

    def find(self, key: str) -> int | None:
        found = np.flatnonzero(self.keys == key)
        return int(found[0]) if len(found) else None

    def evidence(self, rows: int | NDArray[np.int64]) -> Evidence:
        return Evidence(self.precisions[rows].astype(float), self.shifts[rows].astype(float))

    def keep(self, key: str, position: Array, evidence: Evidence) -> None:
        row = self.find(key)
        if row is None:
            row = self._free_row()
        self.keys[row], self.positions[row], self.met[row] = key, position, self.met.max() + 1
        self.precisions[row], self.shifts[row] = evidence.precision, evidence.shift

    def _free_row(self) -> int:
        if np.count_nonzero(self.met) >= CAPACITY:
            return int(np.where(self.met > 0, self.met, np.inf).argmin())
        if not (self.keys == "").any():  # grow by a block, so that copying stays rare
            for name, rows in vars(self).items():
                setattr(
                    self, name, np.concatenate([rows, np.zeros((64, *rows.shape[1:]), rows.dtype)])
                )
        return int((self.keys == "").argmax())

    def twins(self, position: Array, known: NDArray[np.bool_]) -> Array | None:
        """The mean position of the user's own instances that match in the `known` features, if
        there are enough of them to stand in for the rest."""
        own = self.positions[self.met > 0]
        close = own[np.square(own - position)[:, known].sum(1) < TWIN**2 * known.sum()]
        return close.mean(0) if len(close) >= ENOUGH_TWINS else None

    def neighbours(self, position: Array, but: int | None) -> tuple[NDArray[np.int64], Array]:
        """The rows most like `position`, and their likeness from 0 to 1.

        Only newer instances *of the same kind* fade an old one, so a domain that drifts is
        followed and the other domains are left alone.
        """
        distance = np.square(self.positions - position).sum(1) / max(len(position), 1)
        likeness = np.exp(-distance / REACH**2) * (self.keys != "")
        if but is not None:
            likeness[but] = 0
        newest_first = np.argsort(-self.met, kind="stable")
        fading = (likeness * (self.met > 0))[newest_first]
        likeness[newest_first] *= np.exp((fading - np.cumsum(fading)) / FADING)
        rows = np.argsort(-likeness, kind="stable")[:NEIGHBOURS]
        rows = rows[likeness[rows] > 0.02]
        return rows, likeness[rows]
