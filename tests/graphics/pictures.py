"""Says how much a rendering shows, and where two renderings differ."""

import enum
import struct
from collections.abc import Sequence

from tests.graphics.scene import Scene


class Content(enum.IntEnum):
    BLANK = 0  # nothing was written but zeros, infinities and NaNs
    CONSTANT = 1  # each output has one value all over
    VARIED = 2


def content(scene: Scene, rendered: Sequence[bytes]) -> Content:
    best = Content.BLANK
    for output in scene.outputs:
        before, after, size = (
            scene.buffers[output.buffer],
            rendered[output.buffer],
            output.item_size,
        )
        starts = range(0, len(before), size)
        written = [at for at in starts if before[at : at + size] != after[at : at + size]]
        if output.coverage_only:
            shown = Content.VARIED if 0 < len(written) < len(starts) else Content.BLANK
        else:
            values = {
                _telling_words(before[at : at + size], after[at : at + size]) for at in written
            }
            shown = Content(min(len(values), 2)) if any(map(any, values)) else Content.BLANK
        best = max(best, shown)
    return best


def _words(data: bytes) -> tuple[int, ...]:
    padded = data + bytes(-len(data) % 4)
    return struct.unpack(f"<{len(padded) // 4}I", padded)


def _telling_words(before: bytes, after: bytes) -> tuple[int, ...]:
    """An item's words, with 0 for each that is unchanged or that almost any code could give."""
    exponent, negative_zero = 0x7F800000, 0x80000000
    return tuple(
        0 if new in (old, negative_zero) or new & exponent == exponent else new
        for old, new in zip(_words(before), _words(after), strict=True)
    )


def difference(scene: Scene, expected: Sequence[bytes], actual: Sequence[bytes]) -> str | None:
    """Describes the first buffer or image in which any bit differs."""
    for name, old, new in zip(scene.names, expected, actual, strict=True):
        if old != new:
            pairs = enumerate(zip(_words(old), _words(new), strict=True))
            changed = [(index, *pair) for index, pair in pairs if pair[0] != pair[1]]
            index, was, became = changed[0]
            return (
                f"{len(changed)} of {len(_words(old))} words of {name} differ; "
                f"word {index} was {_describe(was)} and is {_describe(became)}"
            )
    return None


def _describe(word: int) -> str:
    (as_float,) = struct.unpack("<f", struct.pack("<I", word))
    return f"{word:#010x} ({as_float:.9g})"
