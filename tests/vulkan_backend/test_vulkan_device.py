"""Choosing a device, and refusing what its features and limits do not allow."""

import re
import sys

import foldry
import numpy as np
import pytest
from foldry import vulkan
from foldry.vulkan._needs import needs

from tests.e2e.harness import ROOT
from tests.support import khronos
from tests.support.commands import run


def floats(*widths):
    modes = "SignedZeroInfNanPreserve", "RoundingModeRTE"
    return {f"shader{mode}Float{width}" for mode in modes for width in widths}


def subgroup(kind):
    return {f"VK_SUBGROUP_FEATURE_{kind}_BIT"}


LOAD, SHARED = "%v = load @x, 1\n", "%v = load @x, 1\n%old = atomic_add @w, 0, %v"
NEEDS = [
    ("i32", LOAD + "%old = atomic_add @x, 1, %v", set()),
    ("bool", "%old = load @x, 1", {"shaderInt8", "storageBuffer8BitAccess"}),
    ("bf16", "%old = load @x, 1", {"shaderInt16", "storageBuffer16BitAccess"} | floats(32)),
    ("f16", "%old = load @x, 1", {"shaderFloat16", "storageBuffer16BitAccess"} | floats(16)),
    ("f64", "%old = load @x, 1", {"shaderFloat64"} | floats(64)),
    ("u64", "%old = atomic_max @x, 1, 5", {"shaderInt64", "shaderBufferInt64Atomics"}),
    ("i64", SHARED, {"shaderInt64", "shaderSharedInt64Atomics"}),
    ("f32", "%old = atomic_add @x, 1, 5", {"shaderBufferFloat32AtomicAdd"} | floats(32)),
    ("f32", SHARED, {"shaderSharedFloat32AtomicAdd"} | floats(32)),
    ("i32", LOAD + "%old = subgroup_shuffle %v, 0", subgroup("BASIC") | subgroup("SHUFFLE")),
    (
        "i64",
        LOAD + "%old = subgroup_add %v",
        {"shaderInt64", "shaderSubgroupExtendedTypes"} | subgroup("ARITHMETIC"),
    ),
    (
        "u64",
        LOAD + "%set = ne %v, 0\n%old = subgroup_ballot %set",
        {"shaderInt64"} | subgroup("BALLOT"),
    ),
]


@pytest.mark.parametrize(("type", "body", "features"), NEEDS)
def test_each_needed_feature_is_found_and_named(compiled, monkeypatch, type, body, features):
    result = compiled(
        f"buffer @x {type} slot 0 rank 1\nworkgroup @w {type} size 1\n"
        f"kernel k\n{body}\nstore @x, 0, %old\nend"
    )
    assert needs(result.artifact).features == features
    foldry.load(result)(vulkan.zeros([2], type))
    device, page = vulkan.device(), (ROOT / "docs/graph-vulkan.md").read_text()
    all_features = device.features
    for feature in features:
        assert re.sub(r"(?<=[a-zE]Float)\d+$", "N", feature) in page or feature in page
        monkeypatch.setattr(device, "features", all_features - {feature})
        with pytest.raises(vulkan.DeviceError, match=f"main needs {feature}, which llvmpipe"):
            foldry.load(result)


def test_workgroup_memory_is_counted_for_each_dispatch(load):
    def graph(size):
        kernel = (
            "kernel {0}\n%i = load @x, 0\nstore @{0}, %i, 1\n%v = load @{0}, 1\n"
            "store @x, 1, %v\nend\n"
        )
        return (
            f"buffer @x i32 slot 0 rank 1\nworkgroup @a i32 size {size}\n"
            f"workgroup @b i32 size {size}\n{kernel.format('a')}{kernel.format('b')}"
        )

    most = vulkan.device().limits["maxComputeSharedMemorySize"] // 4
    x = np.array([1, 0], np.int32)
    load(graph(most))(x)
    assert x.tolist() == [1, 1]
    with pytest.raises(vulkan.DeviceError, match="maxComputeSharedMemorySize"):
        load(graph(most + 1))


def test_push_constants_are_limited(load):
    count = vulkan.device().limits["maxPushConstantsSize"] // 4 + 1
    with pytest.raises(vulkan.DeviceError, match=f"{count * 4} .* maxPushConstantsSize"):
        load("".join(f"scalar @s{n} i32\n" for n in range(count)) + "kernel k\nend")


def test_launches_are_limited(load):
    count = load(
        "buffer @x i32 slot 0 rank 0\nscalar @n i32\nkernel k\nlaunch 1, @n\n"
        "%old = atomic_add @x, 0, 1\nend"
    )
    most, x = vulkan.device().limits["maxComputeWorkGroupCount[1]"], np.zeros((), np.int32)
    with pytest.raises(vulkan.DeviceError, match=r"k along y: .*maxComputeWorkGroupCount\[1\]"):
        count(x, n=most + 1)
    count(x, n=-1)
    count(x, n=most)
    assert x == most


@pytest.mark.parametrize(
    ("limit", "enough"),
    [
        ("maxComputeWorkGroupInvocations", 32),
        ("maxComputeWorkGroupSize[2]", 8),
        ("maxPerStageDescriptorStorageBuffers", 1),
        ("maxDescriptorSetStorageBuffers", 1),
        ("maxStorageBufferRange", 400),
        ("maxMemoryAllocationSize", 400),
    ],
)
def test_limits_that_lavapipe_has_to_spare(load, monkeypatch, limit, enough):
    graph = "buffer @x i32 slot 0 rank 1\nkernel k size 4 1 8\n%old = atomic_add @x, 0, 1\nend"
    x = np.zeros(100, np.int32)
    monkeypatch.setitem(vulkan.device().limits, limit, enough - 1)
    with pytest.raises(vulkan.DeviceError, match=re.escape(f"whose {limit} is {enough - 1}")):
        load(graph)(x)
    monkeypatch.setitem(vulkan.device().limits, limit, enough)
    load(graph)(x)
    assert x[0] == 32


def test_the_number_of_buffers_is_limited(monkeypatch):
    device = vulkan.device()
    monkeypatch.setitem(device.limits, "maxMemoryAllocationCount", len(device._allocations) + 2)
    for _ in range(50):
        vulkan.zeros([1], "u8")
    with pytest.raises(vulkan.DeviceError, match="maxMemoryAllocationCount"):
        [vulkan.zeros([1], "u8") for _ in range(50)]


def test_a_device_is_chosen_by_number_or_name(monkeypatch):
    assert vulkan.device("LLVMpipe") is vulkan.device(0) is vulkan.device()
    monkeypatch.setenv("FOLDRY_VULKAN_DEVICE", "abacus")
    with pytest.raises(vulkan.DeviceError, match="'abacus'; the devices are 0: llvmpipe"):
        vulkan.device()


def test_a_missing_driver_is_reported(tmp_path):
    env = khronos.lavapipe_environment() | {"VK_ICD_FILENAMES": str(tmp_path / "none.json")}
    done = run(
        sys.executable, "-c", "from foldry import vulkan; vulkan.device()", env=env, status=1
    )
    assert "DeviceError: Vulkan failed to find a driver" in done.stderr
