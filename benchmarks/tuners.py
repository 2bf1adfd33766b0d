"""How each tuner is called. Each returns its incumbents, with the second or run at which each came."""

import json
import tempfile
import warnings
from pathlib import Path
from random import Random
from time import perf_counter

from scenarios import PENALTY
from sklearn.decomposition import PCA
from sklearn.preprocessing import minmax_scale

import instaware


def ours(scenario, seed):
    """With an empty store, and no prior, since the function is a target like any other."""
    target = instaware.Target(
        scenario.run,
        scenario.space,
        features=(lambda file: scenario.features[file]) if scenario.features else "none",
        name="scenario",
        isolated=False,
        objective="runtime" if scenario.cutoff else "quality",
    )
    timed = {"budget": scenario.budget, "time": scenario.cutoff, "penalty": PENALTY}
    steps, limits = [], timed if scenario.cutoff else {"runs": scenario.budget}

    def note(t):
        if not steps or steps[-1][1] != t.params:
            steps.append((t.seconds if scenario.cutoff else t.runs, t.params))

    with tempfile.TemporaryDirectory() as home:
        options = {"target": target, "home": home, "hold_out": False, "seed": seed}
        note(instaware.tune(scenario.train, on_progress=note, **options, **limits))
    return {"trajectory": [(min(at, scenario.budget), params) for at, params in steps]}


def smac(scenario, seed):
    from smac import AlgorithmConfigurationFacade, Scenario

    def capped(config, instance, seed, cutoff):
        return scenario.cost(instance, dict(config), seed, cutoff)

    def whole(config, instance, seed):
        return scenario.cost(instance, dict(config), seed)

    limits, features = {"n_trials": scenario.budget}, [[n] for n in range(len(scenario.train))]
    if scenario.cutoff:
        # SMAC reduces features to four principal components, but 2.4.1 then fails an assertion in
        # its forest. So they are reduced here, in the same way.
        names = sorted(set.intersection(*map(set, scenario.features.values())))
        table = [[scenario.features[file][name] for name in names] for file in scenario.train]
        features = minmax_scale(PCA(4).fit_transform(minmax_scale(table))).tolist()
        # It takes `runtime_cutoff` as a limit on the sum of the incumbent's runs, so the target
        # itself applies the limit for one run.
        limits = {"walltime_limit": scenario.budget, "n_trials": 10**6, "runtime_cutoff": 10**6}
        limits |= {"adaptive_capping_slackfactor": 1.3, "crash_cost": PENALTY * scenario.cutoff}
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        settings = Scenario(
            scenario.space,
            output_directory=Path(folder),
            instances=scenario.train,
            instance_features=dict(zip(scenario.train, features, strict=True)),
            seed=seed,
            **limits,
        )
        model = AlgorithmConfigurationFacade.get_model(settings, pca_components=None)
        target = capped if scenario.cutoff else whole
        tuner = AlgorithmConfigurationFacade(settings, target, model=model, logging_level=40)
        tuner.optimize()
    steps = [
        (
            min(step.walltime if scenario.cutoff else step.trial, scenario.budget),
            dict(tuner.runhistory.get_config(step.config_ids[0])),
        )
        for step in tuner.intensifier.trajectory
    ]
    return json.loads(json.dumps({"trajectory": steps}, default=lambda number: number.item()))


def optuna(scenario, seed):
    """TPE with the Wilcoxon pruner, Optuna's method for a mean over instances. A trial also
    stops once it has cost more than the best one, which is the capping that the others have."""
    import optuna

    start, steps, runs, best = perf_counter(), [], 0, float("inf")
    random, pairs = Random(seed), list(enumerate(scenario.train))

    def used():
        return perf_counter() - start if scenario.cutoff else runs

    def suggested(trial, p):
        if hasattr(p, "choices"):
            return trial.suggest_categorical(p.name, p.choices)
        suggest = trial.suggest_int if isinstance(p.lower, int) else trial.suggest_float
        return suggest(p.name, p.lower, p.upper, log=p.log)

    def objective(trial):
        nonlocal runs, best
        params, costs = {p.name: suggested(trial, p) for p in scenario.parameters}, []
        for number, file in random.sample(pairs, len(pairs)):
            if used() >= scenario.budget:
                trial.study.stop()
                raise optuna.TrialPruned
            costs.append(scenario.cost(file, params, 1000 * seed + number, best - sum(costs)))
            runs += 1
            trial.report(costs[-1], number)
            if sum(costs) >= best or trial.should_prune():
                return max(sum(costs) / len(costs), 1.01 * best / len(pairs))
        best = sum(costs)
        steps.append((used(), params))
        return best / len(pairs)

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        study = optuna.create_study(
            sampler=optuna.samplers.TPESampler(seed=seed), pruner=optuna.pruners.WilcoxonPruner()
        )
        study.enqueue_trial(scenario.default)
        study.optimize(objective)
    return {"trajectory": steps}
