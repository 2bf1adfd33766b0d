"""Job control and the CPU limit, for a process whose children live in sessions of their own."""

import contextlib
import os
import resource
import signal
import time
from _thread import start_new_thread
from collections.abc import Callable

lazy import psutil

lazy from instaware.execution.limits import cpu_seconds

MARGIN = 0.15  # CPU seconds, in which to wind down before the limit


def suspend_with_children() -> None:
    """Ctrl-Z then stops every run, and `fg` wakes just those that were running."""
    if signal.getsignal(signal.SIGTSTP) != signal.SIG_IGN:
        signal.signal(signal.SIGTSTP, _suspend)


def _suspend(*_: object) -> None:
    keepers = psutil.Process().children()
    for number in (signal.SIGTSTP, signal.SIGCONT):
        for keeper in keepers:
            with contextlib.suppress(psutil.Error):
                keeper.send_signal(number)
        if number == signal.SIGTSTP:
            os.kill(os.getpid(), signal.SIGSTOP)


def keep_to_cpu_limit(stop: Callable[[], None]) -> None:
    """The system holds each process to `ulimit -t` alone. This calls `stop` when all have used it."""

    def watch(limit: float) -> None:
        while (left := limit - MARGIN - cpu_seconds()) > 0:
            time.sleep(max(left / (os.cpu_count() or 1), 0.05))
        stop()

    if (limit := resource.getrlimit(resource.RLIMIT_CPU)[0]) != resource.RLIM_INFINITY:
        start_new_thread(watch, (limit,))
