import os
import shutil
import signal
import sys

import pytest
from helpers import TESTS, easy, endless, save
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# Hundreds of processes are started, and each would compile the package again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
# Under nohup, or in a shell's background, children would inherit ignoring the signals that tests send.
for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, lambda *_: None)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("INSTAWARE_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(autouse=True)
def the_long_way(monkeypatch):
    """A property test is a loop over trivial formulas, and must still reach the portfolio."""
    monkeypatch.setattr("instaware.api.loops.AFTER", 10**9)


@pytest.fixture
def easy_file(tmp_path):
    return save(tmp_path / "easy.cnf", easy())


@pytest.fixture
def endless_file(tmp_path):
    return save(tmp_path / "endless.cnf", endless())


@pytest.fixture
def faults(tmp_path, monkeypatch):
    """A copy of the folder of small targets that misbehave, as the current folder."""
    monkeypatch.chdir(folder := shutil.copytree(TESTS / "faults", tmp_path / "faults"))
    for scenario in folder.glob("*.txt"):
        scenario.write_text(scenario.read_text().replace("python3", f"{sys.executable} -S"))
    return folder
