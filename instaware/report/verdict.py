"""A report's figures in plain words."""

from typing import Any

FEW_RUNS = 20  # too few to judge error bars by
HOLDS = 0.8  # coverage of 90% intervals, below which they do not hold


def verdict(summary: dict[str, Any]) -> list[str]:
    return [_time_saved(summary), _distance(summary), _error_bars(summary)]


def _time_saved(s: dict[str, Any]) -> str:
    if s["objective"] == "quality":
        return _quality_gained(s)
    if s["speedup"] is None:
        return "These runs do not show the time saved: a report on formulas measures it."
    spread = "on too few instances to tell that from chance"
    if s["speedup_interval"]:
        low, high = s["speedup_interval"]
        chance = ", so the difference may be chance" if low <= 1 <= high else ""
        spread = f"95% interval of the gain: {low:.2f} to {high:.2f}{chance}"
    ways, choices = {row["method"]: row["cost"] for row in s["methods"]}, _compared(s["speedup"])
    if not (ways.get("solve") and ways.get("default")):
        return f"The model's choices are {choices} than {s['baseline']} ({spread})."
    # What a user waits for comes first: quick choices do not make up for dear features.
    return (
        f"Solving, with features and the whole schedule, is {_compared(ways['default'] / ways['solve'])}"
        f" than {s['baseline']}. The model's choices alone are {choices} ({spread})."
    )


def _compared(gain: float) -> str:
    return f"{gain:.2f} times faster" if gain >= 1 else f"{1 / gain:.2f} times slower"


def _quality_gained(s: dict[str, Any]) -> str:
    if "quality_gain" not in s:
        return "These runs do not show the quality gained: a report on instances measures it."
    spread = "on too few instances to tell that from chance"
    if interval := s["quality_gain_interval"]:
        spread = "95% interval: {:.3g} to {:.3g}".format(*interval)
    return (
        f"The model's choices gain {s['quality_gain']:.3g} in quality over the default ({spread})."
    )


def _distance(s: dict[str, Any]) -> str:
    if s["rmse"] is None:
        return "No run finished, so nothing shows how far off the predictions are."
    if s["objective"] == "quality":
        return f"Predicted qualities are typically off by {s['rmse']:.3g}."
    return (
        f"Predictions of a finished run are typically off by a factor of {10 ** s['rmse']:.1f};"
        f" the model puts a factor of {10 ** s['noise_floor']:.1f} down to luck."
    )


def _error_bars(s: dict[str, Any]) -> str:
    least, most = s["coverage"], s["coverage_at_most"]
    share = f"{least:.0%}" if most - least < 0.01 else f"between {least:.0%} and {most:.0%}"
    inside = f"{share} of runs fall inside their 90% interval"
    if (most >= HOLDS or s["runs"] < FEW_RUNS) and (s["runs"] - s["failed"]) * (
        1 - s["unfinished"]
    ) < FEW_RUNS:
        return f"Too few runs finished to judge the error bars: so far {inside}."
    if least < HOLDS <= most:
        return f"Too many runs were stopped early to judge the error bars: {inside}."
    judgement = "do not hold" if most < HOLDS else "hold"
    if least > 0.97:
        judgement += ", and are wider than they need be"
    failing = [
        f"{name} ({figures['coverage_at_most']:.0%})"
        for name, figures in s["families"].items()
        if figures["coverage_at_most"] < HOLDS
        and figures["runs"] >= FEW_RUNS
        and len(s["families"]) > 1
    ]
    more = f" and {len(failing) - 6} more" if len(failing) > 6 else ""
    where = f" They are too narrow on {', '.join(failing[:6])}{more}." if failing else ""
    return f"The error bars {judgement}: {inside}.{where}"
