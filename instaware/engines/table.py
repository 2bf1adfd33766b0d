"""The built-in engines. A new one needs a module of its own and a line here."""

from instaware.engines.cdcl.spaces import CADICAL, KISSAT
from instaware.engines.interface import Engine
from instaware.engines.local.search import PROBSAT, SAPS

ENGINES: dict[str, Engine] = {
    "saps": SAPS,
    "probsat": PROBSAT,
    "cadical": CADICAL,
    "kissat": KISSAT,
}
