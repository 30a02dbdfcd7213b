# Every call releases the GIL. It raises ValueError for a wrong source or option, OverflowError past
# a limit, and RuntimeError for a fault of the compiler's own. Messages of foldry.v1 are serialized.

class Source:
    """A module or a graph, read once for all its variants. Threads that share one take turns."""

    def __init__(self, source: bytes, /) -> None: ...
    def compile(self, options: bytes, /) -> tuple[bytes, bytes, list[bytes]]:
        """Returns the artifact, the Signature and each Diagnostic."""

def inspect(source: bytes, /) -> bytes:
    """Returns the Signature of the source as it is."""
