"""A SAT solver that sets its own parameters for each instance and learns as it solves."""

from importlib import import_module
from importlib.machinery import EXTENSION_SUFFIXES
from importlib.util import find_spec

__version__ = "0.3.0"

# Imported on first use, so that solving never pays for what training or reports need.
_HOMES = {
    "solve": "solving",
    "Result": "solving",
    "stream": "streaming",
    "extract_features": "describing",
    "predict": "predicting",
    "Prediction": "predicting",
    "train": "training",
    "tune": "tuning.tuner",
    "Tuning": "tuning.tuner",
    "evaluate": "report.evaluation",
    "Target": "targets.target",
    "Stage": "targets.target",
    "Deadline": "deadline",
    "InstawareError": "errors",
    "FormatError": "errors",
    "TargetError": "errors",
}
__all__ = list(_HOMES)

_kernel = find_spec("instaware.arrays")
if not (_kernel and str(_kernel.origin).endswith(tuple(EXTENSION_SUFFIXES))):
    raise ImportError(
        f"the kernels in {__path__[0]} are not compiled: run `pip install -e .` in the checkout, "
        "or start Python outside it to use an installed copy"
    )


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'instaware' has no attribute {name!r}")
    return getattr(import_module(f"instaware.{_HOMES[name]}"), name)
