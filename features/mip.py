"""Features of an integer program: its shape, and how far its linear relaxation is from whole.

Copy it for a problem of your own. An extractor returns names with numbers. Sizes need no scaling,
and a feature that cannot be computed is simply left out.
"""

import highspy
import numpy as np

LP_SECONDS = 1.0


def extract(instance: str) -> dict[str, float]:
    highs = highspy.Highs()
    highs.setOptionValue("output_flag", False)
    if highs.readModel(instance) == highspy.HighsStatus.kError or not highs.getNumNz():
        raise ValueError(f"HiGHS finds no constraints in {instance}")
    lp = highs.getLp()
    whole = np.array([kind == highspy.HighsVarType.kInteger for kind in lp.integrality_])
    entries = np.abs(lp.a_matrix_.value_)
    features = {
        "columns": lp.num_col_,
        "rows": lp.num_row_,
        "nonzeros": len(entries),
        "density": len(entries) / (lp.num_col_ * lp.num_row_),
        "integer_share": whole.sum() / lp.num_col_,
        "equality_share": np.mean(np.equal(lp.row_lower_, lp.row_upper_)),
        "unit_share": np.mean(entries == 1),
        "entry_variation": variation(entries),
        "cost_variation": variation(np.abs(lp.col_cost_)),
        "column_variation": variation(np.diff(lp.a_matrix_.start_)),
        "row_variation": variation(np.bincount(lp.a_matrix_.index_, minlength=lp.num_row_)),
    }
    highs.setOptionValue("solve_relaxation", True)
    highs.setOptionValue("time_limit", LP_SECONDS)
    highs.run()
    if whole.any() and highs.getModelStatus() == highspy.HighsModelStatus.kOptimal:
        values = np.array(highs.getSolution().col_value)[whole]
        distance = np.abs(values - values.round())
        features["fractional"] = np.count_nonzero(distance > 1e-6)
        features["fractional_distance"] = distance.mean()
        features["lp_iterations"] = highs.getInfo().simplex_iteration_count
    return features


def variation(values: np.ndarray) -> float:
    return values.std() / values.mean() if values.any() else 0.0
