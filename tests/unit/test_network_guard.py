import socket
import urllib.request

import pytest


def test_other_hosts_are_out_of_reach():
    with pytest.raises(socket.gaierror, match="may not reach"):
        socket.getaddrinfo("127.0.0.2", 80)
    assert urllib.request.getproxies()["https"].startswith("http://127.0.0.1:")
    assert urllib.request.proxy_bypass("127.0.0.1")
