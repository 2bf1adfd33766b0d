"""Other solvers' runs, from a CSV of features, parameters and runtimes."""

from collections import Counter
from pathlib import Path
from typing import NoReturn

import numpy as np
import pandas as pd

from instaware.constants import DIFFERENCE
from instaware.errors import InstawareError
from instaware.evaluation.comparison import PENALTY
from instaware.files.table import MISSING, read_rows
from instaware.learning.layout import Layout
from instaware.learning.posterior import Posterior
from instaware.model.basis import Basis
from instaware.records import TARGET_ENGINE, Episode, Run, Setting
from instaware.report.trial import Trial
from instaware.space import Space
from instaware.space.encoding import MOST_TERMS
from instaware.space.parameters import Choice

INSTANCE = ("instance", "instance_id", "file")
RUNTIME = ("runtime", "seconds", "time")
FINISHED = ("finished", "status", "runstatus", "solved")
UNFINISHED = ("censored", "timeout")
IGNORED = ("seed", "repetition", "run", "family", "")
YES = ("1", "1.0", "true", "yes", "ok", "sat", "unsat", "success", "solved")
NO = ("0", "0.0", "false", "no", "timeout", "memout", "unknown", "crash", "crashed")


def foreign_trial(source: str, episodes: list[Episode], spaces: dict[str, Space]) -> Trial:
    """Their default is not known, so the baseline is the best single setting in hindsight."""
    first, *others = spaces  # they share what makes an instance hard, so that is learnt once
    layout = Layout(spaces, spaces, like=dict.fromkeys(others, first), difference=DIFFERENCE[1])
    if len(layout.degrees) > MOST_TERMS + 1:
        raise InstawareError(f"{source}: more than {MOST_TERMS} algorithms")
    costs, counts = Counter[Setting](), Counter[Setting]()
    for run in (run for episode in episodes for run in episode.runs):
        costs[run.setting] += run.cost * (1 if run.finished else PENALTY)  # type: ignore[assignment]
        counts[run.setting] += 1
    common = [setting for setting in counts if 2 * counts[setting] > max(counts.values())]
    single = min(common, key=lambda setting: costs[setting] / counts[setting])
    blank = Posterior.blank(layout, Basis.fit([e.features for e in episodes], layout.degrees))
    default = {episode.instance: single for episode in episodes}
    return Trial(source, episodes, blank, default=default, baseline="the best single setting")


def read_runs(path: Path) -> Trial:
    """A column that varies within an instance is a parameter; any other numeric one, a feature."""
    table = pd.DataFrame.from_dict(dict(read_rows(path)), orient="index").map(str.strip)

    def fail(column: str, bad: pd.Series, expected: str) -> NoReturn:
        line = bad.idxmax()
        raise InstawareError(
            f"{path}:{line}: {column} must be {expected}, not {table[column][line]!r}"
        )

    instance, runtime, outcome = (
        next((name for name in names if name in table), "")
        for names in (INSTANCE, RUNTIME, FINISHED + UNFINISHED)
    )
    if not (instance and runtime):
        raise InstawareError(
            f"{path}: expected rows of runs, with columns 'instance' and 'runtime'"
        )
    numbers = table.apply(pd.to_numeric, errors="coerce").replace([np.inf, -np.inf], np.nan)
    if (bad := ~(numbers[runtime] >= 0)).any():
        fail(runtime, bad, "seconds, with a decimal point")
    words = table[outcome].str.lower() if outcome else pd.Series("1", table.index)
    if (bad := ~words.isin(YES + NO)).any():
        fail(outcome, bad, "yes or no, or a solver's status")
    finished = words.isin(NO if outcome in UNFINISHED else YES)

    rest = table.columns.difference(
        [instance, runtime, *FINISHED, *UNFINISHED, *IGNORED], sort=False
    )
    given = ~table.map(str.lower).isin(MISSING)
    for name in rest:  # a stray word must not quietly turn numbers into categories
        digits = table[name][given[name]].str.fullmatch(r"-?\d[\d,.]*([eE][-+]?\d+)?")
        if digits.mean() > 0.8 and (bad := numbers[name].isna() & given[name]).any():
            fail(name, bad, "a number, with a decimal point")
    varies = table[rest].where(given).groupby(table[instance]).nunique().max() > 1
    numeric = [name for name in rest[varies] if (numbers[name].notna() == given[name]).all()]
    params = table[rest[varies]].astype(object).assign(**numbers[numeric])
    episodes, features = (
        dict[str, Episode](),
        numbers[rest[~varies]].groupby(table[instance]).first(),
    )
    for line, row in params.to_dict("index").items():
        if (key := table[instance][line]) not in episodes:
            name = f"{table['family'][line]}/{Path(key).name}" if "family" in table else key
            episodes[key] = Episode(key, name, "UNKNOWN", features.loc[key].dropna().to_dict(), [])
        setting = Setting(
            TARGET_ENGINE, {name: value for name, value in row.items() if value == value}
        )
        cost = float(numbers[runtime][line])
        episodes[key].runs.append(Run(setting, line, cost, cost, bool(finished[line])))
    trial = foreign_trial(
        path.name, list(episodes.values()), {TARGET_ENGINE: _space(params, numeric)}
    )
    trial.notes.append(f"taken as parameters: {', '.join(params.columns) or 'none'}")
    return trial


def _space(params: pd.DataFrame, numeric: list[str]) -> Space:
    """Numbers are scaled by rank, which suits any spacing."""
    parameters = tuple(
        Choice(name, tuple(sorted(set(params[name].dropna()))), name in numeric) for name in params
    )
    middle = {p.name: p.values[len(p.values) // 2] for p in parameters}
    return Space.of(parameters, middle)
