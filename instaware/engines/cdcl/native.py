"""Kissat and CaDiCaL, called through the symbols that python-sat's extension module exports.

python-sat's own classes take a Python object for each clause and give Kissat no options. It does
not promise these symbols, so its release is pinned, and tests/test_native.py checks each
assumption made here. A solver aborts its process on any misuse, so use these only in a child.
"""

import ctypes
import os
import sys
from array import array

import cython
from cython.cimports.instaware.cnf.arrays import address

from instaware.cnf.arrays import zeros

SATISFIABLE, UNSATISFIABLE = 10, 20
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

    def start_proof(self, descriptor: int) -> None:
        self.libc.fdopen.restype = ctypes.c_void_p
        self.trace.value = self.libc.fdopen(descriptor, b"w")

    def finish_proof(self) -> None:
        """Neither solver notices a failed write, so this asks the C library."""
        self.call("flush", 0)
        self.libc.fputs(b"0\n", self.trace)  # it is left out when loading already refutes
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
    }

    def __init__(self, library: str) -> None:
        super().__init__(library)
        self.pointer.value = self.call("new", returns=ctypes.c_void_p)

    def start_proof(self, descriptor: int) -> None:
        super().start_proof(descriptor)
        self._file = (ctypes.c_void_p * 8)(self.trace)  # Kissat's own struct begins with a FILE*
        self.call("trace", self._file, 0)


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
    }

    def __init__(self, library: str) -> None:
        super().__init__(library)
        self._object = ctypes.create_string_buffer(4096)  # it holds little but pointers
        self.pointer.value = ctypes.addressof(self._object)
        self.call("new")

    def start_proof(self, descriptor: int) -> None:
        super().start_proof(descriptor)
        self.set("binary", 0)
        self.call("trace", self.trace, b"proof")
