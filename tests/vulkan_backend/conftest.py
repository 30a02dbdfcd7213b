from pathlib import Path

import foldry
import pytest

from tests.e2e.harness import Server


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("vulkan")
    server = Server(folder / "server.log", "--workers", 1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FOLDRY_OBJECT_DIR", str(folder / "objects"))
        yield server
    assert server.stop() == 0


@pytest.fixture(scope="module")
def compiled(server):
    """Compiles a file, or the text of a graph without its first line."""
    with foldry.Client(server.address) as client:

        def compiled(source, **options):
            if not isinstance(source, Path):
                source = f"foldry-graph 2\n{source}".encode()
            return client.compile(source, **options)

        yield compiled


@pytest.fixture(scope="module")
def load(compiled):
    return lambda source, **options: foldry.load(compiled(source, **options))
