import struct

import foldry
import pytest

from tests.e2e.conftest import private_cache, server, start_server  # noqa: F401
from tests.e2e.harness import ROOT
from tests.support import khronos
from tests.support.commands import program, run

SHADER = """#version 450
layout(constant_id = 0) const uint STEP = 1;
layout(constant_id = 1) const bool TWICE = false;
layout(push_constant) uniform Push { uint count; } p;
layout(binding = 0) buffer Data { uint values[]; };
void main() {
  uint i = gl_GlobalInvocationID.x;
  if (i < p.count) values[i] += TWICE ? 2 * STEP : STEP;
}
"""


@pytest.fixture(scope="session")
def module():
    return khronos.compile_glsl(SHADER)


@pytest.fixture(scope="session")
def large_module(module):
    """Its extensions make both the artifact and the signature too large for one message."""
    names = (f"SPV_TEST_{n:03}".encode().ljust(59_999, b"x") + b"\0" for n in range(100))
    extensions = b"".join(struct.pack("<HH", 10, 1 + len(name) // 4) + name for name in names)
    after_capability = 28
    return module[:after_capability] + extensions + module[after_capability:]


@pytest.fixture
def shader(module, tmp_path):
    path = tmp_path / "shader.spv"
    path.write_bytes(module)
    return path


@pytest.fixture
def client(server):  # noqa: F811
    with foldry.Client(server.address) as client:
        yield client


@pytest.fixture(scope="session")
def go_client(tmp_path_factory):
    program("buf")
    folder, built = ROOT / "clients/go", tmp_path_factory.mktemp("go") / "foldry-go"
    run("go", "generate", cwd=folder)
    run("go", "build", "-o", built, cwd=folder)
    return [built]


@pytest.fixture(scope="session")
def node_client():
    run("npm", "ci", "--ignore-scripts", cwd=ROOT / "clients/node")
    return ["node", ROOT / "clients/node/compile.js"]
