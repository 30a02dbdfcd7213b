"""Each program against NumPy, and each of its kernels on lavapipe against the C."""

import numpy as np
import pytest
from foldry.tinygrad.translate import scalar_name
from foldry.v1 import graph_pb2
from foldry.vulkan._inputs import Inputs
from foldry.vulkan._launch import counts
from google.protobuf import text_format
from tinygrad import Context

from tests.support import khronos, vulkan
from tests.tinygrad_bridge.launches import launches
from tests.tinygrad_bridge.tensor_programs import PROGRAMS, Data

TOLERANCES = {"float16": 2e-3, "float32": 1e-5, "float64": 1e-13}


def assert_agree(got, expected):
    assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
    if tolerance := TOLERANCES.get(got.dtype.name):
        np.testing.assert_allclose(got, expected, rtol=tolerance, atol=tolerance)
    else:
        np.testing.assert_array_equal(got, expected)


def run_on_lavapipe(client, graph, launch):
    result = client.compile(graph)
    khronos.validate(result.artifact)
    signature = result.signature.graph
    scalars = {
        scalar_name(variable.arg.slot, variable.expr): launch.variables[variable.expr]
        for variable in launch.program.arg.vars
    }
    push = bytearray(signature.push_constant_size)
    for field in signature.push_constants:
        value = scalars[field.name].to_bytes(field.size, "little", signed=True)
        push[field.offset : field.offset + field.size] = value
    (dispatch,) = signature.dispatches
    groups = counts(
        dispatch.launch, Inputs(signature, [], [scalars[s.name] for s in signature.scalars])
    )
    # Lowered for a CPU, tinygrad asks for one workgroup, and the outer loops become the launch.
    asked, group_size = launch.program.arg.launch_dims(launch.variables)
    assert tuple(dispatch.workgroup_size) == group_size
    assert asked in (tuple(groups), (1, 1, 1))
    bindings = [vulkan.Binding(0, use.buffer.slot, i) for i, use in enumerate(signature.buffers)]
    return vulkan.run(
        [bytes(buffer.as_memoryview()) for buffer in launch.buffers],
        [vulkan.Dispatch(result.artifact, bindings, dispatch.entry_point, bytes(push), {}, groups)],
    )


def check(client, name, lowering):
    """Returns the program's graphs."""
    program, graphs = PROGRAMS[name], []
    arrays = program.inputs(Data())
    with Context(DEV=f"FOLDRY:{lowering}"):
        tensor = program.tensor(arrays, "FOLDRY")
        for launch in launches(tensor):
            graphs.append(text_format.Parse(launch.source, graph_pb2.Graph()))
            from_vulkan = run_on_lavapipe(client, graphs[-1], launch)
            launch.run()
            for data, buffer in zip(from_vulkan, launch.buffers, strict=True):
                dtype = np.dtype(buffer.dtype.fmt or f"u{buffer.dtype.itemsize}")
                assert_agree(
                    np.frombuffer(data, dtype), np.frombuffer(buffer.as_memoryview(), dtype)
                )
        assert_agree(tensor.numpy(), np.asarray(program.numpy(*arrays)))
    assert graphs, "the program needs no kernel"
    return graphs


@pytest.mark.parametrize("lowering", ["CPU", "GPU"])
@pytest.mark.parametrize("name", PROGRAMS)
def test_program(client, name, lowering):
    check(client, name, lowering)


def test_the_gpu_lowering_has_workgroups_their_memory_and_barriers(client):
    (graph,) = check(client, "sum_rows", "GPU")
    used = {graph_pb2.Opcode.Name(node.op) for node in graph.kernels[0].nodes}
    assert used >= {"OPCODE_WORKGROUP_ID", "OPCODE_LOCAL_ID", "OPCODE_BARRIER"}
    assert graph_pb2.MEMORY_SPACE_WORKGROUP in {buffer.space for buffer in graph.buffers}
