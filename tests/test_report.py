import base64
import json
import re
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from helpers import easy, endless, records, run, save, unsatisfiable
from scipy import stats

import instaware
from instaware.evaluation.splits import families
from instaware.report import scores
from instaware.report.foreign import read_runs
from instaware.report.verdict import _time_saved
from instaware.store.database import Store

HOSTILE = "<img src=x onerror=alert(1)>$\\frac{$"


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.sources, self.tags, self.text = [], set(), ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def simulated(count, claimed_sd, cap=np.inf):
    random = np.random.default_rng(0)
    predicted = random.normal(size=count)
    actual = predicted + 0.5 * random.normal(size=count)
    columns = {"predicted": predicted, "actual": np.minimum(actual, cap), "finished": actual < cap}
    return pd.DataFrame(columns).assign(sd=claimed_sd, noise_sd=0.3, instance="i", failed=False)


def table(path, separator=",", **changes):
    """Runtime is lowest where the parameter matches the feature, and `slow` costs tenfold."""
    random = np.random.default_rng(1)
    rows = [
        (
            f"i{n}",
            f"f{n % 3}",
            size,
            noise,
            mode,
            10 ** (2 * (noise - size) ** 2 + (mode == "slow") + 0.1 * random.normal()),
        )
        for n, size in enumerate(random.uniform(0, 1, 40))
        for noise in (0, 0.5, 1)
        for mode in ("fast", "slow")
    ]
    frame = pd.DataFrame(rows, columns=["Instance", "family", HOSTILE, "noise", "mode", "runtime"])
    frame = frame.assign(
        status=np.where(frame.runtime < 100, "ok", "timeout"), runtime=frame.runtime.clip(upper=100)
    )
    frame.assign(**changes).to_csv(path, index=False, sep=separator)
    return path


def test_figures_match_their_definitions():
    runs = simulated(500, 0.6)
    figures, error = scores.accuracy(runs), runs.actual - runs.predicted
    assert figures["rmse"] == pytest.approx(np.sqrt(np.mean(error**2)))
    assert figures["correlation"] == pytest.approx(stats.pearsonr(runs.actual, runs.predicted)[0])
    assert figures["log_score"] == pytest.approx(stats.norm.logpdf(error, scale=0.6).mean())
    assert figures["coverage"] == pytest.approx(np.mean(abs(error) < 0.6 * stats.norm.ppf(0.95)))


def test_capping_runs_neither_hides_bad_error_bars_nor_spoils_good_ones():
    assert scores.coverage(simulated(20_000, 0.5, cap=0)) == pytest.approx((0.9, 0.9), abs=0.01)
    inside = 2 * stats.norm.cdf(0.4 * stats.norm.ppf(0.95)) - 1
    assert scores.coverage(simulated(20_000, 0.2, cap=0)) == pytest.approx((inside,) * 2, abs=0.02)


@pytest.mark.parametrize(("asked", "cost"), [("", 6), ("b", 3)])
def test_choices_by_hand(asked, cost):
    runs = pd.DataFrame(
        {"setting": list("abc"), "cost": [4.0, 1.0, 10.0], "predicted": [0.0, 0.5, 0.9],
         "finished": [True, True, False], "default": [False, False, True]}
    ).assign(instance="i", sd=0.3, noise_sd=0.3)  # fmt: skip
    runs["chosen"] = runs.setting == asked  # else it is the one predicted fastest
    (row,) = scores.choices(scores.cells(runs, 10, {"i": 2.0})).to_dict("records")
    rank = stats.spearmanr(runs.cost, runs.predicted)[0]
    assert row == pytest.approx(
        {"chosen": cost, "default": 100, "oracle": 1, "rank_correlation": rank}
    )


def test_the_verdict_leads_with_what_solving_took():
    ways = [{"method": "solve", "cost": 5.0}, {"method": "default", "cost": 2.0}]
    figures = {"objective": "runtime", "speedup": 40, "speedup_interval": None, "baseline": "it"}
    first, second = _time_saved(figures | {"methods": ways}).split(". ")
    assert "2.50 times slower" in first and "40.00 times faster" in second


def test_stored_predictions_are_scored_as_they_were_made(home):
    list(instaware.stream(map(easy, range(12)), prior=False, params={"alpha": 1.2}, engine="saps"))
    runs = [
        run
        for episode in Store(home).episodes()
        for run in episode.runs
        if run.finished and not run.probe
    ]
    errors = [np.log10(run.cost) - run.predicted for run in runs]
    report = instaware.evaluate()
    scored = report.runs[report.runs.finished & report.runs.setting.str.contains("alpha=1.2 ")]
    assert list(scored.actual - scored.predicted) == pytest.approx(errors)
    (summary,) = records("report")
    assert summary["instances"] == 12 and len(summary["verdict"]) == 3


def test_a_probe_is_not_predicted_from_its_own_outcome(tmp_path, home):
    list(instaware.stream([easy()]))
    (episode,) = Store(home).episodes()
    episode.features = {n: 99 * x if "steps" in n else x for n, x in episode.features.items()}
    Store(tmp_path / "other").add([episode])
    ours, other = (instaware.evaluate(home=h).runs.predicted for h in (home, tmp_path / "other"))
    assert list(ours) == list(other) and len(ours) == 4


def test_solves_that_needed_no_model_are_reported_too(tmp_path, easy_file):
    assert "no runs to report on" in run("report").stderr
    run("solve", easy_file)
    assert run("report", "--out", tmp_path / "one.html").stdout.startswith(
        "stored runs: 4 runs on 1 "
    )
    assert "two instances" in run("report", "--cross-validate", "instance").stderr


def test_fresh_runs_make_a_whole_page_and_teach_nothing(tmp_path, home):
    for seed in range(4):
        save(
            tmp_path / "set" / (HOSTILE if seed % 2 else "plain") / f"{HOSTILE}{seed}.cnf",
            easy(seed),
        )
    done = run(
        "report",
        tmp_path / "set",
        "--budget",
        20,
        "--out",
        tmp_path / "r.html",
        "--json",
        "--cross-validate",
        "family",
    )
    summary, page = json.loads(done.stdout), Page((tmp_path / "r.html").read_text())
    assert set(summary["families"]) == {HOSTILE, "plain"} and summary["speedup"] > 0
    assert HOSTILE in page.text and not {"script", "link"} & page.tags and len(page.sources) == 13
    for source in page.sources:
        assert base64.b64decode(source.removeprefix("data:image/png;base64,"))[1:4] == b"PNG"
    assert not home.exists()


@pytest.mark.parametrize("separator", [",", ";"])
def test_a_table_of_runs_is_cross_validated(tmp_path, separator):
    report = instaware.evaluate(table(tmp_path / "runs.csv", separator))
    summary = report.summary
    assert summary["notes"] == ["taken as parameters: noise, mode"] and summary["unfinished"] > 0
    assert summary["rmse"] < 0.2 and summary["rank_correlation"] > 0.9 and summary["speedup"] > 1.1
    assert "Features that matter" in report.html()


def test_an_empty_cell_does_not_make_a_feature_a_parameter(tmp_path):
    trial = read_runs(table(tmp_path / "runs.csv", size=["", *[7] * 239]))
    assert trial.notes == ["taken as parameters: noise, mode"]
    assert trial.episodes[0].features["size"] == 7


def test_cross_validation_does_not_see_the_answers(tmp_path):
    secret = 10 ** np.repeat(np.random.default_rng(2).normal(size=40), 6)
    assert (
        instaware.evaluate(table(tmp_path / "r.csv", runtime=secret, status="ok")).summary["rmse"]
        > 0.8
    )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"runtime": "1,5"}, ":2: runtime"),
        ({"status": "maybe"}, ":2: status"),
        ({"size": "1,5"}, ":2: size"),
        ({"size": [1, "#DIV/0!", *[1] * 238]}, ":3: size"),
    ],
)
def test_ambiguous_tables_name_the_line(tmp_path, changes, message):
    with pytest.raises(instaware.InstawareError, match=message):
        instaware.evaluate(table(tmp_path / "runs.csv", **changes))


def scenario(tmp_path, costs=lambda n: 2, status=lambda n: "ok", repeats=()):
    """One of two algorithms takes 1 s and the other times out, as the feature `odd` says."""

    def write(name, columns, rows):
        kinds = dict.fromkeys(("instance_id", "algorithm", "runstatus"), "STRING")
        kinds |= dict.fromkeys(("cheap", "dear"), "STRING") if "status" in name else {}
        head = [
            f"@ATTRIBUTE {c} {kinds.get(c, 'NUMERIC')}" for c in ["instance_id", *columns.split()]
        ]
        lines = ["@RELATION r", *head, "@DATA", *(",".join(map(str, row)) for row in rows)]
        (tmp_path / f"{name}.arff").write_text("\n".join(lines))

    (tmp_path / "description.txt").write_text(
        "performance_type: [runtime]\nperformance_measures: [runtime]\nalgorithm_cutoff_time: 100\n"
        "features_cutoff_time: 30\nalgorithm_feature_steps: {code: {provides: [lines]}}\n"
        "default_steps: [cheap, code]\nfeature_steps: {cheap: {provides: [odd, gappy]}, dear: {provides: [x]}}"
    )
    numbers = range(30)
    write(
        "feature_values", "odd gappy x", [(f"i{n}", n % 2, "?" if n % 5 else n, n) for n in numbers]
    )
    write("feature_costs", "cheap dear", [(f"i{n}", costs(n), 50) for n in numbers])
    write("feature_runstatus", "cheap dear", [(f"i{n}", status(n), "ok") for n in numbers])
    write("cv", "fold", [(f"i{n}", n % 3 + 1) for n in numbers])
    outcomes = [
        (f"i{n}", f"a{a}", *((1, "ok") if n % 2 == a else (100, "timeout")))
        for n in numbers
        for a in (0, 1)
    ]
    write("algorithm_runs", "algorithm runtime runstatus", [*outcomes, *repeats])
    return instaware.evaluate(tmp_path).summary


@pytest.mark.parametrize(("status", "cost"), [("timeout", 30), ("crash", 2), ("unknown", 0)])
def test_an_unknown_feature_cost_is_not_free(tmp_path, status, cost):
    summary = scenario(tmp_path, lambda n: 2 if n else "?", lambda n: "ok" if n else status)
    assert summary["par10"]["chosen"] == pytest.approx(1 + (29 * 2 + cost) / 30)


def test_repeated_runs_are_each_penalised(tmp_path):
    summary = scenario(tmp_path, repeats=[("i0", "a0", 1, "ok"), ("i0", "a0", 100, "timeout")])
    assert summary["par10"]["chosen"] == pytest.approx((29 * 3 + (3 + 3 + 1000) / 3) / 30)


def test_an_aslib_scenario_uses_its_folds_and_feature_costs(tmp_path):
    summary = scenario(tmp_path)
    assert summary["par10"] == pytest.approx({"chosen": 3, "default": 500.5, "oracle": 1})
    assert "3 folds" in summary["source"]
    (tmp_path / "description.txt").write_text("performance_type: [runtime]")
    assert re.search(
        "not a whole ASlib scenario: no 'performance_measures'", run("report", tmp_path).stderr
    )


def test_predict_draws_the_surface(tmp_path, easy_file):
    assert "expected time" in run("predict", easy_file, "--plot", tmp_path / "p.png").stdout
    assert (tmp_path / "p.png").read_bytes()[1:4] == b"PNG"
    assert run("predict", easy_file, "--plot", easy_file).returncode == 1


def test_folders_of_one_name_are_told_apart():
    names = ["/x/a/train/1", "/x/b/train/1", "b/train/2", "/x/c/1", "../c/2", "3"]
    expected = ["a/train", "b/train", "b/train", "c", "c", "."]
    assert families(names) == dict(zip(names, expected, strict=True))


def test_the_files_hold_every_plot_and_table_and_say_how_they_were_made(tmp_path):
    names = np.repeat([f"=cmd|{n}" for n in range(40)], 6)
    file, folder = table(tmp_path / "runs.csv", Instance=names, family="=f"), tmp_path / "paper"
    assert run("report", file, "--files", folder, "--seed", 3).returncode == 0
    made = json.loads((folder / "summary.json").read_text())["provenance"]
    assert (made["version"], made["seed"]) == (instaware.__version__, 3) and "--files" in made[
        "command"
    ]
    for plot in ("cactus", "against-the-best-single-setting", "parameters-that-matter"):
        assert (folder / f"{plot}.pdf").read_bytes().startswith(b"%PDF")
        assert "<svg" in (folder / f"{plot}.svg").read_text()
    split, parameters = (pd.read_csv(folder / f"{name}.csv") for name in ("split", "parameters"))
    assert split.fold.nunique() == 10 and not split.name.str.startswith("=").any()
    assert parameters.set_index("parameter").effect["mode"] == pytest.approx(1, abs=0.15)
    assert "new or empty folder" in run("report", file, "--files", tmp_path).stderr


def test_the_worst_predicted_instance_is_the_odd_one_out(tmp_path):
    frame = pd.read_csv(table(tmp_path / "runs.csv"))
    frame.loc[frame.Instance == "i7", "runtime"] /= 1000
    frame.to_csv(tmp_path / "runs.csv", index=False)
    worst = instaware.evaluate(tmp_path / "runs.csv").summary["worst"][0]
    assert worst["name"] == "f1/i7" and worst["deviations"] < -3


def test_promises_by_hand():
    bins = scores.promises([0.1, 0.85, 0.95, 1.0, None], [0, 1, 0, 1, 1])
    assert bins.values == pytest.approx(np.array([[0.1, 0, 1], [2.8 / 3, 2 / 3, 3]]))


def test_the_schedule_is_measured_with_its_time_outs(tmp_path):
    files = [save(tmp_path / f"{n}.cnf", x) for n, x in enumerate([easy(), endless()])]
    report = instaware.evaluate(files, 5, time=0.3, engine="saps", params={"alpha": 1.2})
    quick, late = (
        report.tables["outcomes"].query("method == 'solve'").sort_values("cost").itertuples()
    )
    assert (quick.finished, late.finished) == (1, 0) and 0 < quick.cost < late.cost <= 0.3
    assert sum(row["instances"] for row in report.summary["promises"]) == 2


def test_a_scenarios_schedule_pays_for_its_features(tmp_path):
    whole = scenario(tmp_path)["methods"][0]
    assert (whole["method"], whole["solved"]) == ("solve", 30) and 3 <= whole["cost"] < 4


def test_the_choice_that_is_scored_is_the_selectors_own():
    report = instaware.evaluate([unsatisfiable(5)], 4, time=0.2)
    (chosen,) = report.trial.chosen.values()
    every = report.trial.table(unscored=True)
    assert report.instances.chosen.item() == pytest.approx(
        every[every.setting == str(chosen)].cost.mean()
    )
