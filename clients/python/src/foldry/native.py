"""Calls a graph that was compiled for this processor on arrays that speak DLPack."""

import contextlib
import ctypes
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from foldry import _calls, _cc, _library, _threads
from foldry._dlpack import Borrowed, DLTensor, as_bfloat, layout, type_name
from foldry._scalars import TYPE_NAMES, to_int64
from foldry.errors import BuildError, KernelError
from foldry.jobs import Result
from foldry.v1 import options_pb2
from foldry.v1.graph_pb2 import SCALAR_TYPE_BF16
from foldry.v1.graph_signature_pb2 import BufferSignature, GraphSignature
from foldry.v1.signature_pb2 import Platform

if TYPE_CHECKING:
    from foldry import vulkan

_SPIRV = (options_pb2.EMIT_UNSPECIFIED, options_pb2.EMIT_SPIRV)
_NATIVE = (options_pb2.EMIT_C, options_pb2.EMIT_SHARED_LIBRARY)

# The values of halide_error_code_t that generated C returns.
_WRONG_TYPE, _NOT_AS_BOUND, _WRONG_RANK = -3, -8, -43
_FAILURES = {
    _WRONG_TYPE: "an array has the wrong element type",
    -4: "an index is outside its array",
    -5: "a temporary would have 2**31 elements or more",
    -6: "an array's extent or stride does not fit 32 bits",
    _NOT_AS_BOUND: "an argument differs from the value that was bound",
    -9: "a scalar is below its range",
    -10: "a scalar is above its range",
    -11: "out of memory",
    -24: "an array is not aligned to its elements",
    -27: "an assertion failed",
    -34: "an array has no data",
    -42: "an array is not in host memory",
    _WRONG_RANK: "an array has the wrong number of dimensions",
}


class Kernel:
    """A compiled graph, loaded into this process. Make one with `load`.

    Pass the buffers by position or by name, and the scalars by name. The call releases the GIL.
    """

    def __init__(
        self,
        source: bytes,
        signature: GraphSignature,
        *,
        platform: Platform | None = None,
        threads: int | None = None,
    ) -> None:
        """`source` is C, or a shared library if `platform` names a target."""
        self.signature = signature
        library = (
            _library.load(source, platform) if platform and platform.target else _cc.load(source)
        )
        argtypes = [
            *[ctypes.POINTER(DLTensor)] * len(signature.buffers),
            *[ctypes.c_int64] * len(signature.scalars),
        ]
        self._function = _threads.entry_point(library, signature.c_function, argtypes, threads)

    def __repr__(self) -> str:
        return _calls.describe(self.signature)

    def __call__(self, /, *arrays: Any, **named: Any) -> None:
        buffers, scalars = self.signature.buffers, self.signature.scalars
        named = _calls.by_name(self.signature, arrays, named)
        borrowed = [self._borrow(use, named[use.buffer.name]) for use in buffers]
        _calls.check_distinct(self.signature, (_start(array.tensor) for array in borrowed))
        self._run(
            [array.tensor for array in borrowed],
            [to_int64(TYPE_NAMES[scalar.type], named[scalar.name]) for scalar in scalars],
        )

    def _run(self, tensors: Sequence[DLTensor], scalars: Sequence[int]) -> None:
        if code := self._function(*tensors, *scalars):
            raise KernelError(f"{self!r}: {self._cause(code, tensors)} (code {code})")

    def _cause(self, code: int, tensors: Sequence[DLTensor]) -> str:
        """The C returns only a code, so this finds an array that does not fit again."""
        for use, tensor in zip(self.signature.buffers, tensors, strict=True):
            misfit = _calls.misfit(use.buffer, type_name(tensor), tensor.ndim)
            if misfit and code in (_WRONG_TYPE, _WRONG_RANK):
                return misfit
            if code == _NOT_AS_BOUND:
                shape, strides = layout(tensor)
                if unlike := _calls.unlike_bound(use.buffer, shape, strides):
                    return unlike
        return _FAILURES.get(code, "it failed")

    def _borrow(self, use: BufferSignature, given: Any) -> Borrowed:
        name = use.buffer.name
        if not hasattr(given, "__dlpack__"):
            raise TypeError(f"{self!r}: {name} must support DLPack, as a NumPy array does")
        array = Borrowed(given)
        if use.output and array.read_only:
            raise KernelError(f"{self!r}: {name} is written, but the array is read-only")
        if use.buffer.type == SCALAR_TYPE_BF16 and type_name(array.tensor).startswith("u16"):
            array.tensor = as_bfloat(array.tensor)
        return array


def _start(tensor: DLTensor) -> int | None:
    is_empty = not all(tensor.shape[d] for d in range(tensor.ndim))
    return None if is_empty else (tensor.data or 0) + tensor.byte_offset


@contextlib.contextmanager
def server_notes(result: Result) -> Iterator[None]:
    """Adds to a failed build the result's notes, which say why the server did not build it."""
    try:
        yield
    except BuildError as cause:
        notes = [note.message for note in result.diagnostics]
        raise BuildError("\n".join([str(cause), *notes])) from None


def load(
    result: Result, *, threads: int | None = None, device: "vulkan.Device | str | int | None" = None
) -> "Kernel | vulkan.Kernel":
    """Makes a compiled graph a function, which runs what the server sent.

    A shared library is loaded, and C is built with the system's compiler. Those run on `threads`:
    by default FOLDRY_THREADS, or else every core. SPIR-V runs on a Vulkan `device`.
    """
    if not hasattr(result, "job"):
        raise TypeError("load takes a result of Client.compile, which has the graph's signature")
    options, signature = result.job._message.options, result.signature
    if options.emit in _SPIRV and signature.HasField("graph"):
        if threads is not None:
            raise ValueError("threads applies to C and shared libraries, and this is SPIR-V")
        from foldry import vulkan  # It needs a binding and a loader, which others may lack.

        chosen = device if isinstance(device, vulkan.Device) else vulkan.device(device)
        return vulkan.Kernel(result.artifact, signature.graph, chosen)
    if options.emit not in _NATIVE or options.abi != options_pb2.ABI_DLPACK:
        raise ValueError(
            'only a graph can be loaded: as SPIR-V, or with abi="dlpack" and emit="shared_library" '
            'or "c", which Client.compile_native chooses'
        )
    if device is not None:
        raise ValueError('device applies to SPIR-V; compile the graph with emit="spirv"')
    with server_notes(result):
        return Kernel(
            result.artifact, signature.graph, platform=signature.platform, threads=threads
        )
