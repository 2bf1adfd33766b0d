"""The figures of a report. Errors are in log10 of a run's cost."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import log_ndtr, ndtr, ndtri

from instaware.evaluation.comparison import PENALTY, compare
from instaware.learning.forecast import NEVER
from instaware.learning.layout import LOWEST_COST
from instaware.model.gaussian import log_expected
from instaware.report.trial import Solve


def coverage(runs: pd.DataFrame, level: float = 0.9) -> tuple[float, float]:
    """Returns the least and the most that the share of runs inside their central interval can be.

    It is the Kaplan-Meier estimate over standardised errors: a stopped run is taken to end as the
    runs that got further did, never as the model says. The two differ by the runs that all were
    stopped before they could leave the interval.
    """
    errors = ((runs.actual - runs.predicted) / runs.sd).to_numpy(float)
    order = np.lexsort((~runs.finished.to_numpy(bool), errors))
    errors, ended = errors[order], runs.finished.to_numpy(bool)[order]
    alive = np.cumprod(np.append(1, 1 - ended / np.arange(len(errors), 0, -1)))
    edge = ndtri(0.5 + level / 2)
    below, above = (
        alive[np.searchsorted(errors, -edge)],
        alive[np.searchsorted(errors, edge, "right")],
    )
    unresolved = above if errors.max(initial=-np.inf) < edge else 0
    return float(below - above), float(below - above + unresolved)


def accuracy(runs: pd.DataFrame) -> dict[str, Any]:
    failed, runs = int(runs.failed.sum()), runs[~runs.failed]  # a crash has no runtime to predict
    least, most = coverage(runs)
    done, z = runs[runs.finished], (runs.actual - runs.predicted) / runs.sd
    density = -(z**2) / 2 - np.log(runs.sd * np.sqrt(2 * np.pi))
    return {
        "instances": runs.instance.nunique(),
        "runs": len(runs) + failed,
        "failed": failed,
        "unfinished": 1 - len(done) / max(len(runs), 1),
        "rmse": ((done.actual - done.predicted) ** 2).mean() ** 0.5,
        "noise_floor": (done.noise_sd**2).mean() ** 0.5,
        "bias": (done.predicted - done.actual).mean(),
        "correlation": _correlation(done.actual, done.predicted),
        "log_score": density.where(runs.finished, log_ndtr(-z)).mean(),
        "coverage": least,
        "coverage_at_most": most,
    }


def cells(
    runs: pd.DataFrame,
    cutoff: float | None = None,
    overhead: Mapping[str, float] = {},
    by_quality: bool = False,
) -> pd.DataFrame:
    """A row for each instance and setting. `cost` is the mean, an unfinished run counting its cap;
    with a `cutoff`, each run is charged `overhead` first, and penalised if it then ends too late.

    `risk` is lowest for the selector's choice. In a table of runs that were already made, that is
    the setting with the lowest expected cost, penalised if there is a cutoff.
    """
    runs = runs.assign(charged=runs.cost + runs.instance.map(lambda name: overhead.get(name, 0)))
    if by_quality:
        runs = runs[~runs.failed]
        risk = runs.predicted + np.where(runs.works <= 0.5, np.inf, 0)
    elif cutoff:
        late = ndtr((runs.predicted - np.log10(cutoff)) / runs.sd)
        risk = late * PENALTY * cutoff + (1 - late) * 10 ** runs.predicted.clip(
            upper=np.log10(cutoff)
        )
        for name in ("cost", "charged"):
            runs[name] = runs[name].where(runs.finished & (runs[name] <= cutoff), PENALTY * cutoff)
    else:
        risk = log_expected(runs.predicted, runs.sd**2 - runs.noise_sd**2) + NEVER * (
            runs.works <= 0.5
        )
    risk = np.where(runs.chosen, -np.inf, risk)
    runs = runs.assign(risk=risk, turn=runs.groupby(["instance", "setting"]).cumcount() % 2)
    runs = runs.assign(
        first=runs.cost.where(runs.turn == 0), second=runs.cost.where(runs.turn == 1)
    )
    means = ["cost", "charged", "first", "second", "finished", "predicted", "sd", "risk", "default"]
    return runs.groupby(["instance", "setting"], sort=False)[means].mean().reset_index()


def picks(table: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """For each way of choosing one setting, its `cost` and its share `finished` on each instance
    that met several."""
    table = table[table.groupby("instance").setting.transform("size") > 1]
    by_instance = table.groupby("instance")
    # Given repeated runs, the oracle chooses on one half and is scored on the other.
    oracle = table.loc[by_instance["first"].idxmin()]
    chosen = table.loc[by_instance.risk.idxmin()]
    met = table.groupby("setting").cost.agg(["size", "mean"])
    common = met["mean"][met["size"] == by_instance.ngroups]
    rows = {
        "chosen": chosen.assign(cost=chosen.charged),
        "default": table[table.default > 0],
        "single": table[table.setting == (common.idxmin() if len(common) else None)],
        "oracle": oracle.assign(cost=oracle.second.fillna(oracle.cost)),
    }
    return {name: part.set_index("instance") for name, part in rows.items()}


def choices(table: pd.DataFrame) -> pd.DataFrame:
    """A row for each instance that met several settings: the cost of the model's choice, of the
    default, and of an oracle, and how well the settings were ranked."""
    picked, by_instance = picks(table), table.groupby("instance")
    ranks = by_instance[["cost", "predicted"]].rank()
    ranks -= ranks.groupby(table.instance).transform("mean")
    sums = ranks.pow(2).assign(both=ranks.cost * ranks.predicted).groupby(table.instance).sum()
    costs = pd.DataFrame({name: picked[name].cost for name in ("chosen", "default", "oracle")})
    return costs.assign(
        rank_correlation=(sums.both / (sums.cost * sums.predicted) ** 0.5).reindex(costs.index)
    )


def methods(table: pd.DataFrame, solves: Mapping[str, Solve]) -> pd.DataFrame:
    """A row for each way of solving and each instance on which all of them were measured."""
    whole = {key: (solve.cost, float(solve.solved)) for key, solve in solves.items()}
    ways = {"solve": pd.DataFrame.from_dict(whole, "index", columns=["cost", "finished"])} | picks(
        table
    )
    if not (ways := {name: part[["cost", "finished"]] for name, part in ways.items() if len(part)}):
        return pd.DataFrame(columns=["method", "instance", "cost", "finished"])
    rows = pd.concat(ways, names=["method", "instance"]).reset_index()
    return rows[rows.groupby("instance").method.transform("size") == len(ways)]


def promises(promised: ArrayLike, solved: ArrayLike) -> pd.DataFrame:
    """A row for each fifth of the promised chances that some instance has."""
    table = pd.DataFrame({"promised": promised, "solved": solved}, dtype=float).dropna()
    bins = table.groupby((5 * table.promised).clip(upper=4.5) // 1)
    return bins.mean().assign(instances=bins.size()).reset_index(drop=True)


def worst(runs: pd.DataFrame, count: int = 10) -> pd.DataFrame:
    """The instances whose runs lie furthest from their predictions. A stopped run is off only by
    what it has already outlasted."""
    runs = runs[~runs.failed]
    error = runs.actual - runs.predicted
    runs = runs.assign(
        error=error.where(runs.finished, error.clip(lower=0)), unfinished=1 - runs.finished
    )
    rows = runs.assign(deviations=runs.error / runs.sd).groupby("name")
    table = rows[["predicted", "actual", "deviations", "unfinished"]].mean().reset_index()
    return table.sort_values("deviations", key=abs, ascending=False)[:count]


def gains(per_instance: pd.DataFrame, by_quality: bool = False) -> dict[str, Any]:
    """Totals, with a 95% interval from resampling instances, beside the geometric mean."""
    pairs = per_instance[["default", "chosen"]].dropna().to_numpy(float)
    nothing = dict.fromkeys(["speedup", "speedup_interval", "speedup_geometric"])
    if not len(pairs):
        return nothing
    if by_quality:
        found = compare(pairs[:, 0], pairs[:, 1], difference=True)
        return nothing | {"quality_gain": found.gain, "quality_gain_interval": found.interval}
    pairs = pairs.clip(min=LOWEST_COST)
    found = compare(pairs[:, 0], pairs[:, 1])
    return {
        "speedup": found.gain,
        "speedup_interval": found.interval,
        "speedup_geometric": np.exp(np.log(pairs[:, 0] / pairs[:, 1]).mean()),
    }


def _correlation(a: pd.Series, b: pd.Series) -> float:
    return a.corr(b) if min(a.nunique(), b.nunique()) > 1 else np.nan
