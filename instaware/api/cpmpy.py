"""A solver class for CPMpy: its python-sat class, on `instaware.Solver`."""

from typing import Any

from cpmpy.solvers.pysat import CPM_pysat

from instaware.api.solver import Solver


class CPM_instaware(CPM_pysat):  # CPMpy names its solver classes so
    """The options are those of `instaware.Solver`."""

    def __init__(self, cpm_model: Any = None, **options: Any) -> None:
        self._solver = Solver(**options)
        super().__init__(cpm_model)
        self.name = self.cpm_status.solver_name = "instaware"

    @property
    def pysat_solver(self) -> Solver:
        return self._solver

    @pysat_solver.setter
    def pysat_solver(self, unused: Any) -> None:
        unused.delete()
