"""One run of a target: its stages in turn, each from the cache if it can be."""

import contextlib
import csv
import os
from collections.abc import Callable
from dataclasses import dataclass, replace

from instaware.deadline import Deadline
from instaware.errors import InstawareError, TargetError
from instaware.records import Features, Outcome, Params
from instaware.targets import features, replies
from instaware.targets.actions import Action, Call, Command
from instaware.targets.cache import StageCache
from instaware.targets.keeper import Ending, scratch_name
from instaware.targets.replies import Reply, Unsound
from instaware.targets.target import Target

WRAPPER_GRACE = 2.0  # seconds past its cutoff, for one that times the solver itself
NO_CUTOFF = 10**7  # seconds
FEATURE_SECONDS = 60  # or the target's cutoff, if that is more
KEPT_OUTPUT = 2**20  # bytes


@dataclass(frozen=True)
class Subject:
    """An instance as a target sees it. `key` names its content."""

    path: str
    key: str
    info: str
    lasting: str  # a path that outlives this process, for a command that the user may try


def run_target(
    target: Target,
    subject: Subject,
    params: Params,
    seed: int,
    cap: float,
    cache: StageCache,
    deadline: Deadline,
) -> Outcome:
    """The cost includes what cached stages once took: a setting is no better for being cached."""
    seconds, costs, files, key = 0.0, list[float](), [subject.path], [subject.key]
    try:
        for number, (step, names) in enumerate(target.stages):
            own = {name: params[name] for name in names if name in params}
            last, left = number == len(target.before), cap - sum(costs)
            if left <= 0:
                return Outcome("UNKNOWN", cap, seconds, stages=(*costs, 0))
            use = _call(target, subject, own, seed if last else 1, left, files[-1])
            key.append(repr(own))
            files.append(use.values["output"])
            if not last and (cost := cache.fetch(tuple(key), files[-1])) is not None:
                costs.append(cost)
                continue
            outcome = _stage(target, subject, step, use, deadline, last)
            seconds += outcome.seconds
            if last or outcome.status != "SUCCESS":
                break
            costs.append(outcome.cost)
            cache.keep(tuple(key), files[-1], outcome.cost, target.cache * 2**20)
    finally:
        for file in files[1:]:
            with contextlib.suppress(OSError):
                os.unlink(file)
    stages = (*costs, outcome.cost)
    return replace(outcome, cost=sum(stages), seconds=seconds, stages=stages)


def extract(target: Target, subject: Subject, name: str, deadline: Deadline) -> Features:
    assert target.extractor
    use = _call(target, subject, None, 0, max(target.cutoff or 0, FEATURE_SECONDS), subject.path)
    ending = target.extractor.run(use, deadline)
    deadline.check()
    try:
        if ending.status is None:
            raise Unsound(ending.fault or f"it took over {use.seconds:g} s")
        replies.from_exit_status(ending, "")
        return features.printed((ending.returned or ending.stdout).decode())
    except (Unsound, ValueError, csv.Error) as fault:
        cause = _account(fault, ending, _shown(target.extractor, use, subject))
        raise InstawareError(f"{name}: no features: {cause}") from None


def _call(
    target: Target, subject: Subject, params: Params | None, seed: int, cap: float, source: str
) -> Call:
    cap = min(cap, NO_CUTOFF)
    cutoff = float(f"{max(cap, 1e-4):.4g}")
    values = {
        "instance": source,
        "original": subject.path,
        "output": scratch_name(),
        "seed": seed,
        "cutoff": cutoff if cutoff % 1 else int(cutoff),
        "steps": target.steps,
        "info": subject.info,
    }
    memory = target.memory and target.memory * 2**20
    return Call(values, params, target.space.texts(params or {}), target.folder, cap, memory)


def _stage(
    target: Target, subject: Subject, step: Action, use: Call, deadline: Deadline, last: bool
) -> Outcome:
    read: Callable[[Ending, str], Reply] = replies.from_function
    if isinstance(step, Command):
        read = replies.READERS[target.reply if last else "exit"]
    grace = WRAPPER_GRACE if read is replies.from_wrapper else 0
    ending = step.run(replace(use, seconds=use.seconds + grace), deadline)
    seconds, output = ending.seconds, use.values["output"]
    try:
        if ending.fault:
            raise Unsound(ending.fault)
        if ending.status is None:
            return Outcome("UNKNOWN", min(seconds, use.seconds), seconds)
        reply = read(ending, output)
        if reply.status == "UNKNOWN" and use.seconds == NO_CUTOFF:
            raise Unsound("it gave up, though it had no limit")
        if not last and reply.status == "SUCCESS" and not os.path.isfile(output):
            raise Unsound("it wrote no output for the next stage")
    except Unsound as fault:
        return Outcome(
            "UNKNOWN", seconds, seconds, failure=_account(fault, ending, _shown(step, use, subject))
        )
    except TargetError as error:
        raise TargetError(
            f"the target stopped everything: {_account(error, ending, _shown(step, use, subject))}"
        ) from None
    cost = seconds if reply.runtime is None else reply.runtime
    if reply.status == "UNKNOWN":  # one that gives up at once is not quick
        return Outcome("UNKNOWN", max(cost, use.seconds), seconds)
    said = ending.stdout[-KEPT_OUTPUT:].decode(errors="replace")
    return Outcome(
        reply.status, cost, seconds, reply.model, output=said, command=_shown(step, use, subject)
    )


def _shown(step: Action, use: Call, subject: Subject) -> str:
    values = {k: subject.lasting if x == subject.path else x for k, x in use.values.items()}
    return step.shown(replace(use, values=values | {"output": "output"}))


def _account(cause: Exception, ending: Ending, command: str) -> str:
    said = " | ".join(ending.last_words())
    return f"{cause}{f' (it said: {said})' * bool(said)}; the command was: {command}"
