from array import array
from collections import Counter
from random import Random

import numpy as np
import pytest
from helpers import brute_force, formulas, holds
from hypothesis import given
from scipy import stats

from instaware.cnf.check import satisfies
from instaware.cnf.formula import Formula
from instaware.cnf.occurrences import Occurrences
from instaware.cnf.propagate import propagate
from instaware.engines.local.probsat import ProbSat
from instaware.engines.local.saps import Saps
from instaware.engines.local.saps_space import coldness

import generators

FOREVER = 2**62
DEFAULTS = (1.3, 0.8, 0.05, 0.01)


def prepared(clauses):
    formula = propagate(Formula.from_clauses(clauses)).formula
    return list(formula), Occurrences(formula)


def mixed(n=40):
    random = Random(1)
    return [
        c for k, ratio in [(2, 0.5), (3, 4), (6, 5)] for c in generators.ksat(random, k, n, ratio)
    ]


def plain_scores(clauses, assignment, weights, make=1):
    true, scores = set(assignment), np.zeros(len(assignment))
    for clause, weight in zip(clauses, weights, strict=True):
        satisfying = true.intersection(clause)
        if len(satisfying) == 1:
            scores[abs(satisfying.pop()) - 1] += weight
        elif not satisfying:
            scores[np.abs(clause) - 1] -= weight * make
    return scores


def plain_saps(clauses, n, random, alpha, rho, psmooth, wp):
    """The algorithm's description, word for word; returns the steps to a model."""
    signs = np.zeros((len(clauses), n))
    for row, clause in enumerate(clauses):
        signs[row, np.abs(clause) - 1] = np.sign(clause)
    values, weights, steps = random.choice([-1, 1], n), np.ones(len(clauses)), 0
    while (unsatisfied := (counts := (true := signs * values > 0).sum(1)) == 0).any():
        steps += 1
        scores = (weights * (counts == 1)) @ true - (weights * unsatisfied) @ abs(signs)
        if scores.min() < -0.1:
            values[random.choice(np.flatnonzero(scores < scores.min() + 1e-9))] *= -1
        elif random.random() < wp:
            values[random.integers(n)] *= -1
        else:
            weights += (random.random() < psmooth) * (1 - rho) * weights.mean()
            weights /= 1000 if weights[unsatisfied].max() > 1000 else 1
            weights[unsatisfied] *= alpha
    return steps


@given(formulas)
def test_propagation_keeps_satisfiability_and_leaves_a_clean_formula(clauses):
    reduction = propagate(Formula.from_clauses(clauses))
    assert (brute_force(list(reduction.formula)) if reduction else "UNSAT") == brute_force(clauses)
    if reduction:
        left = list(reduction.formula)
        assert all(2 <= len(clause) == len({abs(x) for x in clause}) for clause in left)
        assert {abs(x) for c in left for x in c} == set(range(1, reduction.formula.variables + 1))


@given(formulas)
def test_check_agrees_with_a_plain_one(clauses):
    formula = Formula.from_clauses(clauses, 7)
    for seed in range(5):
        assignment = generators.signed(Random(seed), range(1, 8))
        assert satisfies(formula, array("i", assignment)) == holds(clauses, assignment)
    assert not satisfies(formula, array("i", [1, -1, 3, 4, 5, 6, 7]))
    assert not satisfies(formula, array("i", [1, 2]))


@pytest.mark.parametrize(
    "params", [DEFAULTS, (3, 0, 1, 0.2), (2, 1, 0, 0), (1.01, 0.99, 0.5, 0.01)]
)
@pytest.mark.parametrize(
    "shape",
    [
        mixed(),
        generators.xor_system(Random(0), 45, False),
        generators.ksat(Random(0), 7, 20, 110) + generators.ksat(Random(0), 2, 20, 0.3),
    ],
    ids=["mixed", "short lists", "long clauses"],
)
def test_saps_scores_match_a_recomputation(params, shape):
    """A flip takes another way through each shape."""
    clauses, index = prepared(shape)
    walk = Saps(index, 5, *params)
    for steps in [0, 1, 10, 100, 1000, 20_000, 300_000]:
        assert not walk.run(FOREVER, steps)
        weights, scores = walk.state()
        expected = plain_scores(clauses, walk.assignment(), weights)
        np.testing.assert_allclose(scores, expected, atol=1e-7 * max(weights))
        assert min(weights) > 0 and max(weights) < 1e300


@pytest.mark.parametrize(("n", "ratio", "warm_up"), [(40, 1, 0), (1500, 1, 0), (1200, 3, 3000)])
def test_every_saps_step_follows_the_description(n, ratio, warm_up):
    """The larger ones go through the lowered bar and the pool."""
    random = Random(2)
    clauses, index = prepared(mixed(n) + generators.ksat(random, 3, n, ratio))
    walk = Saps(index, 1, 1.5, 0.6, 0.3, 0.0)
    walk.run(FOREVER, warm_up)
    for step in range(warm_up + 1, warm_up + 500):
        before, (weights, scores) = np.array(walk.assignment()), walk.state()
        walk.run(FOREVER, step)
        flipped = np.flatnonzero(before != walk.assignment())
        if min(scores) < -0.1:
            assert len(flipped) == 1 and scores[flipped[0]] == pytest.approx(min(scores))
            continue
        assert not len(flipped)
        true, weights = set(before), np.array(weights)
        unsatisfied = np.array([true.isdisjoint(clause) for clause in clauses])
        outcomes = [
            (weights + s * weights.mean()) * np.where(unsatisfied, 1.5, 1) for s in (0, 0.4)
        ]
        after = np.array(walk.state()[0])
        assert any(np.allclose(after * scale, w) for w in outcomes for scale in (1, 1000))


def test_ties_in_the_pool_are_broken_evenly():
    index = prepared([[2 * v + 1, 2 * v + 2] for v in range(400)])[1]
    tenths = Counter()
    for seed in range(1500):
        walk = Saps(index, seed, *DEFAULTS)
        walk.run(FOREVER, 10)
        before = np.array(walk.assignment())
        walk.run(FOREVER, 11)
        tenths[(before != walk.assignment()).argmax() // 80] += 1
    assert len(tenths) == 10 and stats.chisquare(list(tenths.values())).pvalue > 0.001


def test_run_lengths_match_a_plain_implementation():
    clauses, index = prepared(generators.flat(Random(3), 20, 3, 4.2))
    random = np.random.default_rng(0)
    plain = [plain_saps(clauses, 60, random, *DEFAULTS) for _ in range(250)]
    walks = [Saps(index, seed, *DEFAULTS) for seed in range(3000)]
    assert all(walk.run(FOREVER, FOREVER) for walk in walks)
    assert stats.ks_2samp(plain, [walk.steps for walk in walks]).pvalue > 0.001


def test_probsat_break_counts_match_a_recomputation():
    clauses, index = prepared(mixed())
    walk = ProbSat(index, 3, "poly", 2.06, 0.9)
    for steps in [0, 1, 10, 5000]:
        walk.run(FOREVER, steps)
        expected = plain_scores(clauses, walk.assignment(), [1] * len(clauses), make=0)
        assert walk.break_counts() == list(expected)


@pytest.mark.parametrize(("params", "odds"), [(("poly", 2, 0.5), 25), (("exp", 3), 9)])
def test_probsat_flips_in_proportion_to_its_function(params, odds):
    """From all false, only the first clause is unsatisfied; 1 breaks nothing and 2 breaks two."""
    index, flips = prepared([[1, 2], [-2, 3], [-2, 4]])[1], []
    for seed in range(30_000):
        walk = ProbSat(index, seed, *params)
        if max(walk.assignment()) < 0:
            walk.run(FOREVER, 1)
            flips.append(max(walk.assignment()))
    assert stats.binomtest(flips.count(2), len(flips), 1 / (odds + 1)).pvalue > 0.001


@pytest.mark.parametrize(("kernel", "params"), [(Saps, DEFAULTS), (ProbSat, ("exp", 2.5))])
def test_slicing_does_not_change_the_path(kernel, params):
    index = prepared(mixed())[1]
    whole, sliced, other = (kernel(index, seed, *params) for seed in (9, 9, 10))
    for work in range(0, 100_000, 777):
        sliced.run(work, FOREVER)
    for walk in (whole, sliced, other):
        walk.run(FOREVER, 5000)
    assert (whole.assignment(), whole.work) == (sliced.assignment(), sliced.work)
    assert whole.work != other.work


def test_equally_cold_settings_search_at_one_depth():
    index = prepared(generators.ksat(Random(0), 3, 600, 4.4))[1]

    def first_below(depth, alpha):
        for psmooth in np.geomspace(0.005, 1, 25):
            params = {"alpha": alpha, "rho": 0.5, "psmooth": psmooth, "wp": 0.01}
            walk = Saps(index, 0, **params)
            walk.run(2**62, 100_000)
            if walk.depth_sum / walk.minima < depth:
                return params

    gentle, harsh = first_below(15, 1.1), first_below(15, 1.5)
    assert harsh["psmooth"] > 4 * gentle["psmooth"]
    assert coldness(harsh) == pytest.approx(coldness(gentle), abs=0.2)
