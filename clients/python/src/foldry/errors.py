"""The package's exceptions. Each takes only its message, so that it can cross processes."""


class FoldryError(Exception):
    """The base of all that Foldry raises."""


class CompileError(FoldryError):
    """The source or an option is wrong, or the job asks for what the server cannot do."""


class LimitError(FoldryError):
    """The job passed one of the server's limits on size or memory."""


class DeadlineError(FoldryError, TimeoutError):
    """The client's timeout or the server's limit on a job's time ran out."""


class UnavailableError(FoldryError, ConnectionError):
    """The server stayed unreachable or overloaded through every retry."""


class AuthenticationError(FoldryError):
    """The server refused the token."""


class ServerError(FoldryError):
    """The server met a fault of its own, such as a job that crashes workers."""


class BuildError(FoldryError):
    """The system's C compiler is missing or failed, or this machine cannot load a library."""


class KernelError(FoldryError):
    """A compiled kernel refused its arguments, or one of its assertions failed."""
