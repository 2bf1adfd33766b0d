"""A CaDiCaL in this process, which keeps its state between calls.

A misuse would abort the process, so each literal is checked here, and each call is made only in a
state that allows it. python-sat owns the solver, and makes the calls that need not be quick.
"""

import ctypes
from array import array
from functools import cache

import cython
from cython.cimports.cpython.array import resize_smart
from cython.cimports.cpython.exc import PyErr_CheckSignals
from cython.cimports.instaware.cnf.arrays import address
from cython.cimports.posix.time import CLOCK_MONOTONIC, clock_gettime, timespec

from instaware.cnf.arrays import zeros
from instaware.cnf.formula import MAX_LITERALS, MAX_VARIABLES, Formula, checked_literals
from instaware.engines.cdcl.native import SATISFIABLE, Cadical
from instaware.engines.cdcl.options import library
from instaware.errors import FormatError

POLL = cython.declare(cython.double, 0.004)  # seconds between looks at signals and at `going_on`
LIMIT = cython.declare(cython.long, MAX_VARIABLES)
TABLE = cython.declare(cython.p_void[3])
OPTIONS = {"preprocesslight": 0}  # it would take longer than an easy call does


@cache
def _addresses() -> dict[str, int]:
    loaded = ctypes.CDLL(library())
    return {
        name: ctypes.cast(loaded[symbol], ctypes.c_void_p).value or 0
        for name, symbol in Cadical.symbols.items()
    }


@cython.cfunc
def _function(name: str) -> cython.size_t:
    return _addresses()[name]


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _now() -> cython.double:
    now = cython.declare(timespec)
    clock_gettime(CLOCK_MONOTONIC, cython.address(now))
    return now.tv_sec + 1e-9 * now.tv_nsec


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _terminate(terminator: cython.pointer[Terminator]) -> cython.uchar:  # noqa: F821
    if _now() < terminator.due:
        return False
    with cython.gil:
        return cython.cast(Live, terminator.owner).is_over()


TABLE[0] = TABLE[1] = TABLE[2] = cython.cast(cython.p_void, _terminate)  # it is never destroyed
_capsule = ctypes.PYFUNCTYPE(ctypes.c_size_t, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
_statistic = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_size_t, ctypes.c_char_p)
_limit = ctypes.CFUNCTYPE(None, ctypes.c_size_t, ctypes.c_char_p, ctypes.c_int)


@cython.final
@cython.cclass
class Live:
    """It keeps a copy of the clauses. One thread at a time."""

    owner = cython.declare(object, visibility="readonly")
    variables = cython.declare(cython.int, visibility="readonly")
    literals: array
    starts: array
    solver: cython.p_void
    terminator: Terminator  # noqa: F821
    add: Add  # noqa: F821
    going_on: object
    error: object

    def __init__(self, seed: int = 0) -> None:
        from pysat.solvers import Cadical300

        self.owner = Cadical300()
        self.owner.configure({"seed": seed % 10**9} | OPTIONS)
        self.solver = cython.cast(
            cython.p_void, cython.cast(cython.size_t, _capsule(self.owner.cadical, None))
        )
        self.literals, self.starts = array("i"), array("i", [0])
        self.add = cython.cast(Add, _function("add"))  # noqa: F821
        self.terminator.table, self.terminator.owner = TABLE, cython.cast(cython.p_void, self)
        self.terminator.due = float("inf")
        cython.cast(Connect, _function("connect"))(self.solver, cython.address(self.terminator))  # noqa: F821

    @property
    def clauses(self) -> int:
        return len(self.starts) - 1

    def formula(self) -> Formula:
        """Returns its clauses, which are shared with it."""
        return Formula(self.variables, self.literals, self.starts)

    def checked(self, literals: object) -> array:
        """Returns them as an array, and takes in their variables."""
        own = checked_literals(literals)
        values = cython.cast(cython.p_int, address(own))
        top: cython.long = self.variables
        at: cython.Py_ssize_t
        for at in range(len(own)):
            if not 0 < abs(cython.cast(cython.long, values[at])) <= LIMIT:
                raise FormatError(f"{values[at]} is not a literal")
            top = max(top, abs(values[at]))
        self.variables = top
        return own

    def add_clause(self, clause: object) -> None:
        own = self.checked(clause)
        values = cython.cast(cython.p_int, address(own))
        at: cython.Py_ssize_t
        if len(self.literals) + len(own) > MAX_LITERALS:
            raise FormatError(f"the formula is past the limit of {MAX_LITERALS:,} literals")
        self.literals.extend(own)
        self.starts.append(len(self.literals))
        for at in range(len(own)):
            self.add(self.solver, values[at])
        self.add(self.solver, 0)

    def add_formula(self, formula: Formula) -> None:
        values = cython.cast(cython.p_int, address(formula.literals))
        firsts = cython.cast(cython.p_int, address(formula.starts))
        before: cython.long = len(self.literals)
        known: cython.Py_ssize_t = len(self.starts)
        clause: cython.Py_ssize_t
        at: cython.Py_ssize_t
        if before + len(formula.literals) > MAX_LITERALS:
            raise FormatError(f"the formula is past the limit of {MAX_LITERALS:,} literals")
        self.literals.extend(formula.literals)
        resize_smart(self.starts, known + formula.clauses)
        starts = cython.cast(cython.p_int, address(self.starts)) + known
        self.variables = max(self.variables, formula.variables)
        for clause in range(formula.clauses):
            for at in range(firsts[clause], firsts[clause + 1]):
                self.add(self.solver, values[at])
            self.add(self.solver, 0)
            starts[clause] = before + firsts[clause + 1]

    def limit(self, name: bytes, count: int) -> None:
        """It holds for the next `solve`."""
        _limit(_addresses()["limit"])(
            cython.cast(cython.size_t, self.solver), name, min(count, 2**31 - 1)
        )

    def propagations(self) -> int:
        solver = cython.cast(cython.size_t, self.solver)
        return _statistic(_addresses()["statistic"])(solver, b"propagations")

    def solve(self, assumptions: array, going_on: object) -> bool | None:
        """Returns None at a limit, or once `going_on()` is false. Signals are handled meanwhile."""
        assume = cython.cast(Add, _function("assume"))  # noqa: F821
        search = cython.cast(Solve, _function("solve"))  # noqa: F821
        values = cython.cast(cython.p_int, address(assumptions))
        at: cython.Py_ssize_t
        for at in range(len(assumptions)):
            assume(self.solver, values[at])
        self.going_on, self.terminator.due = going_on, _now() + POLL
        with cython.nogil:
            outcome = search(self.solver)
        self.terminator.due = float("inf")
        error, self.error, self.going_on = self.error, None, None
        if error:
            raise error  # type: ignore[misc]
        return outcome == SATISFIABLE if outcome else None

    @cython.cfunc
    @cython.exceptval(check=False)
    def is_over(self) -> cython.bint:
        try:
            PyErr_CheckSignals()
            if self.error is None and self.going_on():  # type: ignore[operator]
                self.terminator.due = _now() + POLL
                return False
        except BaseException as error:
            self.error = error
        return True

    def propagate(self, assumptions: array, phase_saving: int) -> tuple[bool, list[int]]:
        """python-sat reports a conflict where there are no assumptions."""
        if cython.cast(Test, _function("inconsistent"))(self.solver, 0):  # noqa: F821
            return False, []
        return (
            self.owner.propagate(assumptions.tolist(), phase_saving) if assumptions else (True, [])
        )

    def assignment(self) -> array:
        """Only straight after a `solve` that was true."""
        value = cython.cast(Ask, _function("value"))  # noqa: F821
        result = zeros("i", self.variables)
        signed = cython.cast(cython.p_int, address(result))
        variable: cython.int
        for variable in range(1, self.variables + 1):
            signed[variable - 1] = variable if value(self.solver, variable, 1) > 0 else -variable
        return result

    def core(self, assumptions: array) -> list[int]:
        """Only straight after a `solve` that was false."""
        failed = cython.cast(Test, _function("failed"))  # noqa: F821
        return [literal for literal in assumptions if failed(self.solver, literal)]
