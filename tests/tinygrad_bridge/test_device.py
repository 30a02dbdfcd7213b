import os
import re
import sys

import foldry.tinygrad
import numpy as np
import pytest
from tinygrad import Context, Tensor, Variable
from tinygrad.dtype import AddrSpace
from tinygrad.uop.ops import KernelInfo, Ops, UOp

from tests.e2e.harness import ROOT
from tests.support.commands import run


@pytest.mark.parametrize("lowering", ["CPU", "GPU"])
def test_one_compile_serves_many_sizes(server, lowering):
    data = np.arange(300, dtype="int32").reshape(100, 3)
    tensor = Tensor(data, device="FOLDRY").realize()
    before = server.compiles()
    with Context(DEV=f"FOLDRY:{lowering}"):
        for size in (2, 17, 64, 100):
            got = tensor[: Variable("size", 1, 100).bind(size)].sum(0).numpy()
            np.testing.assert_array_equal(got, data[:size].sum(0))
    assert server.compiles() == before + 1


def test_an_untranslatable_operation_is_named(server):
    def kernel(out):
        value = UOp(Ops.CUSTOM, out.dtype, (out[0].load(),), "rand() + {0}")
        return out[0].store(value).sink(arg=KernelInfo("custom"))

    (tensor,) = Tensor([1.0], device="FOLDRY").custom_kernel(fxn=kernel)
    with pytest.raises(foldry.tinygrad.UnsupportedOperationError, match=r"Ops\.CUSTOM"):
        tensor.realize()


@pytest.mark.parametrize("carrier", ["register", "memory"])
def test_a_loop_whose_trips_depend_on_each_other_stays_in_order(server, carrier):
    def scan(out, x):
        i = UOp.range(64, 0)
        total = UOp.placeholder((1,), x.dtype, 0, addrspace=AddrSpace.REG)
        last = total.after(i)[0] if carrier == "register" else out.after(i)[(i - 1).maximum(0)]
        kept = total[0].store(i.eq(0).where(x[i] * 0.0, last) + x[i])
        stored = out[i].store(total.after(kept)[0]).end(i)
        return stored.sink(arg=KernelInfo("scan", opts_to_apply=()))

    x = np.arange(1, 65, dtype="float32")
    sums, _ = Tensor.empty(64, device="FOLDRY").custom_kernel(Tensor(x, "FOLDRY"), fxn=scan)
    np.testing.assert_array_equal(sums.numpy(), x.cumsum())


def test_without_a_server_nothing_falls_back(server, monkeypatch):
    monkeypatch.delenv("FOLDRY_SERVER")
    with pytest.raises(RuntimeError, match="FOLDRY_SERVER"):
        (Tensor([1, 2, 3], device="FOLDRY") * 12345).realize()


def test_the_device_sends_the_environments_token(server, start_server, tmp_path, monkeypatch):
    (tmp_path / "tokens").write_text("a-token-for-the-tests\n")
    guarded = start_server("--token-file", tmp_path / "tokens")
    monkeypatch.setenv("FOLDRY_SERVER", guarded.address)
    monkeypatch.setenv("FOLDRY_TOKEN_FILE", str(tmp_path / "tokens"))
    assert (Tensor([1, 2, 3], device="FOLDRY") * 1001).tolist() == [1001, 2002, 3003]
    assert guarded.compiles() == 1


def test_it_works_where_tinygrad_has_no_device_of_its_own(server):
    script = "import foldry.tinygrad, tinygrad as t; print((t.Tensor([1.], 'FOLDRY') + 1).item())"
    env = {"CC": "no-such-compiler", "FOLDRY_C_COMPILER": "cc", "DEV": "", "PARALLEL": "0"}
    env |= {"FOLDRY_SERVER": server.address, "FOLDRY_OBJECT_DIR": os.environ["FOLDRY_OBJECT_DIR"]}
    # tinygrad's CPU device would start from what it has built before.
    env["CACHELEVEL"] = "0"
    assert run(sys.executable, "-c", script, env=env).stdout == "2.0\n"


def test_training_twice_compiles_once(server, tmp_path):
    def train(folder):
        env = {"FOLDRY_SERVER": server.address, "XDG_CACHE_HOME": str(folder), "PARALLEL": "2"}
        before = server.compiles()
        printed = run(sys.executable, ROOT / "examples/python/train.py", env=env).stdout
        assert not (folder / "foldry").exists()
        return [float(x) for x in re.findall(r"loss (\S+)", printed)], server.compiles() - before

    losses, compiles = train(tmp_path / "first")
    assert losses[-1] < losses[0] / 20
    assert compiles > 0
    assert train(tmp_path / "second") == (losses, 0)
