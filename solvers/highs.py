"""Solves an integer program to optimality with HiGHS."""

import highspy

DECIDED = ("kOptimal", "kInfeasible", "kUnbounded", "kUnboundedOrInfeasible")


def solve(instance: str, params: dict[str, object], seed: int, cutoff: float) -> bool:
    """True if it finished. instaware times it, and shows what it prints."""
    highs = highspy.Highs()
    fixed = {"output_flag": False, "threads": 1, "random_seed": seed, "time_limit": float(cutoff)}
    for name, value in (fixed | params).items():
        if highs.setOptionValue(name, value) == highspy.HighsStatus.kError:
            raise ValueError(f"HiGHS does not take {name}={value}")
    if highs.readModel(instance) == highspy.HighsStatus.kError:
        raise ValueError(f"HiGHS cannot read {instance}")
    highs.run()
    status = highs.getModelStatus()
    print(highs.modelStatusToString(status))
    if status.name == "kOptimal":
        print("objective", highs.getObjectiveValue())
        for name, value in zip(highs.allVariableNames(), highs.allVariableValues(), strict=False):
            if abs(value) > 1e-9:
                print(name, f"{value:.9g}")
    return status.name in DECIDED
