"""Options that the user gives in Kissat's and CaDiCaL's own words, for the solvers that know them."""

from collections.abc import Mapping
from importlib.util import find_spec
lazy import ctypes

from instaware.errors import InstawareError

SolverOptions = dict[str, dict[str, int]]  # by engine


def _off(names: str) -> dict[str, int]:
    return dict.fromkeys(names.split(), 0)


_KISSAT_PLAIN = {"stable": 2} | _off(
    "bumpreasons chrono compact eagersubsume jumpreasons otfs preprocess reorder rephase"
    " restartreusetrail simplify tumble"
)
_CADICAL_PLAIN = _off(
    "compact congruence decompose deduplicate eagersubsume elim factorunbump fastelim inprobing"
    " inprocessing preprocesslight probe subsume sweep ternary transred vivify"
)
CONFIGURATIONS: dict[str, SolverOptions] = {
    "default": {},
    "sat": {
        "kissat": {"target": 2, "restartint": 50},
        "cadical": {"elimeffort": 10, "stabilizeonly": 1, "subsumeeffort": 60},
    },
    "unsat": {"kissat": {"stable": 0}, "cadical": _off("stabilize walk")},
    "plain": {"kissat": _KISSAT_PLAIN, "cadical": _CADICAL_PLAIN},
    "basic": {"kissat": _KISSAT_PLAIN | _off("minimize reduce restart")},
}
# They would change the proof's format or what is printed, behind our back.
OURS_TO_SET = "binary frat idrup lidrup lrat veripb log quiet report seed statistics stats verbose"
LOOKUPS = {"kissat": "kissat_options_has", "cadical": "_ZN10CaDiCaL3007Options3hasEPKc"}


def library() -> str | None:
    """Returns the path of python-sat's extension module."""
    return found.origin if (found := find_spec("pysolvers")) else None


def is_option(name: str) -> bool:
    return name in CONFIGURATIONS or bool(_ranges(name))


def _ranges(name: str) -> dict[str, range]:
    return {e: r for e in LOOKUPS if (r := _range(e, name)) and name not in OURS_TO_SET.split()}


def resolved(given: Mapping[str, int]) -> SolverOptions:
    """Returns each solver's options. A configuration's name stands for its options, which single
    ones then override. A solver whose range lacks a value keeps its own."""
    found: SolverOptions = {engine: {} for engine in LOOKUPS}
    for name, value in sorted(given.items(), key=lambda item: item[0] not in CONFIGURATIONS):
        if not (isinstance(name, str) and isinstance(value, int)):
            raise InstawareError(f"the solver option {name} must be a whole number, true or false")
        if name in CONFIGURATIONS:
            for engine, options in CONFIGURATIONS[name].items() if value else ():
                found[engine] |= options
            continue
        if not (ranges := _ranges(name)):
            raise InstawareError(f"no option {name!r} can be passed to Kissat or CaDiCaL")
        if not (takers := [engine for engine, values in ranges.items() if value in values]):
            allowed = " or ".join(f"{r[0]} to {r[-1]} for {engine}" for engine, r in ranges.items())
            raise InstawareError(f"{name} must be {allowed}, not {value}")
        for engine in takers:
            found[engine][name] = int(value)
    return found


def _range(engine: str, name: str) -> range | None:
    class Option(ctypes.Structure):  # as both solvers' records of one begin
        _fields_ = (
            ("name", ctypes.c_char_p),
            *((n, ctypes.c_int) for n in ("usual", "low", "high")),
        )

    has = ctypes.CDLL(library())[LOOKUPS[engine]]
    has.restype = ctypes.POINTER(Option)
    option = has(name.encode(errors="replace")) if "\0" not in name else None
    return range(option.contents.low, option.contents.high + 1) if option else None
