import foldry
import foldry.tinygrad
import pytest
from tinygrad import Context

from tests.e2e.conftest import start_server  # noqa: F401
from tests.e2e.harness import Server


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tinygrad")
    server = Server(folder / "server.log", "--workers", 2, "--cache-dir", folder / "cache")
    # Without PARALLEL=0, tinygrad's pool of processes would keep this server's address for good.
    with pytest.MonkeyPatch.context() as patch, Context(PARALLEL=0):
        patch.setenv("FOLDRY_SERVER", server.address)
        patch.setenv("FOLDRY_OBJECT_DIR", str(folder / "objects"))
        yield server
    assert server.stop() == 0


@pytest.fixture(scope="module")
def client(server):
    with foldry.Client(server.address) as client:
        yield client
