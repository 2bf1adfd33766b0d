"""A SAT solver that sets its own parameters for each instance and learns as it solves."""

from importlib import import_module

__version__ = "0.4.0"

TYPE_CHECKING = False  # as `typing`'s, which a solver's child process has no time to import
if TYPE_CHECKING:
    from instaware.api.cpmpy import CPM_instaware as CPM_instaware
    from instaware.api.evaluate import evaluate as evaluate
    from instaware.api.features import extract_features as extract_features
    from instaware.api.job import Result as Result
    from instaware.api.predict import Prediction as Prediction
    from instaware.api.predict import predict as predict
    from instaware.api.solve import solve as solve
    from instaware.api.solver import Solver as Solver
    from instaware.api.stream import stream as stream
    from instaware.api.train import train as train
    from instaware.api.tune import Tuning as Tuning
    from instaware.api.tune import tune as tune
    from instaware.deadline import Deadline as Deadline
    from instaware.engines.targets.target import Stage as Stage
    from instaware.engines.targets.target import Target as Target
    from instaware.errors import FormatError as FormatError
    from instaware.errors import InstawareError as InstawareError
    from instaware.errors import TargetError as TargetError

# Imported on first use, so that solving never pays for what training or reports need.
_MODULES = {
    "solve": "api.solve",
    "Result": "api.job",
    "Solver": "api.solver",
    "stream": "api.stream",
    "extract_features": "api.features",
    "predict": "api.predict",
    "Prediction": "api.predict",
    "train": "api.train",
    "tune": "api.tune",
    "Tuning": "api.tune",
    "evaluate": "api.evaluate",
    "Target": "engines.targets.target",
    "Stage": "engines.targets.target",
    "Deadline": "deadline",
    "InstawareError": "errors",
    "FormatError": "errors",
    "TargetError": "errors",
}
__all__ = list(_MODULES)
_MODULES["CPM_instaware"] = "api.cpmpy"  # it needs CPMpy, so `import *` leaves it out


def _public(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'instaware' has no attribute {name!r}")
    return getattr(import_module(f"instaware.{_MODULES[name]}"), name)


if not TYPE_CHECKING:  # so that a type checker reports a misspelt name
    __getattr__ = _public
