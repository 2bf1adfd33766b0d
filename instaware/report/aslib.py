"""An ASlib scenario folder as episodes, with its folds and the costs of its default features."""

from pathlib import Path
from typing import Any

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
        cause = f"no {error}" if isinstance(error, KeyError) else " ".join(str(error).split())
        raise InstawareError(f"{folder}: not a whole ASlib scenario: {cause}") from None


def _read(folder: Path) -> Trial:
    about = yaml.safe_load((folder / "description.txt").read_bytes())
    if "runtime" not in (kinds := _listed(about["performance_type"])):
        raise InstawareError(f"{folder}: only scenarios that measure runtime are supported")
    measure = _listed(about["performance_measures"])[kinds.index("runtime")]
    cutoff, steps = float(about["algorithm_cutoff_time"]), _default_steps(about)
    names = [name for step in steps for name in _listed(about["feature_steps"][step]["provides"])]
    values = _table(folder / "feature_values.arff").set_index("instance_id")[names]
    values = pd.get_dummies(values.loc[:, values.notna().any()]) if values.size else values
    values = values.astype(float).groupby("instance_id").mean()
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
        episodes[name].runs.append(
            Run(Setting(algorithm, {}), len(episodes[name].runs), cost, cost, finished)
        )
    spaces = dict.fromkeys(runs.algorithm.unique(), Space())
    trial = foreign_trial(
        f"ASlib scenario {folder.resolve().name}", list(episodes.values()), spaces
    )
    trial.cutoff = cutoff
    if (folder / "feature_costs.arff").exists():
        trial.overhead = _feature_costs(folder, steps, about.get("features_cutoff_time"))
    if set(_listed(about["default_steps"])) - set(steps):
        trial.notes.append("the scenario's features of the algorithms themselves are not used")
    if (folds := folder / "cv.arff").exists():
        table = _table(folds)
        first = table.sort_values(table.columns[1]).groupby("instance_id")["fold"].first()
        trial.folds = {name: int(first[name]) for name in episodes}
        if len(table) > len(first):
            trial.notes.append("only the first repetition of the scenario's folds is used")
    return trial


def _default_steps(about: dict[str, Any]) -> list[str]:
    """Returns the default steps that describe instances, with all those that they require."""
    of_algorithms = about.get("algorithm_feature_steps") or ()
    steps = [step for step in _listed(about["default_steps"]) if step not in of_algorithms]
    for step in steps:
        required = _listed(about["feature_steps"][step].get("requires"))
        steps += [other for other in required if other not in steps]
    return steps


def _feature_costs(folder: Path, steps: list[str], cutoff: object) -> dict[str, float]:
    """A cost of `?` stands for a step that was cut off or aborted, so it is not free.

    One that timed out costs the cutoff; one that was not run, nothing; and any other, the most
    that the step is known to have cost.
    """
    costs = _table(folder / "feature_costs.arff").set_index("instance_id")[steps].astype(float)
    if (file := folder / "feature_runstatus.arff").exists():
        status = _table(file).groupby("instance_id")[steps].first().reindex(costs.index)
        costs = costs.mask(costs.isna() & (status == "unknown"), 0)
        if isinstance(cutoff, int | float):  # it limits all the steps together
            late = (costs.isna() & (status == "timeout")).any(axis=1)
            costs.loc[late] = cutoff / len(steps)
    return costs.fillna(costs.max()).sum(axis=1).groupby("instance_id").mean().to_dict()


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _table(path: Path) -> pd.DataFrame:
    try:
        data = arff.loads(path.read_text(encoding="utf-8-sig"))
    except (arff.ArffException, UnicodeDecodeError) as error:
        raise InstawareError(f"{path}: {error}") from None
    return pd.DataFrame(data["data"], columns=[name for name, _ in data["attributes"]])
