"""An instance as it is opened where its runs are made."""

import hashlib
import os
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from instaware.cnf.formula import Formula
from instaware.cnf.occurrences import Occurrences
from instaware.cnf.propagate import Reduction, propagate
from instaware.features.table import GROUPS
from instaware.records import Features
lazy from instaware.cnf.proof import Proof
lazy from instaware.execution.supervisor import Supervisor


class Problem:
    """All but its reading is done on demand.

    `path` is its file on this machine, if it has one. `read` returns its formula, or None for a
    problem that is not SAT; it is called again after `release`.
    """

    def __init__(
        self,
        name: str,
        path: str | None,
        read: Callable[[], Formula | None],
        supervisor: Supervisor,
    ) -> None:
        self.name, self.path, self.supervisor = name, path, supervisor
        self.origin = os.path.abspath(name)  # where the user has it
        self._read, self._formula = read, read()
        self.is_formula = self._formula is not None
        self.size = len(self.formula.literals) if self.is_formula else 0
        self.own_variables = self.formula.own_variables if self.is_formula else None
        self.has_cubes = self.is_formula and bool(self.formula.cubes)
        # What the user asks of Kissat and CaDiCaL beyond their settings.
        self.solver_options: Mapping[str, Mapping[str, int]] = {}
        self.limits: dict[str, int] = {}
        self.findings: dict[str, Any] = {}  # by each analysis that has looked
        self.proof: Proof | None = None
        self._features: dict[str, Features] = {}

    @property
    def formula(self) -> Formula:
        formula = self._formula = self._formula or self._read()
        assert formula, "only a SAT problem has a formula"
        return formula

    @cached_property
    def key(self) -> str:
        """A digest that names the instance, whatever its file is called."""
        if self.is_formula:
            return self.formula.digest()
        if not (self.path and os.path.isfile(self.path)):  # a wrapper may need only the name
            return hashlib.sha256(os.fsencode(self.name)).hexdigest()[:32]
        with open(self.path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:32]

    @cached_property
    def _propagated(self) -> Reduction | None:
        return propagate(self.formula)

    @property
    def refuted(self) -> bool:
        """Whether unit propagation meets a conflict."""
        return self._propagated is None

    @property
    def reduction(self) -> Reduction:
        """What propagation leaves, with the way back. A refuted formula leaves nothing."""
        reduction = self._propagated or propagate(Formula.from_clauses([]))
        assert reduction
        return reduction

    @cached_property
    def index(self) -> Occurrences:
        return Occurrences(self.reduction.formula)

    @cached_property
    def clause_set(self) -> set[frozenset[int]]:
        """The clauses that propagation leaves."""
        return set(map(frozenset, self.reduction.formula))

    @cached_property
    def clean_file(self) -> str:
        """The path of a plain copy of the formula, since few solvers read all that we do."""
        Path(path := self.supervisor.scratch() + ".cnf").write_text(self.formula.dimacs())
        return path

    def features(self, group: str) -> Features:
        if group not in self._features:
            self._features[group] = GROUPS[group](self)
        return self._features[group]

    def release(self) -> None:
        """Frees the memory and the disk that it takes, until it is used again."""
        self._formula, self.findings = None, {}
        for name in ("_propagated", "index", "clause_set"):
            vars(self).pop(name, None)
        if copy := vars(self).pop("clean_file", None):
            Path(copy).unlink(missing_ok=True)
