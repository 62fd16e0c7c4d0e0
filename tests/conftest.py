"""Keep every test, and the processes that it starts, on one thread and off all networks."""

import os
import socket

import pytest

# Before any numerical library is imported: a pool of threads does not survive a fork.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
# Otherwise every job would compile the library again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

LOOPBACK = ("127.0.0.1", "localhost", "::1")
# Nothing listens on the discard port, so an HTTP client in another process fails at once.
DEAD_END = "http://127.0.0.1:9"
PROXIES = {
    **dict.fromkeys(("http_proxy", "https_proxy"), DEAD_END),
    "no_proxy": ",".join(LOOPBACK),
}


@pytest.fixture(autouse=True, scope="session")
def online_environment():
    """Block the network. Gives the earlier environment, for opt-in tests that install software."""
    before, look_up = dict(os.environ), socket.getaddrinfo

    def loopback_only(host, *arguments, **options):
        if host not in (None, *LOOPBACK):
            raise socket.gaierror(socket.EAI_NONAME, f"tests may not reach {host}")
        return look_up(host, *arguments, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(socket, "getaddrinfo", loopback_only)
        for name, value in PROXIES.items():
            patch.setenv(name, value)
            patch.setenv(name.upper(), value)
        yield before
