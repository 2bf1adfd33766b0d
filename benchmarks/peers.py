"""How each peer solver is called."""

from pathlib import Path

from common import Record, time_process

LIMIT = 10.0
COMPLETE = ("kissat", "cadical", "satsuma")
ARGUMENTS = {
    "kissat": "-q --seed={seed} {file}",
    "cadical": "-q --seed={seed} {file}",
    "satsuma": "fix {file} --silent --out-file {file}.fixed",
    "probsat": "-a {file} {seed}",
    "yalsat": "{file} {seed}",
    "ubcsat": "-alg saps -i {file} -seed {seed} -cutoff max -solve -r out null -r stats null",
}


def run_peer(
    name: str, program: str, file: Path, seed: int, status: str = "?", limit: float = LIMIT
) -> Record:
    if status == "UNSAT" and name not in COMPLETE:
        return {"seconds": limit, "status": "UNKNOWN"}  # local search cannot refute
    arguments = [word.format(file=file, seed=seed) for word in ARGUMENTS[name].split()]
    return time_process([program, *arguments], limit)


def run_satsuma_and_kissat(
    satsuma: str, kissat: str, file: Path, seed: int, limit: float
) -> Record:
    fixed = Path(f"{file}.fixed")
    seconds = run_peer("satsuma", satsuma, file, seed, limit=limit)["seconds"]
    run = {"seconds": 0, "status": "UNKNOWN"}
    if seconds < limit:
        run = run_peer("kissat", kissat, fixed, seed, limit=limit - seconds)
    fixed.unlink(missing_ok=True)
    return run | {"seconds": seconds + run["seconds"]}
