import pytest
from helpers import easy, endless, save
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("INSTAWARE_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def easy_file(tmp_path):
    return save(tmp_path / "easy.cnf", easy())


@pytest.fixture
def endless_file(tmp_path):
    return save(tmp_path / "endless.cnf", endless())
