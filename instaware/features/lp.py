"""The linear relaxation: maximise the sum of literal values, each clause's sum at least 1."""

from typing import Any
lazy from concurrent.futures import ThreadPoolExecutor

lazy import highspy
lazy import numpy as np

from instaware.cnf.formula import Formula
from instaware.records import Features

NAMES = ("lp_objective", "lp_integral", "lp_slack_mean", "lp_slack_sd", "lp_tight")


def lp_seconds(formula: Formula) -> float:
    return min(0.1 + 20e-6 * len(formula.literals), 5.0)


def lp_features(formula: Formula, seconds: float) -> Features:
    """Of a propagated formula, where all halves is feasible. Nothing if time runs out."""
    if not formula.clauses:
        return dict.fromkeys(NAMES, 0.0)
    literals, starts = np.asarray(formula.literals), np.asarray(formula.starts)
    columns, signs = np.abs(literals) - 1, np.sign(literals).astype(float)
    negated = np.add.reduceat(signs < 0, starts[:-1], dtype=float)
    gains = np.bincount(columns, signs, formula.variables).astype(float)

    highs = highspy.Highs()
    # The interior point is several times quicker to reach than a vertex, and there is only one.
    method: dict[str, Any] = {"solver": "ipm", "run_crossover": "off", "threads": 1}
    for option, value in ({"output_flag": False, "time_limit": float(seconds)} | method).items():
        highs.setOptionValue(option, value)
    highs.addVars(formula.variables, np.zeros(formula.variables), np.ones(formula.variables))
    highs.changeColsCost(formula.variables, np.arange(formula.variables, dtype=np.int32), -gains)
    unbounded = np.full(formula.clauses, np.inf)
    highs.addRows(formula.clauses, 1 - negated, unbounded, len(signs), starts[:-1], columns, signs)
    # HiGHS fixes its number of threads for each calling thread, and the user's may have another.
    with ThreadPoolExecutor(1) as own:
        own.submit(highs.run).result()
    if highs.getModelStatus() != highspy.HighsModelStatus.kOptimal:
        return {}
    solution = highs.getSolution()
    sums = np.asarray(solution.row_value) + negated
    slack = np.abs(0.5 - np.abs(np.asarray(solution.col_value) - 0.5))  # to the nearer of 0 and 1
    values = (
        sums.mean(),
        np.mean(slack < 1e-4),
        slack.mean(),
        slack.std(),
        np.mean(sums < 1 + 1e-4),
    )
    return dict(zip(NAMES, map(float, values), strict=True))
