"""How each tuner is called. Each returns its incumbents, with the second at which each came."""

import tempfile
import warnings
from pathlib import Path
from random import Random
from time import perf_counter

from scenarios import CUTOFF, GRIDS, PENALTY, RANGES, SAPS_DEFAULTS, penalised, saps
from sklearn.decomposition import PCA
from sklearn.preprocessing import minmax_scale

import instaware


def ours(scenario, budget, seed, **settings):
    """With an empty store, and no prior, since the function is a target like any other."""
    target = instaware.Target(
        saps, scenario.space, features=scenario.features_of, name="saps", isolated=False
    )
    with tempfile.TemporaryDirectory() as home:
        limits = {"time": CUTOFF, "penalty": PENALTY, "hold_out": False, "seed": seed}
        t = instaware.tune(scenario.train, budget, target=target, home=home, **limits, **settings)
    return {"trajectory": t.trajectory, "runs": t.runs, "outside": 1 - t.target_seconds / t.seconds}


def smac(scenario, budget, seed):
    from smac import AlgorithmConfigurationFacade, Scenario

    def target(config, instance, seed, cutoff):
        return penalised(instance, dict(config), seed, cutoff)

    names = sorted(set.intersection(*map(set, scenario.features.values())))
    # SMAC reduces features to four principal components, but 2.4.1 then fails an assertion in
    # its forest. So they are reduced here, in the same way.
    table = [[scenario.features[file][name] for name in names] for file in scenario.train]
    reduced = minmax_scale(PCA(4).fit_transform(minmax_scale(table))).tolist()
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        settings = Scenario(
            scenario.space,
            output_directory=Path(folder),
            walltime_limit=budget,
            n_trials=10**6,
            instances=scenario.train,
            instance_features=dict(zip(scenario.train, reduced, strict=True)),
            adaptive_capping_slackfactor=1.3,
            # SMAC takes this as a limit on the sum of the incumbent's runs, so the target itself
            # applies the limit for one run.
            runtime_cutoff=10**6,
            crash_cost=PENALTY * CUTOFF,
            seed=seed,
        )
        model = AlgorithmConfigurationFacade.get_model(settings, pca_components=None)
        tuner = AlgorithmConfigurationFacade(settings, target, model=model, logging_level=40)
        tuner.optimize()
    history = tuner.runhistory
    steps = [
        (step.walltime, {k: float(x) for k, x in history.get_config(step.config_ids[0]).items()})
        for step in tuner.intensifier.trajectory
    ]
    return {"trajectory": steps, "runs": len(history)}


def optuna(scenario, budget, seed):
    """TPE with the Wilcoxon pruner, Optuna's method for a mean over instances. A trial also
    stops once it has cost more than the best one, which is the capping that the others have."""
    import optuna

    start, steps, runs, best = perf_counter(), [(0, SAPS_DEFAULTS)], 0, float("inf")
    random, pairs = Random(seed), list(enumerate(scenario.train))

    def objective(trial):
        nonlocal runs, best
        params = {
            name: trial.suggest_categorical(name, GRIDS[name])
            if hasattr(scenario.space[name], "choices")
            else trial.suggest_float(name, *RANGES[name], log=name == "alpha")
            for name in RANGES
        }
        costs = []
        for number, file in random.sample(pairs, len(pairs)):
            if perf_counter() - start > budget:
                raise optuna.TrialPruned
            costs.append(penalised(file, params, 1000 * seed + number, best - sum(costs)))
            runs += 1
            trial.report(costs[-1], number)
            if sum(costs) >= best or trial.should_prune():
                return max(sum(costs) / len(costs), 1.01 * best / len(pairs))
        best = sum(costs)
        steps.append((perf_counter() - start, params))
        return best / len(pairs)

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        study = optuna.create_study(
            sampler=optuna.samplers.TPESampler(seed=seed), pruner=optuna.pruners.WilcoxonPruner()
        )
        study.enqueue_trial(SAPS_DEFAULTS)
        study.optimize(objective, timeout=budget)
    return {"trajectory": steps, "runs": runs}
