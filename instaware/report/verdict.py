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
    speedup = s["speedup"]
    change = f"{speedup:.2f} times less" if speedup >= 1 else f"{1 / speedup:.2f} times more"
    spread = "on too few instances to tell that from chance"
    if s["speedup_interval"]:
        low, high = s["speedup_interval"]
        chance = ", so the difference may be chance" if low <= 1 <= high else ""
        spread = f"95% interval of the gain: {low:.2f} to {high:.2f}{chance}"
    ways = {row["method"]: row["cost"] for row in s["methods"]}
    whole = ""
    if ways.get("solve") and "default" in ways:
        ratio = ways["solve"] / max(ways["default"], 1e-9)
        whole = (
            f" The whole schedule, features included, takes {ratio:.2f} of that baseline's time."
        )
    return f"The model's choices take {change} time than {s['baseline']} ({spread}).{whole}"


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
        f" luck alone accounts for {10 ** s['noise_floor']:.1f}."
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
