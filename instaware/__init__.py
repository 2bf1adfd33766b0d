"""A SAT solver that sets its own parameters for each instance and learns as it solves."""

# Lazily, so that solving never pays for what training or reports need.
lazy from instaware.api.evaluate import evaluate
lazy from instaware.api.features import extract_features
lazy from instaware.api.job import Result
lazy from instaware.api.predict import Prediction, predict
lazy from instaware.api.solve import solve
lazy from instaware.api.solver import Solver
lazy from instaware.api.stream import stream
lazy from instaware.api.train import train
lazy from instaware.api.tune import Tuning, tune
lazy from instaware.deadline import Deadline
lazy from instaware.engines.targets.target import Stage, Target
lazy from instaware.errors import FormatError, InstawareError, TargetError

__version__ = "0.4.0"
__all__ = [
    "Deadline",
    "FormatError",
    "InstawareError",
    "Prediction",
    "Result",
    "Solver",
    "Stage",
    "Target",
    "TargetError",
    "Tuning",
    "evaluate",
    "extract_features",
    "predict",
    "solve",
    "stream",
    "train",
    "tune",
]

# CPM_instaware needs CPMpy, so it is hidden from `import *` and `help`, which would load it.
TYPE_CHECKING = False  # as `typing`'s, which a solver's child process has no time to import
if TYPE_CHECKING:
    from instaware.api.cpmpy import CPM_instaware as CPM_instaware
else:

    def __getattr__(name: str) -> type:
        if name != "CPM_instaware":
            raise AttributeError(f"module 'instaware' has no attribute {name!r}")
        from instaware.api.cpmpy import CPM_instaware

        return CPM_instaware
