"""A solver class for CPMpy: its python-sat class, on `instaware.Solver`."""

from typing import Any

from instaware.api.solver import Solver

try:
    from cpmpy.solvers.pysat import CPM_pysat
    from pysat import pb
except ImportError as error:
    raise ImportError("CPM_instaware needs CPMpy: pip install 'instaware[cpmpy]'") from error


class Encoder(CPM_pysat):
    """CPMpy's class, made to work with the python-sat that we pin. That encodes weighted sums with
    pindakaas, where CPMpy looks for pypblib, and cannot put a condition on them."""

    _pb = pb

    def _pysat_pseudoboolean(self, cpm_expr: Any, conditional: Any = None) -> list[list[int]]:
        unless = [] if conditional is None else [-self.solver_var(conditional)]
        return [[*unless, *clause] for clause in super()._pysat_pseudoboolean(cpm_expr)]


class CPM_instaware(Encoder):  # CPMpy names its solver classes so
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
