"""Entry points. Little is imported before the signal handlers are in place."""

import os
import signal
import sys
from importlib import import_module
from time import monotonic
from typing import NoReturn

from instaware import __version__
from instaware.cli import STOPPING, jobs
from instaware.deadline import Deadline
from instaware.errors import cause_of
from instaware.files.text import one_line
lazy from instaware.cli.arguments import Parser
lazy from instaware.cli.flags import separated

COMMANDS = {
    "solve": "solve one formula",
    "stream": "solve many in order, learning from each",
    "predict": "predict the runtime and show the plan, without solving",
    "features": "print a CSV table of features",
    "train": "make informative runs on your instances and learn from them",
    "tune": "find the best single setting for your instances",
    "report": "show how accurate the predictions are",
    "store": "show, export, import or reset what has been learnt",
}


def main() -> NoReturn:
    _run(sys.argv[1:])


def drop_in() -> NoReturn:
    """`instaware-sat FILE`, for tools that cannot pass a subcommand."""
    _run(["solve", *sys.argv[1:]])


def _run(arguments: list[str]) -> NoReturn:
    started, cancel = monotonic(), Deadline()
    winds_down = arguments[:1] in (["solve"], ["stream"], ["train"], ["tune"])

    def stop(*_: object) -> None:
        if cancel.left():  # SIGALRM ends a process that is stuck on a pipe
            signal.setitimer(signal.ITIMER_REAL, 0.9 if arguments[0] == "solve" else 3)
        cancel.stop()

    for number in STOPPING:
        if (number, signal.getsignal(number)) != (signal.SIGHUP, signal.SIG_IGN):  # as by nohup
            signal.signal(number, stop if winds_down else signal.SIG_DFL)
    jobs.suspend_with_children()
    jobs.keep_to_cpu_limit(lambda: os.kill(os.getpid(), signal.SIGXCPU))
    for library in ("OPENBLAS", "MKL", "OMP"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    os.environ["VECLIB_MAXIMUM_THREADS"] = "1"
    if not sys.stdout:
        sys.exit("instaware: error: standard output is closed")
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]  # for file names
    try:
        status = _dispatch(arguments, started, cancel)
        sys.stdout.flush()
    except BrokenPipeError:
        status = 128 + signal.SIGPIPE
    except Exception as error:
        print(f"instaware: error: {one_line(cause_of(error))}", file=sys.stderr, flush=True)
        status = 1
    # Everything is flushed and committed. Tearing down would only wait for abandoned threads.
    os._exit(status)


def _dispatch(arguments: list[str], started: float, cancel: Deadline) -> int:
    parser = Parser(prog="instaware", description="A SAT solver that sets its own parameters.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    if not arguments or arguments[0] not in COMMANDS:
        for name, summary in COMMANDS.items():
            commands.add_parser(name, help=summary)
        if arguments and os.path.exists(arguments[0]):
            parser.error(f"a command must come first, as in `instaware solve {arguments[0]}`")
        parser.parse_args(arguments or ["--help"])
        parser.error("the command must come first")
    name, *rest = arguments
    module = import_module(f"instaware.cli.{name}")
    parser = Parser(prog=f"instaware {name}", description=module.__doc__)
    module.add_arguments(parser)
    parser.set_defaults(started=started, cancel=cancel)
    if name in ("solve", "stream"):
        rest, solver_options = separated(rest, parser)
        parser.set_defaults(solver_options=solver_options)
    return module.run(parser.parse(rest))
