"""Loaded by every Python process of the test suite: sockets may reach this machine only.

With SOCKETS_FORBIDDEN set, opening any network socket ends the process with status 99.
"""

import os
import sys


def _local(host):
    host = host.decode() if isinstance(host, bytes) else host
    return host in (None, "", "localhost", "::1") or (host.startswith("127.") and host.replace(".", "").isdigit())


def _guard(event, args):
    if event in ("socket.connect", "socket.sendto") and isinstance(args[1], tuple):
        host = args[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = args[0]
    else:
        return
    if os.environ.get("SOCKETS_FORBIDDEN"):
        os._exit(99)
    if not _local(host):
        import socket

        raise socket.gaierror(socket.EAI_NONAME, f"the tests may not reach {host}")


sys.addaudithook(_guard)
