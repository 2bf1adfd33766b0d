"""The figures of a report. Errors are in log10 of a run's cost."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import log_ndtr, ndtr

from instaware.intervals import ratio_interval
from instaware.selection.layout import LOWEST_COST
from instaware.selection.survival import log_expected

PENALTY = 10  # times the cutoff, for a run that did not finish in a scenario scored by PAR-10


def coverage(runs: pd.DataFrame, level: float = 0.9) -> float:
    """The share of runs inside the central interval. An unfinished run counts with the chance,
    by the prediction, that it would have ended inside; leaving it out would favour low guesses."""
    place = ndtr((runs.actual - runs.predicted) / runs.sd).clip(upper=1 - 1e-12)
    low, high = 0.5 - level / 2, 0.5 + level / 2
    beyond = (high - place.clip(lower=low)).clip(lower=0) / (1 - place)
    return float(place.between(low, high).astype(float).where(runs.finished, beyond).mean())


def accuracy(runs: pd.DataFrame) -> dict[str, Any]:
    done, z = runs[runs.finished], (runs.actual - runs.predicted) / runs.sd
    density = -(z**2) / 2 - np.log(runs.sd * np.sqrt(2 * np.pi))
    return {
        "instances": runs.instance.nunique(),
        "runs": len(runs),
        "unfinished": 1 - len(done) / max(len(runs), 1),
        "rmse": ((done.actual - done.predicted) ** 2).mean() ** 0.5,
        "noise_floor": (done.noise_sd**2).mean() ** 0.5,
        "bias": (done.predicted - done.actual).mean(),
        "correlation": _correlation(done.actual, done.predicted),
        "log_score": density.where(runs.finished, log_ndtr(-z)).mean(),
        "coverage": coverage(runs),
    }


def cells(runs: pd.DataFrame, cutoff: float | None = None) -> pd.DataFrame:
    """A row for each instance and setting. `cost` is the mean, an unfinished run counting its cap.

    `risk` is what the selector would minimise: the expected penalised or plain log cost.
    """
    if cutoff:
        late = ndtr((runs.predicted - np.log10(cutoff)) / runs.sd)
        risk = late * PENALTY * cutoff + (1 - late) * 10 ** runs.predicted.clip(
            upper=np.log10(cutoff)
        )
    else:
        risk = log_expected(runs.predicted, runs.sd**2 - runs.noise_sd**2)
    runs = runs.assign(risk=risk, turn=runs.groupby(["instance", "setting"]).cumcount() % 2)
    runs = runs.assign(
        first=runs.cost.where(runs.turn == 0), second=runs.cost.where(runs.turn == 1)
    )
    means = ["cost", "first", "second", "finished", "predicted", "sd", "risk", "default"]
    return runs.groupby(["instance", "setting"], sort=False)[means].mean().reset_index()


def choices(table: pd.DataFrame, overhead: dict[str, float], cutoff: float | None) -> pd.DataFrame:
    """A row for each instance that met several settings: the cost of the model's choice, of the
    default, and of an oracle, and how well the settings were ranked."""
    table = table[table.groupby("instance").setting.transform("size") > 1]
    by_instance = table.groupby("instance")

    def charged(rows: pd.DataFrame, features: bool = False) -> pd.Series:
        rows = rows.set_index("instance")
        cost = rows.cost + features * rows.index.map(overhead).fillna(0).astype(float)
        return (
            cost.where((rows.finished > 0.5) & (cost <= cutoff), PENALTY * cutoff)
            if cutoff
            else cost
        )

    chosen = table.loc[by_instance.risk.idxmin()]
    # Given repeated runs, the oracle chooses on one half and is scored on the other.
    oracle = table.loc[by_instance["first"].idxmin()]
    ranks = by_instance[["cost", "predicted"]].rank()
    ranks -= ranks.groupby(table.instance).transform("mean")
    sums = ranks.pow(2).assign(both=ranks.cost * ranks.predicted).groupby(table.instance).sum()
    return pd.DataFrame(
        {
            "chosen": charged(chosen, features=True),
            "default": charged(table[table.default > 0]),
            "oracle": charged(oracle.assign(cost=oracle.second.fillna(oracle.cost))),
            "rank_correlation": sums.both / (sums.cost * sums.predicted) ** 0.5,
        }
    )


def gains(per_instance: pd.DataFrame) -> dict[str, Any]:
    """Totals, with a 95% interval from resampling instances, beside the geometric mean."""
    pairs = per_instance[["default", "chosen"]].dropna().clip(lower=LOWEST_COST).to_numpy(float)
    if not len(pairs):
        return dict.fromkeys(["speedup", "speedup_interval", "speedup_geometric"])
    return {
        "speedup": pairs[:, 0].sum() / pairs[:, 1].sum(),
        "speedup_interval": ratio_interval(pairs, 500),
        "speedup_geometric": np.exp(np.log(pairs[:, 0] / pairs[:, 1]).mean()),
    }


def _correlation(a: pd.Series, b: pd.Series) -> float:
    return a.corr(b) if min(a.nunique(), b.nunique()) > 1 else np.nan
