"""One run of a target: its stages in turn, each from the cache if it can be."""

import contextlib
import csv
import os
from array import array
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from instaware.cnf.check import satisfies
from instaware.deadline import Deadline
from instaware.engines.interface import Answer, EngineFailure, Search, Slice
from instaware.engines.problem import Problem
from instaware.engines.targets import features, replies
from instaware.engines.targets.actions import Action, Call, Command
from instaware.engines.targets.cache import cache_of
from instaware.engines.targets.replies import Reply
from instaware.errors import InstawareError, TargetError
from instaware.execution.supervisor import Ending
from instaware.records import Features, Params, Run

WRAPPER_GRACE = 2.0  # seconds past its cutoff, for one that times the solver itself
NO_CUTOFF = 10**7  # seconds
FEATURE_SECONDS = 60  # or the target's cutoff, if that is more
LEAST_COST = 1e-4  # wrappers round a short run down to nothing
KEPT_OUTPUT = 2**20  # bytes


class TargetSearch(Search):
    """The cost includes what cached stages once took: a setting is no better for being cached."""

    def __init__(self, target: Any, problem: Problem, run: Run) -> None:
        super().__init__(problem, run)
        self.target = target

    def advance(self, allowed: Slice) -> Answer | None:
        target, run, cache = self.target, self.run, cache_of(self.problem.supervisor)
        # A function in this process cannot be stopped, so it is told the time that is really left.
        cap = allowed.seconds if target.isolated else min(allowed.seconds, allowed.deadline.left())
        files, key = [_path(target, self.problem)], [self.problem.key]
        try:
            for number, (step, names) in enumerate(target.stages):
                own = {
                    name: run.setting.params[name] for name in names if name in run.setting.params
                }
                last, left = number == len(target.before), cap - sum(run.stages)
                if left <= 0:
                    self._charge(0)
                    return None
                use = _call(target, self.problem, own, run.seed if last else 1, left, files[-1])
                key.append(repr(own))
                files.append(use.values["output"])
                if not last and (cost := cache.fetch(tuple(key), files[-1])) is not None:
                    self._charge(cost)
                    continue
                answer = self._stage(step, use, allowed.deadline, last)
                if last or not answer or answer.status != "SUCCESS":
                    break
                cache.keep(tuple(key), files[-1], run.stages[-1], target.cache * 2**20)
            return answer
        finally:
            for file in files[1:]:
                with contextlib.suppress(OSError):
                    os.unlink(file)

    def _charge(self, cost: float) -> None:
        self.run.stages += (cost,)
        self.run.cost = max(sum(self.run.stages), LEAST_COST)

    def _stage(self, step: Action, use: Call, deadline: Deadline, last: bool) -> Answer | None:
        objective = self.target.objective if last else "runtime"
        read: Callable[[Ending, str], Reply] = partial(replies.from_function, objective=objective)
        if isinstance(step, Command):
            read = replies.READERS[self.target.reply if last else "exit"]
        grace = WRAPPER_GRACE if read is replies.from_wrapper or objective == "quality" else 0
        ending = step.run(replace(use, seconds=use.seconds + grace), deadline)
        self.run.seconds += ending.seconds
        if ending.status is None and not ending.fault:
            self._charge(min(ending.seconds, use.seconds))
            return self._left_behind(ending) if last else None
        command = _shown(step, use, self.problem)
        try:
            if ending.fault:
                raise EngineFailure(ending.fault)
            reply = read(ending, use.values["output"])
            # An anytime solver that is stopped at its cutoff still has a result.
            if objective == "quality" and (reply.status != "UNKNOWN" or reply.quality is not None):
                self.run.quality = replies.quality_of(reply)
                reply = replace(
                    reply, status=reply.status if reply.status != "UNKNOWN" else "SUCCESS"
                )
            if reply.status == "UNKNOWN" and use.seconds == NO_CUTOFF:
                raise EngineFailure("it gave up, though it had no limit")
            if not last and reply.status == "SUCCESS" and not os.path.isfile(use.values["output"]):
                raise EngineFailure("it wrote no output for the next stage")
        except EngineFailure as fault:
            self._charge(ending.seconds)
            raise EngineFailure(_account(fault, ending, command)) from None
        except TargetError as error:
            cause = _account(error, ending, command)
            raise TargetError(f"the target stopped everything: {cause}") from None
        cost = ending.seconds if reply.runtime is None else reply.runtime
        if reply.status == "UNKNOWN":  # one that gives up at once is not quick
            self._charge(max(cost, use.seconds))
            return None
        self._charge(cost)
        said = ending.stdout[-KEPT_OUTPUT:].decode(errors="replace")
        return self._in_order(Answer(reply.status, reply.assignment, said, command))

    def _left_behind(self, ending: Ending) -> Answer | None:
        """Returns the answer of a run that printed a true assignment, and then did not end."""
        with contextlib.suppress(EngineFailure):
            answer = self._in_order(Answer("SAT", replies.printed_assignment(ending.stdout)))
            if isinstance(answer.assignment, array) and satisfies(
                self.problem.formula, answer.assignment
            ):
                return answer
        return None

    def _in_order(self, answer: Answer) -> Answer:
        """Variables that a solver leaves out are taken as false."""
        if answer.assignment is None or not self.problem.is_formula:
            return answer
        true, variables = set(answer.assignment), range(1, self.problem.formula.variables + 1)
        if answer.status == "UNSAT" or not true.isdisjoint(-literal for literal in true):
            return replace(answer, assignment=[])  # it contradicts itself, so it fails the check
        return replace(answer, assignment=array("i", [v if v in true else -v for v in variables]))


def extract(target: Any, problem: Problem, deadline: Deadline) -> Features:
    seconds = max(target.cutoff or 0, FEATURE_SECONDS)
    use = _call(target, problem, None, 0, seconds, _path(target, problem))
    ending = target.extractor.run(use, deadline)
    deadline.check()
    try:
        if ending.status is None:
            raise EngineFailure(ending.fault or f"it took over {use.seconds:g} s")
        replies.from_exit_status(ending, "")
        return features.printed((ending.returned or ending.stdout).decode())
    except (EngineFailure, ValueError, csv.Error) as fault:
        cause = _account(fault, ending, _shown(target.extractor, use, problem))
        raise InstawareError(f"{problem.name}: no features: {cause}") from None


def _path(target: Any, problem: Problem) -> str:
    if problem.path is None or (problem.is_formula and target.takes_formulas):
        return problem.clean_file
    return os.path.abspath(problem.path) if os.path.exists(problem.path) else problem.path


def _call(
    target: Any, problem: Problem, params: Params | None, seed: int, cap: float, source: str
) -> Call:
    cap = min(cap, NO_CUTOFF)
    cutoff = float(f"{max(cap, 1e-4):.4g}")
    values = {
        "instance": source,
        "original": _path(target, problem),
        "output": problem.supervisor.scratch(),
        "seed": seed,
        "cutoff": cutoff if cutoff % 1 else int(cutoff),
        "steps": target.steps,
        "info": target.info(problem),
    }
    texts = target.space.texts(params or {})
    return Call(values, params, texts, target.folder, cap, target.memory, problem.supervisor)


def _shown(step: Action, use: Call, problem: Problem) -> str:
    """Returns the command with paths that outlive this process, so that the user can try it."""
    lasting = problem.origin if os.path.exists(problem.name) else problem.name
    values = {k: lasting if x == use.values["original"] else x for k, x in use.values.items()}
    return step.shown(replace(use, values=values | {"output": "output"}))


def _account(cause: Exception, ending: Ending, command: str) -> str:
    if said := " | ".join(ending.last_words()):
        return f"{cause} (it said: {said}); the command was: {command}"
    return f"{cause}; the command was: {command}"
