"""The device FOLDRYVK, on lavapipe."""

import sys

import numpy as np
import pytest
from tinygrad import Device, Tensor, TinyJit, Variable

from tests.support import khronos
from tests.support.commands import run
from tests.tinygrad_bridge.tensor_programs import PROGRAMS, Data
from tests.tinygrad_bridge.test_tensor_programs import assert_agree


@pytest.mark.parametrize("name", PROGRAMS)
def test_program(server, name):
    program = PROGRAMS[name]
    arrays = program.inputs(Data())
    assert_agree(program.tensor(arrays, "FOLDRYVK").numpy(), np.asarray(program.numpy(*arrays)))


def test_one_compile_serves_many_sizes(server):
    data = np.arange(300, dtype="int32").reshape(100, 3)
    tensor = Tensor(data, device="FOLDRYVK").realize()
    before = server.compiles()
    for size in (2, 17, 100):
        got = tensor[: Variable("size", 1, 100).bind(size)].sum(0).numpy()
        np.testing.assert_array_equal(got, data[:size].sum(0))
    assert server.compiles() == before + 1


@pytest.mark.parametrize("start", [1, 256])
def test_views_that_start_anywhere(server, start):
    data = np.arange(300, dtype="uint8")
    whole = Tensor(data, device="FOLDRYVK").realize()
    view = whole[start : start + 7].contiguous().realize()
    assert view.uop.buffer.offset == start
    view.assign(view + 100).realize()
    data[start : start + 7] += 100
    np.testing.assert_array_equal(whole.numpy(), data)


def test_a_jitted_loop_copies_nothing_to_the_host(server, monkeypatch):
    step = TinyJit(lambda state: state.assign(state @ state.T / 8 + 0.5).realize())
    state, expected = Tensor.zeros(4, 4, device="FOLDRYVK").contiguous().realize(), 0.0
    with monkeypatch.context() as patch:
        patch.setattr(Device["FOLDRYVK"].allocator, "_copyout", None)
        for _ in range(6):
            step(state)
            expected = expected**2 / 2 + 0.5
    np.testing.assert_allclose(state.numpy(), np.full((4, 4), expected), rtol=1e-6)


def test_as_the_default_device_with_tinygrads_pool_of_compilers(server):
    script = """import foldry.tinygrad
from tinygrad import Tensor
power, sums = Tensor([-1.0]) ** Tensor([3e9]), Tensor([1, 2, 3]).cumsum()
Tensor.realize(power, sums)
print(power.device, power.tolist(), sums.tolist())"""
    env = {"FOLDRY_SERVER": server.address, "DEV": "FOLDRYVK", "PARALLEL": "2"}
    printed = run(sys.executable, "-c", script, env=env | khronos.lavapipe_environment()).stdout
    assert printed == "FOLDRYVK [1.0] [1, 3, 6]\n"
