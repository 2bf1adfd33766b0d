"""Kissat and CaDiCaL, called through the symbols that python-sat's extension module exports.

python-sat's own classes take a Python object for each clause and give Kissat no options. It does
not promise these symbols, so its release is pinned, and tests/test_cdcl.py checks each
assumption made here. A solver aborts its process on any misuse, so use these only in a child,
or as `live.py` does.
"""

import ctypes
import os
import sys
from array import array

import cython
from cython.cimports.instaware.cnf.arrays import address

from instaware.cnf.arrays import zeros

SATISFIABLE, UNSATISFIABLE = 10, 20
KISSAT_WORDS = 2048  # more than its struct has
FILE = "P8_IO_FILE" if sys.platform == "linux" else "P7__sFILE"  # `FILE*` in a C++ symbol


class Native:
    """One solver. Set its options, start any proof, reserve its variables, add clauses, solve."""

    symbols: dict[str, str] = {}  # noqa: RUF012 (Cython does not take ClassVar)

    def __init__(self, library: str) -> None:
        self.library, self.libc = ctypes.CDLL(library), ctypes.CDLL(None, use_errno=True)
        self.pointer, self.trace = ctypes.c_void_p(), ctypes.c_void_p()

    def call(self, name: str, *arguments: object, returns: object = ctypes.c_int) -> int:
        function = self.library[self.symbols[name]]
        function.restype = returns  # type: ignore[assignment]
        return function(self.pointer, *arguments)

    def get(self, option: str) -> int:
        return self.call("get", option.encode())

    def set(self, option: str, value: int) -> None:
        """Both solvers pass over unknown names and clamp values in silence, so this reads back."""
        self.call("set", option.encode(), value)
        if self.get(option) != value:
            raise ValueError(f"it does not take {option}={value}")

    def add(self, literals: array, starts: array) -> None:
        """Adds whole clauses. `literals` begins with literal number `starts[0]` of the formula."""
        add = cython.cast(Add, cython.cast(cython.size_t, self._address("add")))  # noqa: F821
        solver = cython.cast(cython.p_void, cython.cast(cython.size_t, self.pointer.value))
        first = cython.cast(cython.p_int, address(starts))
        values = cython.cast(cython.p_int, address(literals)) - first[0]
        clause: cython.long
        at: cython.long
        for clause in range(len(starts) - 1):
            for at in range(first[clause], first[clause + 1]):
                add(solver, values[at])
            add(solver, 0)

    def assignment(self, variables: cython.int) -> array:
        value = cython.cast(Value, cython.cast(cython.size_t, self._address("value")))  # noqa: F821
        solver = cython.cast(cython.p_void, cython.cast(cython.size_t, self.pointer.value))
        result = zeros("i", variables)
        signed = cython.cast(cython.p_int, address(result))
        variable: cython.int
        for variable in range(1, variables + 1):  # the flag lets CaDiCaL answer for an unused one
            signed[variable - 1] = variable if value(solver, variable, 1) > 0 else -variable
        return result

    def counters(self) -> tuple[int, int]:
        """Returns the conflicts and the decisions so far. Another thread may ask during a search."""
        raise NotImplementedError

    def limit(self, name: str, count: int) -> None:
        """Bounds the conflicts or the decisions of the next search."""
        raise NotImplementedError

    def start_proof(self, descriptor: int, lrat: bool, binary: bool) -> None:
        self.libc.fdopen.restype = ctypes.c_void_p
        self.trace.value = self.libc.fdopen(descriptor, b"w")
        # DRAT's empty clause is left out when loading already refutes.
        self._ending = b"" if lrat else b"a\0" if binary else b"0\n"

    def finish_proof(self) -> None:
        """Neither solver notices a failed write, so this asks the C library."""
        self.call("flush", 0)
        self.libc.fwrite(self._ending, 1, len(self._ending), self.trace)
        if self.libc.fflush(self.trace) or self.libc.ferror(self.trace):
            raise SystemExit(os.strerror(ctypes.get_errno()))

    def _address(self, name: str) -> object:
        return ctypes.cast(self.library[self.symbols[name]], ctypes.c_void_p).value


class Kissat(Native):
    symbols = {  # noqa: RUF012
        "new": "kissat_init",
        "get": "kissat_get_option",
        "set": "kissat_set_option",
        "reserve": "kissat_reserve",
        "add": "kissat_add",
        "solve": "kissat_solve",
        "value": "kissat_value",
        "trace": "kissat_init_proof",
        "flush": "kissat_release_proof",
        "conflicts": "kissat_set_conflict_limit",
        "decisions": "kissat_set_decision_limit",
    }

    def __init__(self, library: str) -> None:
        super().__init__(library)
        self.pointer.value = self.call("new", returns=ctypes.c_void_p)
        self._counters = [self._counter(name) for name in ("conflicts", "decisions")]

    def _counter(self, name: str) -> ctypes.c_uint64:
        """Kissat has no call that gives a counter, but one that adds a limit to it. So that is made
        on memory whose words hold their own places, and the sum shows which word it read."""
        words, marker = array("Q", range(KISSAT_WORDS)), 2**30
        self.library[self.symbols[name]](ctypes.c_void_p(words.buffer_info()[0]), marker)
        (place,) = (word - marker for word in words if 0 <= word - marker < KISSAT_WORDS)
        return ctypes.c_uint64.from_address((self.pointer.value or 0) + 8 * place)

    def counters(self) -> tuple[int, int]:
        return self._counters[0].value, self._counters[1].value

    def limit(self, name: str, count: int) -> None:
        self.call(name, count)

    def start_proof(self, descriptor: int, lrat: bool, binary: bool) -> None:
        super().start_proof(descriptor, lrat, binary)
        self._file = (ctypes.c_void_p * 8)(self.trace)  # Kissat's own struct begins with a FILE*
        self.call("trace", self._file, int(binary))


class Cadical(Native):
    symbols = {  # noqa: RUF012
        "new": "_ZN10CaDiCaL3006SolverC1Ev",
        "get": "_ZN10CaDiCaL3006Solver3getEPKc",
        "set": "_ZN10CaDiCaL3006Solver3setEPKci",
        "reserve": "_ZN10CaDiCaL3006Solver6resizeEi",
        "add": "_ZN10CaDiCaL3006Solver3addEi",
        "solve": "_ZN10CaDiCaL3006Solver5solveEv",
        "value": "_ZN10CaDiCaL3006Solver3valEib",
        "trace": f"_ZN10CaDiCaL3006Solver11trace_proofE{FILE}PKc",
        "flush": "_ZN10CaDiCaL3006Solver17flush_proof_traceEb",
        "limit": "_ZN10CaDiCaL3006Solver5limitEPKci",
        "statistic": "_ZNK10CaDiCaL3006Solver19get_statistic_valueEPKc",
        "inconsistent": "_ZN10CaDiCaL3006Solver12inconsistentEv",
        "assume": "_ZN10CaDiCaL3006Solver6assumeEi",
        "failed": "_ZN10CaDiCaL3006Solver6failedEi",
        "connect": "_ZN10CaDiCaL3006Solver18connect_terminatorEPNS_10TerminatorE",
        "number": "_ZN10CaDiCaL3008Internal11reserve_idsEi",
    }

    def __init__(self, library: str) -> None:
        super().__init__(library)
        self._object = ctypes.create_string_buffer(4096)  # it holds little but pointers
        self.pointer.value = ctypes.addressof(self._object)
        self.call("new")

    def counters(self) -> tuple[int, int]:
        return self.statistic("conflicts"), self.statistic("decisions")

    def statistic(self, name: str) -> int:
        return self.call("statistic", name.encode(), returns=ctypes.c_int64)

    def limit(self, name: str, count: int) -> None:
        self.call("limit", name.encode(), count)

    def start_proof(self, descriptor: int, lrat: bool, binary: bool) -> None:
        super().start_proof(descriptor, lrat, binary)
        self.set("binary", int(binary))
        self.set("lrat", int(lrat))
        self.call("trace", self.trace, b"proof")

    def number_clauses(self, clauses: int) -> None:
        """Keeps LRAT's first numbers for the formula's own clauses, whatever loading derives."""
        internal = ctypes.c_void_p.from_buffer(self._object, 32)  # the field after its state
        self.library[self.symbols["number"]](internal, clauses)
