"""An ASlib scenario folder as episodes, with its folds and the costs of its default features."""

from pathlib import Path

import arff
import pandas as pd
import yaml

from instaware.errors import InstawareError
from instaware.records import Episode, Run, Setting
from instaware.report.foreign import foreign_trial
from instaware.report.trial import Trial
from instaware.space import Space


def is_scenario(path: Path) -> bool:
    return (path / "algorithm_runs.arff").is_file()


def read_scenario(folder: Path) -> Trial:
    try:
        return _read(folder)
    except (KeyError, TypeError, ValueError, yaml.YAMLError) as error:
        cause = " ".join(f"{'no ' * isinstance(error, KeyError)}{error}".split())
        raise InstawareError(f"{folder}: not a whole ASlib scenario: {cause}") from None


def _read(folder: Path) -> Trial:
    about = yaml.safe_load((folder / "description.txt").read_bytes())
    if "runtime" not in (kinds := _listed(about["performance_type"])):
        raise InstawareError(f"{folder}: only scenarios that measure runtime are supported")
    measure = _listed(about["performance_measures"])[kinds.index("runtime")]
    cutoff, steps = float(about["algorithm_cutoff_time"]), about["default_steps"]
    names = [name for step in steps for name in about["feature_steps"][step]["provides"]]
    values = (
        _table(folder / "feature_values.arff").groupby("instance_id")[names].first().astype(float)
    )
    episodes = {
        name: Episode(name, name, "UNKNOWN", row.dropna().to_dict(), [])
        for name, row in values.iterrows()
    }
    runs = _table(folder / "algorithm_runs.arff")
    for name, algorithm, seconds, status in runs[
        ["instance_id", "algorithm", measure, "runstatus"]
    ].values:
        finished = status == "ok" and seconds <= cutoff
        cost = seconds if finished else cutoff  # a crash is no better than a time-out
        episodes[name].runs.append(Run(Setting(algorithm, {}), 0, cost, cost, finished))
    spaces = dict.fromkeys(runs.algorithm.unique(), Space())
    trial = foreign_trial(
        f"ASlib scenario {folder.resolve().name}", list(episodes.values()), spaces
    )
    trial.cutoff = cutoff
    if (costs := folder / "feature_costs.arff").exists():
        trial.overhead = (
            _table(costs).groupby("instance_id")[steps].first().astype(float).sum(axis=1).to_dict()
        )
    if (folds := folder / "cv.arff").exists():
        first = _table(folds).groupby("instance_id")["fold"].first()
        trial.folds = {name: int(first[name]) for name in episodes}
    return trial


def _listed(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def _table(path: Path) -> pd.DataFrame:
    try:
        data = arff.loads(path.read_text(encoding="utf-8-sig"))
    except (arff.ArffException, UnicodeDecodeError) as error:
        raise InstawareError(f"{path}: {error}") from None
    return pd.DataFrame(data["data"], columns=[name for name, _ in data["attributes"]])
