import numpy as np
import pytest
from scipy import stats

from instaware.model.basis import Basis
from instaware.model.fit import Example, blank_model, fit_model
from instaware.model.gaussian import Belief, Evidence, Observations, fit_sites
from instaware.model.regression import Regression

DEGREES = np.array([0, 1])


def finished(terms, value, noise=0.3):
    return Observations(terms, value, np.ones(len(value), bool), np.full(len(value), noise))


def evidence_of(seen):
    size = seen.terms.shape[1]
    return fit_sites(Belief(np.zeros(size), np.eye(size)), seen).evidence()


def instance(random, x, response, runs=6, cap=np.inf, key=None):
    terms = np.c_[np.ones(runs), random.uniform(-1, 1, runs)]
    value = terms @ response + 0.3 * random.normal(size=runs)
    seen = Observations(terms, np.minimum(value, cap), value < cap, np.full(runs, 0.09))
    return Example(key or str(random.random()), {"x": x}, seen, np.zeros(runs, int))


def blank():
    return blank_model(
        Basis.fit([{"x": x} for x in np.linspace(-1, 1, 9)], DEGREES),
        np.zeros(2),
        np.zeros(2, int),
        (1, 1),
    )


def teach(model, examples):
    for example in examples:
        model.learn(example.features, example.key, example.seen)


def test_one_at_a_time_equals_batch_equals_the_textbook():
    random = np.random.default_rng(0)
    inputs, term = random.normal(size=(12, 7)), np.array([0, 0, 0, 1, 1, 2, 2])
    designs, spread = (
        inputs[:, None] * (term == np.arange(3)[:, None]),
        np.diag([0.5, 0.2, 0.1]) + 0.05,
    )
    runs = [
        finished(random.normal(size=(n, 3)), random.normal(size=n))
        for n in random.integers(1, 6, 12)
    ]
    news = [evidence_of(seen).through(spread) for seen in runs]
    mean, variance = random.normal(size=7), random.uniform(0.5, 2, 7)

    # Generalised least squares with a prior: runs of one instance share its random effect.
    precision, shift = np.diag(1 / variance), mean / variance
    for design, seen in zip(designs, runs, strict=True):
        inverse = np.linalg.inv(seen.terms @ spread @ seen.terms.T + np.diag(seen.noise))
        rows = seen.terms @ design
        precision, shift = (
            precision + rows.T @ inverse @ rows,
            shift + rows.T @ inverse @ seen.value,
        )

    sequential = Regression(mean, np.diag(variance))
    for at in random.permutation(12):
        sequential.update(designs[at], news[at])
    stacked = Evidence(np.array([e.precision for e in news]), np.array([e.shift for e in news]))
    for fitted in (sequential, Regression.batch(mean, variance, inputs, term, stacked)):
        np.testing.assert_allclose(fitted.mean, np.linalg.solve(precision, shift), atol=1e-9)
        np.testing.assert_allclose(fitted.covariance, np.linalg.inv(precision), atol=1e-9)


def test_stable_after_100_000_updates():
    random = np.random.default_rng(1)
    rows = random.normal(size=(100_000, 8)) * np.geomspace(30, 0.01, 8)
    rows[:, 1] = rows[:, 0] + 1e-4 * rows[:, 1]  # nearly collinear
    values = rows @ random.normal(size=8) + random.normal(size=len(rows))
    fitted = Regression(np.zeros(8), np.eye(8))
    for row, value in zip(rows, values, strict=True):
        fitted.update(row[None], Evidence(np.ones((1, 1)), value[None]))
    covariance = np.linalg.inv(np.eye(8) + rows.T @ rows)
    assert np.linalg.eigvalsh(fitted.covariance).min() > 0
    np.testing.assert_allclose(fitted.covariance, covariance, rtol=1e-4, atol=1e-10)
    np.testing.assert_allclose(fitted.mean, covariance @ rows.T @ values, atol=1e-5)


@pytest.mark.parametrize("bounds", [[0.5], [-9.0], [6.0], [1.0] * 15, [0.0, 1.0, 2.0]])
def test_lower_bounds_match_numerical_integration(bounds):
    prior, count = Belief(np.zeros(1), np.eye(1)), len(bounds)
    seen = Observations(
        np.ones((count, 1)), np.array(bounds), np.zeros(count, bool), np.full(count, 0.3)
    )
    posterior = prior.given(fit_sites(prior, seen).evidence())
    grid = np.linspace(-10, 12, 20_001)
    weights = stats.norm.pdf(grid) * stats.norm.sf(np.c_[bounds], grid, 0.3**0.5).prod(0)
    mean = np.average(grid, weights=weights)
    assert posterior.mean[0] == pytest.approx(mean, abs=0.03)
    assert posterior.covariance[0, 0] == pytest.approx(
        np.average((grid - mean) ** 2, weights=weights), abs=0.06
    )


def test_fit_recovers_slopes_and_noise_from_capped_runs():
    random = np.random.default_rng(2)
    truth = lambda x: np.array([np.arcsinh(x), -0.5])  # noqa: E731
    examples = [
        instance(random, x, truth(x) + 0.2 * random.normal(size=2), 10, cap=0.3)
        for x in random.uniform(-1, 1, 150)
    ]
    model = fit_model(blank(), examples, np.array([True]))
    assert model.spreads.noise[0] == pytest.approx(0.09, rel=0.25)
    for x in (-0.7, 0, 0.6):
        np.testing.assert_allclose(model.predict({"x": x}).mean, truth(x), atol=0.2)


def test_forgetting_an_instance_undoes_learning_it(monkeypatch):
    monkeypatch.setattr("instaware.model.memory.CROWDING", 0)  # later ones keep their weights
    random = np.random.default_rng(3)
    examples = [instance(random, x, np.array([x, 1])) for x in random.uniform(-1, 1, 12)]
    taught, spared = blank(), blank()
    teach(taught, examples)
    teach(spared, examples[:4] + examples[5:])
    taught.forget(examples[4].key)
    ours, theirs = (
        model.predict(examples[4].features, examples[4].key) for model in (taught, spared)
    )
    np.testing.assert_allclose(ours.mean, theirs.mean, atol=1e-6)
    np.testing.assert_allclose(ours.covariance, theirs.covariance, atol=1e-6)


def test_a_new_domain_outweighs_the_old_without_spoiling_it_and_its_drift_is_followed():
    random, model = np.random.default_rng(4), blank()

    def domain(x, slope, n):
        return [
            instance(random, x + 0.03 * random.normal(), np.array([0, slope])) for _ in range(n)
        ]

    teach(model, domain(-1, 1, 200) + domain(0, 1, 200))
    unsure = model.predict({"x": 1}).covariance[1, 1]
    assert unsure > 5 * model.predict({"x": 0}).covariance[1, 1]
    teach(model, domain(1, -1, 20))
    assert model.predict({"x": 1}).mean[1] == pytest.approx(-1, abs=0.2)
    assert model.predict({"x": 1}).covariance[1, 1] < unsure / 5
    teach(model, domain(1, -1, 200) + domain(1, 0.5, 40))
    assert model.predict({"x": 1}).mean[1] > 0.2
    for x in (-1, 0):
        assert model.predict({"x": x}).mean[1] == pytest.approx(1, abs=0.2)


def test_missing_features_widen_the_prediction():
    random = np.random.default_rng(5)
    examples = [instance(random, x, np.array([2 * x, 0])) for x in random.uniform(-1, 1, 80)]
    model = fit_model(blank(), examples, np.array([True]))
    assert model.predict({}).covariance[0, 0] > 0.8 > 0.2 > model.predict({"x": 0}).covariance[0, 0]


def test_memory_is_bounded(monkeypatch):
    monkeypatch.setattr("instaware.model.memory.CAPACITY", 50)
    random, model = np.random.default_rng(6), blank()
    teach(model, [instance(random, 0, np.zeros(2), key=str(n)) for n in range(200)])
    assert set(model.memory.keys) - {""} == {str(n) for n in range(150, 200)}
