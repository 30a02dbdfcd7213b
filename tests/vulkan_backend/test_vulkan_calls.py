"""What a graph that is loaded onto lavapipe computes, and the arguments that it refuses."""

import gc
import sys
from concurrent.futures import ThreadPoolExecutor

import foldry
import numpy as np
import pytest
from foldry import vulkan

from tests.e2e.harness import ROOT
from tests.support import khronos
from tests.support.commands import code_blocks, run

EXAMPLES = ROOT / "examples"

# y = a * x + y, with any strides.
AXPY = """name axpy
buffer @x i32 slot 0 rank 1
buffer @y i32 slot 7 rank 1
scalar @a i32 range -5 100
kernel axpy size 8
  %padded = add @y.extent.0, 7
  %workgroups = div %padded, 8
  launch %workgroups
  %i = global_id x
  %inside = lt %i, @y.extent.0
  %from = mul %i, @x.stride.0
  %to = mul %i, @y.stride.0
  %x = load @x, %from, %inside
  %y = load @y, %to, %inside
  %product = mul %x, @a
  %sum = add %product, %y
  store @y, %to, %sum, %inside
end"""


@pytest.fixture(scope="module")
def axpy(load):
    return load(AXPY)


def ints(count):
    return np.arange(count, dtype=np.int32)


def test_the_page_runs_from_top_to_bottom(server, tmp_path):
    (tmp_path / "page.py").write_text("\n".join(code_blocks("graph-vulkan.md", "python")))
    env = {"FOLDRY_SERVER": server.address, **khronos.lavapipe_environment()}
    assert "llvmpipe" in run(sys.executable, tmp_path / "page.py", cwd=ROOT, env=env).stdout


@pytest.mark.parametrize("fuse", [False, True])
def test_later_dispatches_see_what_earlier_ones_stored(load, fuse):
    x = np.random.default_rng(1).normal(size=(9, 70)).astype(np.float32)
    lengths, y = np.zeros(9, np.float32), np.zeros_like(x)
    normalize = load(EXAMPLES / "normalize.kg", fuse=fuse, bind={"columns": 70})
    normalize(x, lengths, y, rows=9, columns=70)
    np.testing.assert_allclose(y, x / np.linalg.norm(x, axis=1, keepdims=True), rtol=1e-5)


def test_bytes_and_atomics(load):
    data = np.random.default_rng(2).integers(0, 256, 3001, np.uint8)
    counts = np.ones(256, np.uint32)
    load(EXAMPLES / "histogram.kg")(data, counts=counts)
    np.testing.assert_array_equal(counts, np.bincount(data, minlength=256))


def test_a_transposed_and_mirrored_image(load):
    image = np.random.default_rng(3).random((11, 19), np.float32).T[::-1]
    blurred = np.zeros((19, 22), np.float32)[:, ::-2]
    load(EXAMPLES / "blur.kg")(image, blurred)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(image, 1, "edge"), (3, 3))
    np.testing.assert_allclose(blurred, windows.mean((2, 3)), rtol=1e-5)


def test_what_lies_between_an_outputs_elements_stays(axpy):
    both = ints(20)
    axpy(both[::2], both[1::2], a=10)
    assert both[::2].tolist() == list(range(0, 20, 2))
    assert both[1::2].tolist() == [11 * n + 1 for n in range(0, 20, 2)]


def test_broadcast_and_empty_arrays(axpy):
    y = ints(3)
    axpy(np.broadcast_to(np.int32(4), 3), y, a=-5)
    assert y.tolist() == [-20, -19, -18]
    axpy(ints(0), y[:0], a=1)
    empty = vulkan.zeros([0], "i32")
    axpy(empty, empty, a=1)
    assert (y.tolist(), empty.numpy().tolist()) == ([-20, -19, -18], [])


def test_arrays_stay_on_the_device_between_calls(axpy):
    source = ints(1000)
    x, y = vulkan.array(source), vulkan.zeros([1000], "i32")
    source[:] = 0
    for a in range(100):
        axpy(x, y, a=a)
    np.testing.assert_array_equal(y.numpy(), ints(1000) * sum(range(100)))
    y.copy_from(ints(1000)[::-1])
    axpy(x, y, a=1)
    y.copy_to(source)
    assert (source == 999).all()


def test_threads_share_a_kernel(axpy):
    def work(size):
        x, y = vulkan.array(ints(size)), vulkan.zeros([size], "i32")
        for _ in range(40):
            axpy(x, y, a=2)
        np.testing.assert_array_equal(y.numpy(), ints(size) * 80)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, [5, 50, 500, 5000]))


def test_memory_outlives_its_commands_and_no_more(compiled):
    device = vulkan.device()
    device.synchronize()
    gc.collect()
    before = len(device._allocations)
    y = vulkan.zeros([100_000], "i32")
    foldry.load(compiled(AXPY))(vulkan.array(ints(100_000)), y, a=3)
    np.testing.assert_array_equal(y.numpy(), ints(100_000) * 3)
    assert len(device._allocations) == before + 1


@pytest.mark.parametrize(
    ("type", "dtype", "value"),
    [
        ("bool", "bool", True),
        ("i8", "int8", -128),
        ("u16", "uint16", 65535),
        ("i64", "int64", -(2**63)),
        ("u64", "uint64", 2**64 - 1),
        ("f16", "float16", -1.5),
        ("f64", "float64", 0.1),
        ("bf16", "float32", -(2.0**100)),
    ],
)
def test_scalars_and_arrays_of_each_width(load, type, dtype, value):
    fill = load(
        f"buffer @out {type} slot 0 rank 1\nscalar @a u8\nscalar @b {type}\n"
        "kernel k\nstore @out, @a, @b\nend"
    )
    out = vulkan.zeros([3], type)
    fill(out, a=2, b=value)
    assert (out.numpy().dtype, out.numpy().tolist()) == (dtype, [0, 0, value])


def test_vectors_are_a_last_dimension_on_the_host(load):
    double = load(
        "buffer @v f32x3 slot 0 rank 1\nkernel k\n%v = load @v, 1\n%w = add %v, %v\n"
        "store @v, 1, %w\nend"
    )
    vectors = vulkan.zeros([2], "f32x3")
    vectors.copy_from(np.arange(6, dtype=np.float32).reshape(2, 3))
    double(vectors)
    assert vectors.numpy().tolist() == [[0, 1, 2], [6, 8, 10]]


def test_a_graph_without_buffers(load):
    check = load("scalar @n i32\nkernel k\n%good = lt @n, 3\nassert %good\nend")
    check(n=2)
    with pytest.raises(foldry.KernelError, match="an assertion failed"):
        check(n=3)
    check(n=2)
    load("kernel k\nend")()


def test_temporaries_are_zero_at_each_call(load):
    reverse = load("""buffer @x i32 slot 0 rank 1
        temporary @t i32 size @x.extent.0
        kernel save
          launch @x.extent.0
          %i = global_id x
          %v = load @x, %i
          %old = atomic_add @t, %i, %v
        end
        kernel restore
          launch @x.extent.0
          %i = global_id x
          %last = sub @x.extent.0, 1
          %j = sub %last, %i
          %v = load @t, %j
          store @x, %i, %v
        end""")
    assert len(reverse.signature.temporaries) == 1
    for size in (5, 5, 3000, 0, 7):
        x = ints(size)
        reverse(x)
        np.testing.assert_array_equal(x, ints(size)[::-1])


def test_a_temporary_follows_a_shape_that_no_kernel_uses(load):
    keep = load("""buffer @shape i32 slot 0 rank 1
        buffer @x i32 slot 1 rank 1
        temporary @t i32 size @shape.extent.0
        kernel save
          %at = load @x, 0
          store @t, %at, 7
        end
        kernel restore
          %at = load @x, 0
          %v = load @t, %at
          store @x, 0, %v
        end""")
    for size in (1, 5000):
        keep(vulkan.zeros([size], "i32"), x := vulkan.array(np.array([size - 1], "int32")))
        assert x.numpy() == [7]


@pytest.mark.parametrize("options", [{}, {"emit": "c", "abi": "dlpack"}])
def test_u16_stands_for_bf16(load, options):
    double = load(
        """buffer @x bf16 slot 0 rank 1
        kernel k size 2
          %i = global_id x
          %v = load @x, %i
          %w = add %v, %v
          store @x, %i, %w
        end""",
        **options,
    )
    double(bits := np.array([0x3F80, 0xC040], "uint16"))
    assert bits.tolist() == [0x4000, 0xC0C0]
    with pytest.raises(foldry.KernelError, match="f32, and not bf16 or its bits as u16"):
        double(np.ones(2, "float32"))


def test_an_array_of_bf16_takes_floats():
    array = vulkan.zeros([5], "bf16")
    array.copy_from(np.array([1 + 2**-8, 1 + 3 * 2**-8, -3.4e38, 3.14159, np.nan], "float32"))
    np.testing.assert_array_equal(array.numpy(), [1, 1 + 2**-6, -np.inf, 3.140625, np.nan])


@pytest.mark.parametrize("options", [{}, {"emit": "c", "abi": "dlpack"}])
def test_a_stride_that_is_not_the_bound_one_is_named(load, options):
    kernel = load("buffer @x i32 slot 0 rank 1\nbind @x.stride.0 1\nkernel k\nend", **options)
    with pytest.raises(foldry.KernelError, match=r"x.stride.0 is 2, .* bound(,| to) 1"):
        kernel(ints(6)[::2])


def read_only(array):
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    ("x", "y", "a", "message"),
    [
        (np.zeros(3), ints(3), 1, "x has the wrong element type: f64, and not i32"),
        (ints(3), ints(4).reshape(2, 2), 1, "y has the wrong number of dimensions: 2, and not 1"),
        (ints(3), read_only(ints(3)), 1, "y is written, but the array is read-only"),
        (ints(3), ints(3), -6, "a is -6, below its range, which starts at -5"),
        (ints(3), ints(3), 101, "a is 101, above its range, which ends at 100"),
        (
            ints(1),
            np.lib.stride_tricks.as_strided(ints(1), [2**31], [0]),
            1,
            "y.extent.0 is 2147483648, which does not fit 32 bits",
        ),
    ],
    ids=["type", "rank", "read-only", "below", "above", "extent"],
)
def test_a_wrong_argument_is_named(axpy, x, y, a, message):
    with pytest.raises(foldry.KernelError, match=message):
        axpy(x, y, a=a)


def test_other_wrong_calls(axpy):
    on_device, on_host = vulkan.zeros([3], "i32"), ints(3)
    for array in (on_device, on_host):
        with pytest.raises(foldry.KernelError, match="x and y share memory"):
            axpy(array, array, a=1)
    with pytest.raises(foldry.KernelError, match="x has the wrong element type: u8, and not i32"):
        axpy(vulkan.zeros([3], "u8"), on_device, a=1)
    with pytest.raises(TypeError, match="x must support DLPack"):
        axpy([1, 2, 3], on_device, a=1)
    with pytest.raises(TypeError, match=r"got 2 arrays and the names \['b'\]"):
        axpy(on_host, on_device, b=1)
    with pytest.raises(ValueError, match=r"i32 of shape \(4,\), and not i32 of shape \(3,\)"):
        on_device.copy_from(ints(4))
    with pytest.raises(ValueError, match="unknown type 'float'"):
        vulkan.zeros([3], "float")


def test_bound_values_are_checked(load):
    bound = load(AXPY, bind={"a": 2, "x.stride.0": 1})
    y = ints(3)
    bound(ints(3), y, a=2)
    assert y.tolist() == [0, 3, 6]
    with pytest.raises(foldry.KernelError, match="a is 3, but was bound to 2"):
        bound(ints(3), y, a=3)
    with pytest.raises(foldry.KernelError, match=r"x\.stride\.0 is 2, but was bound to 1"):
        bound(ints(6)[::2], y, a=2)
    # Its copy runs forwards, and so has the stride that was bound.
    bound(ints(3)[::-1], y, a=2)
    assert y.tolist() == [4, 5, 6]
    with pytest.raises(foldry.KernelError, match=r"x\.stride\.0 is bound to -1"):
        load(AXPY, bind={"x.stride.0": -1})


def test_a_launch_past_the_graphs_promise_is_refused(load):
    promised = load(AXPY, max_workgroups=2)
    promised(ints(16), ints(16), a=1)
    with pytest.raises(foldry.KernelError, match="3 is more than the graph allows, 2"):
        promised(ints(17), ints(17), a=1)
