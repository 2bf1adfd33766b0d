import csv
import io
import math
from concurrent.futures import ThreadPoolExecutor

import highspy
import numpy as np
import pytest
from helpers import easy, formulas, run, save
from hypothesis import given, settings
from scipy.optimize import linprog

import instaware


def test_basic_features_worked_by_hand():
    # Propagation sets 5, which removes two clauses and shortens the last.
    features = instaware.extract_features([[5], [5, 1], [1, 2], [-1, -2, 3], [-5, 1, -3, 4]])
    expected = {
        "variables": 4,
        "clauses": 3,
        "literals": 8,
        "removed_variables": 1 / 5,
        "removed_clauses": 2 / 5,
        "length_variation": np.std([2, 3, 3]) / np.mean([2, 3, 3]),
        "binary": 1 / 3,
        "horn": 1 / 3,
        "clause_skew": (1 + 1 / 3 + 1 / 3) / 3,
        "degree_max": 3,
        "degree_variation": np.std([3, 2, 2, 1]) / 2,
        "clause_degree": (3 + 4 + 3) / 3,
        "variable_skew": (1 / 3 + 0 + 0 + 1) / 4,
        "pure": 1 / 4,
        "log10_models": math.log10(2**4 * 3 / 4 * (7 / 8) ** 2),
    }
    assert {name: features[name] for name in expected} == pytest.approx(expected)


def test_lp_objective_matches_a_dense_formulation():
    clauses = easy(n=30)
    signs = np.zeros((len(clauses), 30))
    for row, clause in enumerate(clauses):
        signs[row, np.abs(clause) - 1] = np.sign(clause)
    negated = (signs < 0).sum(1)
    optimum = linprog(-signs.sum(0), -signs, negated - 1, bounds=(0, 1))
    expected = (negated.sum() - optimum.fun) / len(clauses)
    assert instaware.extract_features(clauses)["lp_objective"] == pytest.approx(expected, rel=1e-6)


def test_the_lp_and_the_users_own_highs_leave_each_other_alone():
    def users():
        highs = highspy.Highs()
        highs.setOptionValue("threads", 2)
        highs.addVar(0, 1)
        return highs.run() == highspy.HighsStatus.kOk

    def ours():
        return "lp_objective" in instaware.extract_features(easy())

    with ThreadPoolExecutor(1) as thread:
        assert all(thread.submit(call).result() for call in (ours, users, ours))


def test_probes_see_the_true_optimum():
    cores = [[a * v, b * (v + 1)] for v in (1, 3, 5) for a in (1, -1) for b in (1, -1)]
    features = instaware.extract_features(cores)
    assert (features["default_best"], features["gentle_depth"]) == (3, 3)


@settings(max_examples=40)
@given(formulas)
def test_every_feature_is_finite_on_degenerate_formulas(clauses):
    features = instaware.extract_features(clauses)
    assert list(features) == list(instaware.extract_features(easy()))
    assert all(map(math.isfinite, features.values()))


def test_table_keeps_names_as_text_and_goes_on_after_a_bad_file(tmp_path):
    save(tmp_path / "=1+1,x.cnf", easy())
    done = run("features", "missing.cnf", "=1+1,x.cnf", cwd=tmp_path)
    (row,) = csv.DictReader(io.StringIO(done.stdout))
    assert (row["instance"], row["variables"]) == ("'=1+1,x.cnf", "60") and all(row.values())
    assert done.returncode == 1 and "missing.cnf" in done.stderr
