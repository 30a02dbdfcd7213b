import pytest

from tests.builds.machine import Machine
from tests.e2e.conftest import private_cache, start_server  # noqa: F401


@pytest.fixture
def machine(tmp_path):
    made = Machine(tmp_path / "machine")
    yield made
    made.foldry("daemon", "stop")
