"""Reports what goes wrong with one of Google's clients as a mistake in the input, and not as a crash."""

from collections.abc import Iterator
from contextlib import contextmanager

from adk_edd.support.errors import InputError, describe_error


@contextmanager
def client_errors(source: str, package: str) -> Iterator[None]:
    """Turn any error into an InputError that names the source. `package` is what to install if an import fails."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    except ImportError:
        raise InputError(f"{source}: reading it needs Google's client: pip install '{package}'") from None
    except Exception as error:  # The clients raise their own errors, and those of google-auth, gRPC and HTTP libraries.
        raise InputError(f"{source}: cannot read it: {' '.join(describe_error(error).split())}") from None
