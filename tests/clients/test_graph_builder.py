"""Graphs from the Python builder, compiled to C and compared with NumPy."""

import operator

import foldry
import numpy as np
import pytest

from tests.support import khronos, vulkan


@pytest.fixture
def build(client):
    return lambda graph, **more: foldry.load(client.compile(graph, emit="c", abi="dlpack", **more))


def scale_graph():
    graph = foldry.Graph("scale")
    src, dst = graph.buffer("src", "f32", 2), graph.buffer("dst", "f32", 2)
    factor = graph.scalar("factor", "f32")
    with graph.each(*dst.shape) as at:
        dst[at] = factor * src[at]
    return graph


@pytest.mark.parametrize(
    ("type", "dtype", "names"),
    [
        ("i32", "int32", "add sub mul floordiv mod and_ or_ xor lt le gt ge eq ne"),
        ("u8", "uint8", "add sub floordiv mod lshift rshift"),
        ("f64", "float64", "add sub mul truediv lt ge ne"),
    ],
)
def test_operators_mean_what_they_do_in_numpy(build, type, dtype, names):
    left = np.array([-7, 7, -7, 7, 6, 3, 1] if type != "u8" else [7, 1, 2, 5, 6, 3, 1], dtype)
    right = np.array([2, -2, -2, 2, -3, 3, 5] if type != "u8" else [2, 7, 1, 4, 3, 3, 5], dtype)
    operators = [getattr(operator, name) for name in names.split()]

    def rows(a, b):
        return [row for op in operators for row in (op(a, b), op(a, 3), op(5, b))]

    graph = foldry.Graph()
    a, b, out = graph.buffer("a", type), graph.buffer("b", type), graph.buffer("out", type, 2)
    with graph.each(*a.shape) as (i,):
        for row, value in enumerate(rows(a[i], b[i])):
            out[row, i] = value.cast(type)
    got = np.zeros((3 * len(operators), len(left)), dtype)
    build(graph)(left, right, got)
    np.testing.assert_array_equal(got, np.array(rows(left, right)).astype(dtype))


def test_kernels_with_loops_barriers_atomics_and_vectors(build):
    graph = foldry.Graph()
    data = graph.buffer("data", "i32", shape=[3, 32])
    total, doubled = graph.buffer("total", "i32", 0), graph.buffer("doubled", "i32", shape=[4])
    partial, mine = graph.shared("i32", 8), graph.private("i32")
    with graph.kernel([data.shape[0]], [8]):
        lane = graph.local_id()
        partial[lane] = sum(data.load(data.offset(graph.group_id(), 4 * lane), lanes=4))
        graph.barrier()
        with graph.when(lane != 0):
            graph.return_()
        with graph.loop(100) as i:
            with graph.when(i == 8):
                graph.break_()
            mine[0] += partial[i]
        total.atomic("add", 0, mine[0])
    with graph.kernel():
        skipped = data.load(1000, where=total[()] < 0, otherwise=-1)
        doubled.store(0, foldry.vector(total[()], 1, 2, skipped) * 2)

    result = np.zeros(4, "int32")
    build(graph)(np.arange(96, dtype="int32").reshape(3, 32), np.zeros((), "int32"), result)
    assert result.tolist() == [95 * 96, 2, 4, -2]


def test_subgroup_operations_on_vulkan(client):
    graph = foldry.Graph()
    out = graph.buffer("out", "i32", shape=[4, 3])
    with graph.kernel([1], [4]):
        i = graph.global_id()
        out[i, 0] = graph.subgroup_add(i)
        out[i, 1] = graph.subgroup_shuffle(i * 10, graph.subgroup_lane() ^ 1)
        out[i, 2] = graph.subgroup_ballot(i > 1).cast("i32")
    result = client.compile(graph)
    khronos.validate(result.artifact)
    entry = result.signature.graph.dispatches[0].entry_point
    (got,) = vulkan.run([bytes(48)], [vulkan.Dispatch(result.artifact, vulkan.in_order(1), entry)])
    assert np.frombuffer(got, "int32").tolist() == [6, 10, 12, 6, 0, 12, 6, 30, 12, 6, 20, 12]


def test_a_long_chain_needs_no_recursion(build):
    graph = foldry.Graph()
    cell = graph.buffer("cell", "u32", 0)
    with graph.kernel():
        cell[()] = sum([cell[()]] * 2000)
    value = np.array(3, "uint32")
    build(graph)(value)
    assert value == 6000


def test_views_broadcasts_and_empty_arrays(build):
    scale = build(scale_graph())
    base = np.arange(4 * 130, dtype="float32").reshape(4, 130)
    for view in (base.T, base[::-1, 1::2], np.broadcast_to(base[0], (3, 130)), base[:0]):
        out = np.zeros(view.shape, "float32", order="F")
        scale(view, dst=out, factor=-0.5)
        np.testing.assert_array_equal(out, view * -0.5)


def test_wrong_arguments_are_refused(build):
    scale = build(scale_graph(), bind={"factor": 2.0})
    src, dst = np.ones((2, 3), "float32"), np.zeros((2, 3), "float32")
    for arrays, factor, words in [
        ((src.astype("float64"), dst), 2, "src has the wrong element type: f64, and not f32"),
        ((src, dst.astype("bool")), 2, "dst has the wrong element type: bool, and not f32"),
        ((src[0], dst), 2, "src has the wrong number of dimensions: 1, and not 2"),
        ((src, dst), 3, "was bound"),
        ((dst, dst), 2, "src and dst share memory"),
        ((src, np.broadcast_to(dst, (2, 3))), 2, "dst is written.*read-only"),
    ]:
        with pytest.raises(foldry.KernelError, match=words):
            scale(*arrays, factor=factor)
    assert not dst.any()
    with pytest.raises(foldry.KernelError, match="outside"):
        scale(src[:1], dst, factor=2)
    with pytest.raises(TypeError, match="factor: f32"):
        scale(src, dst)
    with pytest.raises(TypeError, match="src must support DLPack"):
        scale([[1.0]], dst, factor=2)


def test_mistakes_in_a_graph_are_refused_where_they_are_made():
    graph = foldry.Graph()
    data, n = graph.buffer("data", "f32", 2), graph.scalar("n", "u8")
    with graph.kernel():
        stale = data[0, 0]
    with pytest.raises(RuntimeError, match="in a kernel"):
        data[0, 0] = 1
    with graph.kernel():
        for mistake, error, words in [
            (lambda: data[0, 0] * n, TypeError, "cast"),
            (lambda: n + 256, OverflowError, "256 does not fit u8"),
            (lambda: n + 0.5, TypeError, "not an integer"),
            (lambda: n / 2, TypeError, "//"),
            (lambda: 0 < n < 4, TypeError, "Graph.when"),
            (lambda: data[0], IndexError, "2 indices"),
            (lambda: n.cast("float"), ValueError, "f32"),
            (lambda: data.store(0, stale + 1), ValueError, "another kernel"),
        ]:
            with pytest.raises(error, match=words):
                mistake()


def test_libraries_are_kept_by_content(client, tmp_path, monkeypatch):
    monkeypatch.setenv("FOLDRY_OBJECT_DIR", str(folder := tmp_path / "objects"))
    result = client.compile(scale_graph(), emit="c", abi="dlpack")
    foldry.load(result)
    (library,) = folder.iterdir()
    inode = library.stat().st_ino
    foldry.load(result)
    assert library.stat().st_ino == inode

    monkeypatch.setenv("FOLDRY_OBJECT_DIR", str(damaged := tmp_path / "damaged"))
    damaged.mkdir()
    (damaged / library.name).write_bytes(b"not a library")
    out = np.zeros((1, 1), "float32")
    foldry.load(result)(np.ones((1, 1), "float32"), out, factor=4)
    assert out == 4

    monkeypatch.setenv("CC", "clang")
    foldry.load(result)
    assert len(list(damaged.iterdir())) == 2
    monkeypatch.setenv("CC", "no-such-compiler")
    with pytest.raises(foldry.BuildError, match=r"no-such-compiler.*set CC"):
        foldry.load(result)
    monkeypatch.setenv("FOLDRY_C_COMPILER", "clang")
    foldry.load(result)
    with pytest.raises(ValueError, match="dlpack"):
        foldry.load(client.compile(scale_graph(), emit="c"))
