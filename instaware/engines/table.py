"""The built-in engines. A new one needs a module of its own and a line here."""

from instaware.engines.cdcl.spaces import CADICAL, KISSAT
from instaware.engines.interface import Engine
from instaware.engines.local.search import PROBSAT, SAPS
from instaware.engines.structural.cryptominisat import CRYPTOMINISAT
from instaware.engines.structural.enumeration import ENUMERATION
from instaware.engines.structural.fixing import FIXING
from instaware.engines.structural.gauss import GAUSS
from instaware.engines.structural.matching import MATCHING

ENGINES: dict[str, Engine] = {
    "saps": SAPS,
    "probsat": PROBSAT,
    "cadical": CADICAL,
    "kissat": KISSAT,
    "gauss": GAUSS,
    "matching": MATCHING,
    "enumeration": ENUMERATION,
    "symmetry": FIXING,
    "cryptominisat": CRYPTOMINISAT,
}
