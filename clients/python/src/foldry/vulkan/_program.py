"""A compiled graph's pipelines, and their dispatch as the signature describes it."""

import contextlib
import math
import weakref
from collections.abc import Sequence
from typing import Any, NamedTuple

from foldry._scalars import TYPE_NAMES, width
from foldry.errors import KernelError
from foldry.v1.graph_signature_pb2 import GraphSignature
from foldry.vulkan._api import DeviceError, failing_to, vk
from foldry.vulkan._device import Device
from foldry.vulkan._inputs import Inputs
from foldry.vulkan._launch import counts
from foldry.vulkan._memory import Buffer, Region, record_clear
from foldry.vulkan._needs import needs
from foldry.vulkan._queue import Submission

_COMPUTE = vk.VK_SHADER_STAGE_COMPUTE_BIT
_STORAGE = vk.VK_DESCRIPTOR_TYPE_STORAGE_BUFFER
_BIND_POINT = vk.VK_PIPELINE_BIND_POINT_COMPUTE
# Ids and indices are i32.
_MOST_INDICES = 2**31 - 1


class Call(NamedTuple):
    """What follows from a call's scalars and descriptors."""

    pushed: bytes
    launches: list[Sequence[int]]
    temporary_sizes: list[int]


class Program:
    """Runs a graph on regions of device memory whose types and shapes the caller has checked."""

    def __init__(self, device: Device, module: bytes, signature: GraphSignature) -> None:
        self.device, self.signature = device, signature
        self._buffers = [use.buffer for use in (*signature.buffers, *signature.temporaries)]
        self._slots = [buffer.slot for buffer in self._buffers]
        if signature.HasField("status_binding"):
            self._slots.append(signature.status_binding)
        self._check_device(module)
        # Commands run in order, so all calls can share these.
        self._temporaries: list[Buffer | None] = [None] * len(signature.temporaries)
        self._last_call: tuple[Inputs, Call] | None = None

        destroy = contextlib.ExitStack()
        weakref.finalize(self, destroy.close).atexit = False
        with failing_to(f"build the pipelines of {signature.name}"):
            self._create_pipelines(module, destroy)

    def _check_device(self, module: bytes) -> None:
        device, signature, needed = self.device, self.signature, needs(module)
        if missing := sorted(needed.features - device.features):
            raise DeviceError(
                f"{signature.name} needs {', '.join(missing)}, which {device.name} lacks; "
                "use other types or operations, or emit C"
            )
        for limit, amount, what in (
            ("maxComputeSharedMemorySize", needed.workgroup_memory, "bytes of workgroup memory"),
            ("maxPushConstantsSize", signature.push_constant_size, "bytes of unbound values"),
            ("maxPerStageDescriptorStorageBuffers", len(self._slots), "buffers"),
            ("maxDescriptorSetStorageBuffers", len(self._slots), "buffers"),
        ):
            device._check_limit(limit, amount, f"the {what} of {signature.name}")
        for dispatch in signature.dispatches:
            what, size = f"the workgroup size of {dispatch.entry_point}", dispatch.workgroup_size
            for axis, length in enumerate(size):
                device._check_limit(f"maxComputeWorkGroupSize[{axis}]", length, what)
            device._check_limit("maxComputeWorkGroupInvocations", math.prod(size), what)

    def _create_pipelines(self, module: bytes, destroy: contextlib.ExitStack) -> None:
        device = self.device._handle
        bindings = [
            vk.VkDescriptorSetLayoutBinding(slot, _STORAGE, 1, _COMPUTE) for slot in self._slots
        ]
        info = vk.VkDescriptorSetLayoutCreateInfo(pBindings=bindings)
        self._set_layout = vk.vkCreateDescriptorSetLayout(device, info, None)
        destroy.callback(vk.vkDestroyDescriptorSetLayout, device, self._set_layout, None)

        pushed = self.signature.push_constant_size
        info = vk.VkPipelineLayoutCreateInfo(
            pSetLayouts=[self._set_layout],
            pPushConstantRanges=[vk.VkPushConstantRange(_COMPUTE, 0, pushed)] if pushed else [],
        )
        self._layout = vk.vkCreatePipelineLayout(device, info, None)
        destroy.callback(vk.vkDestroyPipelineLayout, device, self._layout, None)

        info = vk.VkShaderModuleCreateInfo(codeSize=len(module), pCode=module)
        shader = vk.vkCreateShaderModule(device, info, None)
        destroy.callback(vk.vkDestroyShaderModule, device, shader, None)
        self._pipelines: list[Any] = []
        for dispatch in self.signature.dispatches:
            stage = vk.VkPipelineShaderStageCreateInfo(
                stage=_COMPUTE, module=shader, pName=dispatch.entry_point
            )
            info = vk.VkComputePipelineCreateInfo(stage=stage, layout=self._layout)
            self._pipelines.append(vk.vkCreateComputePipelines(device, None, 1, info, None)[0])
            destroy.callback(vk.vkDestroyPipeline, device, self._pipelines[-1], None)

    def prepare(self, sizes: Sequence[int], inputs: Inputs) -> Call:
        """Checks a call whose arguments have those sizes in bytes, before anything is copied."""
        inputs.check()
        if (last := self._last_call) and last[0][1:] == inputs[1:]:
            call = last[1]
        else:
            call = Call(
                inputs.push_constants(), self._launches(inputs), self._temporary_sizes(inputs)
            )
            self._last_call = inputs, call
        for index, size in enumerate((*sizes, *call.temporary_sizes)):
            self._check_size(index, size)
        return call

    def run(self, arguments: Sequence[Region], call: Call) -> None:
        """Waits for the device only if the graph has an assertion."""
        # A view that starts where Vulkan cannot bind it goes through a buffer of its own.
        alignment = self.device.limits["minStorageBufferOffsetAlignment"]
        bound = [
            Region.allocate(self.device, region.size) if region.offset % alignment else region
            for region in arguments
        ]
        moved = [index for index, region in enumerate(arguments) if bound[index] is not region]
        zeroed = [self._temporary(index, size) for index, size in enumerate(call.temporary_sizes)]
        if asserts := self.signature.HasField("status_binding"):
            zeroed.append(Region.allocate(self.device, 4, mapped=True))

        with self.device._queue.submit([self, arguments, bound, zeroed]) as submission:
            commands = submission.commands
            for index in moved:
                bound[index].record_copy(commands, arguments[index])
            for region in zeroed:
                record_clear(commands, region.buffer)
            if moved or zeroed:
                submission.barrier()
            self._bind(submission, bound + zeroed, call.pushed)
            for pipeline, workgroups in zip(self._pipelines, call.launches, strict=True):
                vk.vkCmdBindPipeline(commands, _BIND_POINT, pipeline)
                vk.vkCmdDispatch(commands, *workgroups)
                submission.barrier()
            for index in moved:
                if self.signature.buffers[index].output:
                    arguments[index].record_copy(commands, bound[index])
        if asserts:
            self.device.synchronize()
            if any(zeroed[-1].buffer.bytes[:4]):
                raise KernelError(f"{self.signature.name}: an assertion failed")

    def _launches(self, inputs: Inputs) -> list[Sequence[int]]:
        launches: list[Sequence[int]] = []
        for dispatch in self.signature.dispatches:
            workgroups = dispatch.workgroup_count or counts(dispatch.launch, inputs)
            if not all(workgroups):
                workgroups = [0, 0, 0]
            for axis, count in enumerate(workgroups):
                what = f"the workgroups of {dispatch.entry_point} along {'xyz'[axis]}"
                most = _MOST_INDICES // dispatch.workgroup_size[axis]
                most = min(most, dispatch.max_workgroups or most)
                if count > most:
                    raise KernelError(f"{what}: {count} is more than the graph allows, {most}")
                self.device._check_limit(f"maxComputeWorkGroupCount[{axis}]", count, what)
            launches.append(workgroups)
        return launches

    def _temporary_sizes(self, inputs: Inputs) -> list[int]:
        sizes = []
        for use in self.signature.temporaries:
            buffer = use.buffer
            elements = (
                math.prod(counts(buffer.size_nodes, inputs)) if buffer.size_nodes else buffer.size
            )
            sizes.append(elements * max(buffer.lanes, 1) * _scalar_bytes(buffer.type))
        return sizes

    def _check_size(self, index: int, size: int) -> None:
        buffer = self._buffers[index]
        self.device._check_limit("maxStorageBufferRange", size, f"the bytes of {buffer.name}")
        if size // _scalar_bytes(buffer.type) > _MOST_INDICES:
            raise KernelError(f"{buffer.name} has 2**31 scalars or more; split it")

    def _temporary(self, index: int, size: int) -> Region:
        buffer = self._temporaries[index]
        # All of it is cleared for each call, so one that is far too large is replaced as well.
        if buffer is None or not size <= buffer.size <= 2 * size + 4096:
            buffer = self._temporaries[index] = Buffer(self.device, size)
        return Region(buffer, 0, size)

    def _bind(self, submission: Submission, regions: Sequence[Region], pushed: bytes) -> None:
        commands = submission.commands
        if pushed:
            values = vk.ffi.from_buffer(pushed)
            vk.vkCmdPushConstants(commands, self._layout, _COMPUTE, 0, len(pushed), values)
        if not regions:
            return
        descriptors = submission.descriptor_set(self._set_layout, len(regions))
        writes = [
            vk.VkWriteDescriptorSet(
                dstSet=descriptors,
                dstBinding=slot,
                descriptorType=_STORAGE,
                pBufferInfo=[vk.VkDescriptorBufferInfo(buffer.handle, offset, size or buffer.size)],
            )
            for slot, (buffer, offset, size) in zip(self._slots, regions, strict=True)
        ]
        vk.vkUpdateDescriptorSets(self.device._handle, len(writes), writes, 0, None)
        vk.vkCmdBindDescriptorSets(
            commands, _BIND_POINT, self._layout, 0, 1, [descriptors], 0, None
        )


def _scalar_bytes(type: Any) -> int:
    return max(width(TYPE_NAMES[type]) // 8, 1)
