"""Steps through the kernels that realise a tensor."""

from collections.abc import Iterator
from dataclasses import dataclass

from tinygrad import Tensor
from tinygrad.device import Buffer
from tinygrad.engine.realize import compile_linear, resolve_params, run_linear
from tinygrad.uop import Ops
from tinygrad.uop.ops import UOp


@dataclass(frozen=True)
class Launch:
    program: UOp
    buffers: list[Buffer]
    variables: dict[str, int]
    call: UOp

    @property
    def source(self) -> str:
        return str(self.program.src[2].arg)

    def run(self) -> None:
        run_linear(UOp(Ops.LINEAR, src=(self.call,)), self.variables, jit=True)


def launches(tensor: Tensor) -> Iterator[Launch]:
    """Makes the copies, and yields each kernel for the caller to run."""
    linear, variables = tensor.linear_with_vars()
    for call in compile_linear(linear).src:
        program = call.src[0]
        if program.op is not Ops.PROGRAM:
            Launch(program, [], variables, call).run()
            continue
        arguments = [argument.buffer for argument in resolve_params(call, ())]
        buffers = [arguments[slot] for slot in program.arg.globals]
        allocated = [buffer.ensure_allocated() for buffer in buffers if isinstance(buffer, Buffer)]
        yield Launch(program, allocated, variables, call)
