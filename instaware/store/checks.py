"""What a stored or imported episode must look like before anything uses it."""

from typing import Any

from instaware.records import LARGEST_QUALITY, Episode

STATUSES = ("SAT", "UNSAT", "SUCCESS", "UNKNOWN")
LONGEST = 1e10  # seconds


def check(episode: Episode) -> Episode:
    """Raises a ValueError that names the first field that is out of order."""
    if episode.status not in STATUSES:
        raise ValueError(f"status cannot be {episode.status!r}")
    _mapping("features", episode.features, (int, float))
    _fields(episode, ("instance", "name", "target", "key"), ("time", "feature_version"), 2**63)
    for run in episode.runs:
        _mapping("params", run.setting.params, (int, float, str, bool))
        _fields(run.setting, ("engine",), (), 0)
        _fields(run, ("machine",), ("cost", "seconds"), LONGEST)
        _fields(run, (), ("position", "cost_version"), 2**63)
        _fields(run, (), ("seed",), 2**63, low=-(2**63))
        if run.quality is not None:
            _fields(run, (), ("quality",), LARGEST_QUALITY, low=-LARGEST_QUALITY)
        if (run.predicted, run.predicted_sd) != (None, None):
            _fields(run, (), ("predicted", "predicted_sd"), 99, low=-99)
    return episode


def _mapping(name: str, value: Any, kinds: tuple[type, ...]) -> None:
    if not isinstance(value, dict) or not all(
        type(x) in kinds and (type(x) is str or abs(x) <= 1.7976931348623157e308)
        for x in value.values()
    ):
        raise ValueError(f"{name} must be a JSON object of finite values")


def _fields(
    record: object, texts: tuple[str, ...], numbers: tuple[str, ...], high: float, low: float = 0
) -> None:
    for name in texts:
        if not isinstance(value := getattr(record, name), str):
            raise ValueError(f"{name} cannot be {value!r}")
    for name in numbers:
        if not (isinstance(value := getattr(record, name), int | float) and low <= value < high):
            raise ValueError(f"{name} cannot be {value!r}")
