"""The instances met most recently, with what their runs showed."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from instaware.constants import (
    CROWDING,
    DUPLICATE,
    DUPLICATES,
    FADING,
    NEIGHBOURS,
    OWN_REACH,
    REACH,
    RELATED,
)
from instaware.model.gaussian import Array, Evidence

CAPACITY = 1000  # beside the shipped instances, which stay
ROWS = ("keys", "positions", "precisions", "shifts", "met", "weights")


def similarities(positions: Array, others: Array) -> Array:
    """Returns a column for each of `others`, which may be a single position."""
    squares = np.add.outer(np.square(positions).sum(-1), np.square(others).sum(-1))
    distances = (squares - 2 * positions @ others.T).clip(min=0)
    return np.exp(-distances / max(positions.shape[1], 1) / REACH**2)


def weight_among(similar: Any) -> Any:
    """Returns how much an instance counts among so many similar ones, itself included.

    They share part of their departure from the regression, so they are not independent evidence.
    """
    return similar**-CROWDING


@dataclass
class Memory:
    """A run informs one engine's block of terms, so only those blocks of a precision are kept."""

    blocks: NDArray[np.int64]  # of each term
    keys: NDArray[np.str_]
    positions: Array
    precisions: NDArray[np.float32]
    shifts: NDArray[np.float32]
    met: NDArray[np.int64]  # when it was last learnt from; 0 for a shipped instance
    weights: Array  # with which each counts in the regression

    def __post_init__(self) -> None:
        self.rows, self.columns = np.nonzero(np.triu(self.blocks[:, None] == self.blocks))

    @classmethod
    def empty(cls, features: int, blocks: NDArray[np.int64]) -> Memory:
        entries = int(np.triu(blocks[:, None] == blocks).sum())
        evidence = np.zeros((0, entries), np.float32), np.zeros((0, len(blocks)), np.float32)
        arrays = np.zeros(0, "U32"), np.zeros((0, features)), *evidence
        return cls(blocks, *arrays, np.zeros(0, int), np.zeros(0))

    def holding(
        self, keys: list[str], positions: Array, evidence: Evidence, weights: Array
    ) -> Memory:
        """Returns a memory of these instances alone."""
        precisions = evidence.precision[:, self.rows, self.columns].astype(np.float32)
        arrays = np.array(keys, "U32"), positions, precisions, evidence.shift.astype(np.float32)
        return Memory(self.blocks, *arrays, np.zeros(len(keys), int), weights)

    @property
    def is_full(self) -> bool:
        return int(np.count_nonzero(self.met)) >= CAPACITY

    def find(self, key: str) -> NDArray[np.int64]:
        """Returns the instance's rows: it may have a shipped one and one of the user's."""
        return np.flatnonzero(self.keys == key[:32])

    def evidence(self, rows: int | NDArray[np.int64]) -> Evidence:
        packed, size = self.precisions[rows], len(self.blocks)
        precision = np.zeros((*packed.shape[:-1], size, size))
        precision[..., self.rows, self.columns] = precision[..., self.columns, self.rows] = packed
        return Evidence(precision, self.shifts[rows].astype(float))

    def keep(self, key: str, position: Array, evidence: Evidence) -> int:
        weight = weight_among(self.neighbours(position)[1].sum() + 1)
        row = self._free_row()
        self.weights[row] = weight
        self.keys[row], self.positions[row], self.met[row] = key, position, self.met.max() + 1
        self.precisions[row], self.shifts[row] = (
            evidence.precision[self.rows, self.columns],
            evidence.shift,
        )
        return row

    def drop(self, row: int) -> None:
        self.keys[row], self.met[row] = "", 0

    def _free_row(self) -> int:
        if self.is_full:
            return int(np.where(self.met > 0, self.met, np.inf).argmin())
        if not (self.keys == "").any():  # grow by a block, so that copying stays rare
            for name in ROWS:
                rows = getattr(self, name)
                setattr(
                    self, name, np.concatenate([rows, np.zeros((64, *rows.shape[1:]), rows.dtype)])
                )
        return int((self.keys == "").argmax())

    def near_duplicates(self, position: Array, known: NDArray[np.bool_]) -> Array | None:
        """Returns the mean position of the user's own instances that match in the `known`
        features, if there are enough of them to stand in for the rest."""
        own = self.positions[self.met > 0]
        close = own[np.square(own - position)[:, known].sum(1) < DUPLICATE**2 * known.sum()]
        return close.mean(0) if len(close) >= DUPLICATES else None

    def family_size(self, position: Array, but: str) -> int:
        """Returns how many other instances of the user's are related, however old they are."""
        own = self.positions[(self.met > 0) & (self.keys != but[:32])]
        return int((similarities(own, position) ** OWN_REACH > RELATED).sum())

    def neighbours(self, position: Array, but: str = "") -> tuple[NDArray[np.int64], Array]:
        """Returns the rows most like `position`, and their similarity from 0 to 1.

        The user's own count from further away, since they are more often of the same family. Only
        newer instances *of the same kind* fade an old one, so a domain that drifts is followed and
        the other domains are left alone.
        """
        similarity = similarities(self.positions, position) ** np.where(self.met > 0, OWN_REACH, 1)
        similarity *= (self.keys != "") * (self.keys != but[:32])
        newest_first = np.argsort(-self.met, kind="stable")
        fading = (similarity * (self.met > 0))[newest_first]
        similarity[newest_first] *= np.exp((fading - np.cumsum(fading)) / FADING)
        rows = np.argsort(-similarity, kind="stable")[:NEIGHBOURS]
        rows = rows[similarity[rows] > 0.02]
        return rows, similarity[rows]
