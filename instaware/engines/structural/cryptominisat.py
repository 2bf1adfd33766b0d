"""CryptoMiniSat, which eliminates parity constraints during its search. It is an optional extra."""

from importlib.util import find_spec

from instaware.engines.cdcl.search import CdclSearch
from instaware.engines.interface import Analysis, Engine, Finding
from instaware.engines.problem import Problem
from instaware.errors import InstawareError

LEAST_SHARE = 0.2  # of the longer clauses, that are parts of parity constraints


def _find(problem: Problem) -> Finding | None:
    share = problem.features("circuit")["parity_clauses"]
    if share < LEAST_SHARE or not find_spec("pycryptosat"):
        return None
    return Finding(f"parity constraints in {share:.0%} of the longer clauses")


class CryptoMiniSat(CdclSearch):
    child_function = "solve_with_cryptominisat"

    def library(self) -> str | None:
        if not find_spec("pycryptosat"):
            raise InstawareError("cryptominisat needs an extra: pip install 'instaware[parity]'")
        return None


ANALYSIS = Analysis("parity constraints for CryptoMiniSat", lambda features: 0, _find)
CRYPTOMINISAT = Engine(CryptoMiniSat, refutes=True, like="cadical", analysis=ANALYSIS)
