"""`solve`: one formula, with its proof."""

import os
from collections.abc import Callable
from contextlib import closing
from time import perf_counter
from typing import Unpack

from instaware.api import loops
from instaware.api.job import Job, Result, within
from instaware.cnf.proof import Proof
from instaware.cnf.sources import Source, name_of
from instaware.deadline import Deadline
from instaware.errors import InstawareError
from instaware.portfolio.options import Keywords, Options, check_flag
from instaware.portfolio.workspace import Workspace

STORING = 0.4  # seconds past the limit, in which the runs of a time-out may still be stored


def solve(
    source: Source,
    proof: str | os.PathLike[str] | None = None,
    *,
    lrat: bool | None = None,
    binary: bool = False,
    force: bool = False,
    partial: bool = False,
    on_progress: Callable[[str], None] | None = None,
    on_answer: Callable[[Result], None] | None = None,
    on_note: Callable[[str], None] = lambda note: None,
    cancel: Deadline | None = None,
    **options: Unpack[Keywords],
) -> Result:
    """Solves a DIMACS file, a list of clauses, a numpy array or a `pysat.formula.CNF`.

    `proof` is a path to write DRAT or `lrat` to; with `force`, over any file. A `partial` assignment
    has only the variables that occur. `on_answer` gets the result before the store is written.
    `cancel.stop()`, from any thread or a signal handler, ends the search with UNKNOWN.
    """
    start, notes = perf_counter(), list[str]()
    plain = proof is None and not (lrat or binary or partial) and (not cancel or cancel.left())
    if plain and (found := loops.answer(source, options)):
        result = Result(name_of(source), *found, search_seconds=perf_counter() - start)
        result.seconds = result.search_seconds
        if on_answer:
            on_answer(result)
        return result
    checked = Options.of("solve", options)
    for name, flag in (
        ("lrat", False if lrat is None else lrat),
        ("binary", binary),
        ("force", force),
        ("partial", partial),
    ):
        check_flag(name, flag)
    if proof is None and (lrat or binary):
        raise InstawareError("lrat and binary are formats of a proof: name its file")
    if proof is not None and (checked.target or checked.cluster):
        raise InstawareError("a --target or a --cluster cannot write a proof")
    destination = None if proof is None else Proof(proof, name_of(source), lrat, binary, force)
    # Reading a target may have taken a while.
    limit = Deadline(checked.time and checked.time - (perf_counter() - start), within=cancel)

    def note(text: str) -> None:
        notes.append(text)
        on_note(text)

    predictor = checked.predictor(note, brief=True)
    with closing(Workspace(checked)) as workspace:
        job = Job(source, workspace, predictor, limit, destination, note, on_progress=on_progress)
        result = job.answer(checked.jobs, partial)
        loops.note(options, result.status, result.search_seconds)
        result.notes = notes
        if on_answer:
            on_answer(result)
        wanted = not job.abandoned and (not cancel or cancel.left())
        with predictor.history.guarded():
            if wanted and within(Deadline(within=limit), job.learn, STORING):
                predictor.close()
    return result
