"""The options of Kissat and CaDiCaL that are chosen: those that switch whole techniques.

Each has its solver's own name, and its default first.
"""

from collections.abc import Callable, Mapping
from functools import partial

from instaware.constants import CAUTION, OPTION_HARM, OPTION_STEP
from instaware.engines.cdcl.search import CdclSearch, probe_features
from instaware.engines.interface import Engine, Probe
from instaware.records import Params
from instaware.space import Space
from instaware.space.parameters import Choice

ON, OFF = (1, 0), (0, 1)
KISSAT_OPTIONS = {
    "stable": (1, 0, 2),
    "target": (1, 2),
    "phase": ON,
    "rephase": ON,
    "restartint": (1, 50),
    "chrono": ON,
    "shrink": (3, 0),
    "bumpreasons": ON,
    "reorder": (2, 0),
    "tumble": ON,
    "eliminate": ON,
    "fastel": OFF,
    "probe": ON,
    "vivify": ON,
    "sweep": ON,
    "congruence": ON,
    "factor": ON,
}
CADICAL_OPTIONS = {
    "stabilize": ON,
    "stabilizeonly": OFF,
    "target": (1, 2),
    "phase": ON,
    "rephase": ON,
    "restartint": (2, 50),
    "chrono": ON,
    "shrink": (3, 0),
    "bumpreason": ON,
    "otfs": ON,
    "score": ON,
    "reverse": OFF,
    "elim": ON,
    "elimint": (2000, 500),
    "inprobing": ON,
    "vivify": ON,
    "sweep": ON,
    "congruence": ON,
    "preprocesslight": ON,
    "factor": OFF,  # as in CaDiCaL's own executable; python-sat's build has it on
}
# Options that have no effect once another is off.
KISSAT_PARENTS = {"vivify": "probe", "sweep": "probe"}
CADICAL_PARENTS = {
    "stabilizeonly": "stabilize",
    "elimint": "elim",
    "vivify": "inprobing",
    "sweep": "inprobing",
}


def _is_on(parent: str, params: Params) -> bool:
    return bool(params[parent])


def _encode(changes: list[tuple[str, int]], params: Params) -> list[float]:
    return [1.0, *(OPTION_STEP if params.get(name) == value else 0.0 for name, value in changes)]


def _space(options: Mapping[str, tuple[int, ...]], parents: Mapping[str, str]) -> Space:
    changes = [(name, value) for name, values in options.items() for value in values[1:]]
    conditions: dict[str, Callable[[Params], bool]] = {
        name: partial(_is_on, parent) for name, parent in parents.items()
    }
    return Space(
        tuple(Choice(name, values) for name, values in options.items()),
        partial(_encode, changes),
        # As products with 1, which the model ties to fewer features than a parameter of its own.
        ((), *((0, at + 1) for at in range(len(changes)))),
        {name: values[0] for name, values in options.items()},
        conditions,
        slope=OPTION_HARM / OPTION_STEP,
    )


_cdcl = partial(Engine, CdclSearch, refutes=True, bounded=True, samples=0, caution=CAUTION[1])
KISSAT = _cdcl(_space(KISSAT_OPTIONS, KISSAT_PARENTS), proves=["DRAT"], like="cadical")
CADICAL = _cdcl(
    _space(CADICAL_OPTIONS, CADICAL_PARENTS),
    proves=["DRAT", "LRAT"],
    assumes=True,
    probes={"cdcl": Probe({}, lambda literals: 0.06 + 0.3e-6 * literals, probe_features)},
)
