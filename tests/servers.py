"""Loopback mirrors that misbehave in the ways that real ones do, and proxies. The benchmarks use them too."""

import gzip
import math
import re
import select
import socket
import ssl
import struct
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

PAGE = b"\n\n<html><head><title>Sign in to the network</title></head></html>"


@dataclass
class Manner:
    rate: float = 0  # bytes a second on each connection; 0 is unlimited
    latency: float = 0
    silent: bool = False
    reset: bool = False
    page: bytes = b""  # sent with 200 in place of everything
    statuses: list = field(default_factory=list)  # answered first, one a request
    status: int = 0  # answered always
    retry_after: str = ""
    corrupt: str = ""  # in files whose name holds this, every 997th byte is wrong
    ranges: str = "yes"  # or: no, as-200, early, short, late, unless-gzip
    cut_after: int = 0
    stall_after: int = 0
    stall_at: float = math.inf  # seconds after its first request, from when no connection gets another byte
    length: bool = True
    encoding: str = ""  # label: only says gzip; real: compresses the whole; slices: compresses each range
    junk: int = 0  # bytes after the file
    most_connections: int = 0
    refusal: int = 503  # for connections past that
    authorization: str = ""
    redirect: str = ""
    refuses_libraries: bool = False
    range_refusal: int = 0  # the status for any request with a Range header
    missing: int = 404  # the status for a path that it does not have
    unit: str = "bytes"  # as it is spelt in Content-Range
    interval: float = 0  # it lets one request through in this many seconds, and gives the rest `refusal`
    error_headers: dict = field(default_factory=dict)  # sent with an error status or a redirect
    early_hints: bool = False  # it sends `103 Early Hints` before each answer
    unpacks: str = ""  # always, or unless-gzip: it sends a stored .gz uncompressed, and says nothing of it
    cookie: str = ""  # it redirects to itself until this comes back
    up_and_down: tuple = ()  # it works for so many seconds, then cuts every connection for so many, in turn


class _Quiet(ThreadingHTTPServer):
    request_queue_size = 128
    block_on_close = False

    def __init__(self, handler, host):
        super().__init__((host, 0), handler)
        self.stopping = threading.Event()
        self.url = f"http://{host}:{self.server_port}/"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def handle_error(self, request, client_address):
        pass  # clients hang up on purpose

    def stop(self):
        self.stopping.set()
        self.shutdown()
        self.server_close()


class Mirror(_Quiet):
    """Serves a folder, or a dictionary of paths, and keeps count."""

    def __init__(self, files, handler=None, host="127.0.0.1", **manner):
        self.files, self.manner = files, Manner(**manner)
        self.requests, self.times, self.sent, self.active, self.peak = [], [], 0, 0, 0
        self.lock = threading.Lock()
        self.passed_at = -math.inf
        super().__init__(handler or _Files, host)

    def is_down(self):
        if not self.manner.up_and_down:
            return False
        up, down = self.manner.up_and_down
        return (time.monotonic() - self.times[0]) % (up + down) > up

    def is_over_its_rate(self):
        if time.monotonic() - self.passed_at < self.manner.interval:
            return True
        self.passed_at = time.monotonic()
        return False

    def content(self, path):
        if isinstance(self.files, dict):
            return self.files.get(path)
        file = Path(self.files) / unquote(path.split("?")[0]).lstrip("/")
        return file.read_bytes() if file.is_file() else None


class _Files(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    origin = ""

    def log_message(self, *_):
        pass

    def do_GET(self):
        server = self.server
        with server.lock:
            server.requests.append((self.origin + self.path, self.headers))
            server.times.append(time.monotonic())
            server.active += 1
            server.peak = max(server.peak, server.active)
            crowded = 0 < server.manner.most_connections < server.active or server.is_over_its_rate()
            status = server.manner.statuses.pop(0) if server.manner.statuses else server.manner.status
        self.counted = True
        try:
            self.answer(server.manner, server.manner.refusal if crowded else status)
        finally:
            self.uncount()

    def uncount(self):
        with self.server.lock:
            self.server.active -= self.counted
            self.counted = False

    def hang(self):
        while not self.server.stopping.is_set() and not select.select([self.connection], [], [], 0.05)[0]:
            pass
        self.close_connection = True

    def answer(self, manner, status):
        time.sleep(manner.latency)
        if manner.silent:
            return self.hang()
        if manner.reset or self.server.is_down():
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.close_connection = True
            return None
        if manner.early_hints:
            self.wfile.write(b"HTTP/1.1 103 Early Hints\r\nLink: </style.css>; rel=preload\r\n\r\n" * 2)
        if manner.redirect:
            location = manner.redirect + urlsplit(self.path).path[1:]
            return self.send(302, manner.page, manner.error_headers | {"Location": location})
        if manner.authorization and self.headers["Authorization"] != manner.authorization:
            status = 401
        if manner.refuses_libraries and "python" in self.headers["User-Agent"].lower():
            status = 403
        if manner.cookie and self.headers["Cookie"] != manner.cookie:
            return self.send(302, b"", {"Location": self.path, "Set-Cookie": f"{manner.cookie}; Path=/"})
        if manner.range_refusal and self.headers["Range"]:
            status = status or manner.range_refusal
        if status:
            retry_after = {"Retry-After": manner.retry_after} if manner.retry_after else {}
            return self.send(status, b"no", manner.error_headers | retry_after)
        if manner.page:
            return self.send(200, manner.page, {})
        body = self.server.content(self.origin + self.path)
        if body is None:
            return self.send(manner.missing, b"no", {})
        if manner.unpacks == "always" or (manner.unpacks and "gzip" not in self.headers["Accept-Encoding"]):
            body = gzip.decompress(body)
        if manner.corrupt and manner.corrupt in self.path:
            body = bytearray(body)
            body[100::997] = bytes(byte ^ 1 for byte in body[100::997])
        body = bytes(body) + bytes(manner.junk)
        headers = {"Content-Encoding": "gzip"} if manner.encoding else {}
        asked = re.fullmatch(r"bytes=(\d*)-(\d*)", self.headers["Range"] or "")
        ignored = manner.ranges == "unless-gzip" and "gzip" in self.headers["Accept-Encoding"]
        if not asked or manner.ranges == "no" or ignored or manner.encoding == "real":
            return self.send(
                200, gzip.compress(body, mtime=0) if manner.encoding in ("real", "slices") else body, headers
            )
        start = int(asked[1]) if asked[1] else max(0, len(body) - int(asked[2]))
        stop = min(len(body), int(asked[2]) + 1) if asked[1] and asked[2] else len(body)
        if start >= len(body):
            return self.send(416, b"", {"Content-Range": f"bytes */{len(body)}"})
        start = {"early": start - start % 50_000, "late": min(start + 9, stop - 1)}.get(manner.ranges, start)
        stop = min(stop, start + 70_000) if manner.ranges == "short" else stop
        headers["Content-Range"] = f"{manner.unit} {start}-{stop - 1}/{len(body)}"
        piece = gzip.compress(body[start:stop]) if manner.encoding == "slices" else memoryview(body)[start:stop]
        return self.send(200 if manner.ranges == "as-200" else 206, piece, headers)

    def send(self, status, body, headers):
        manner = self.server.manner
        self.send_response(status)
        headers |= {"Content-Length": len(body)} if manner.length else {"Connection": "close"}
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        limit = min(len(body), manner.cut_after or manner.stall_after or len(body))
        step = max(1, min(16384, int(manner.rate / 10))) if manner.rate else 16384
        began = time.monotonic()
        for start in range(0, limit, step):
            piece = body[start : min(start + step, limit)]
            if manner.rate and self.server.stopping.wait(began + (start + len(piece)) / manner.rate - time.monotonic()):
                return
            if time.monotonic() - self.server.times[0] > manner.stall_at:
                self.hang()
                return
            if self.server.is_down():
                self.close_connection = True
                return
            with self.server.lock:
                self.server.sent += len(piece)
            if start + step >= len(body):
                self.uncount()  # the client may be back before this thread runs again
            self.wfile.write(piece)
        if limit < len(body):
            self.close_connection = True
            if manner.stall_after:
                self.hang()


class _Intercepting(_Files):
    def do_CONNECT(self):
        host = self.path.rpartition(":")[0]
        self.server.hosts.append(host)
        login = self.server.login
        if login and self.headers["Proxy-Authorization"] != login:
            return self.send(407, b"", {})
        self.send_response(200)
        self.end_headers()
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.server.authority.issue_cert(host).configure_cert(context)
        with suppress(OSError), context.wrap_socket(self.connection, server_side=True) as inner:
            type("Inner", (_Files,), {"origin": f"https://{host}"})(inner, self.client_address, self.server)
        self.close_connection = True
        return None


class Proxy(Mirror):
    """Answers for every host itself, from a dictionary of URLs, with certificates from `authority`."""

    def __init__(self, files, authority, login="", **manner):
        self.authority, self.login, self.hosts = authority, login, []
        super().__init__(files, _Intercepting, **manner)


class Secure(Proxy):
    """A mirror or a proxy that is itself reached by https."""

    def __init__(self, files, authority, **manner):
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert("127.0.0.1").configure_cert(self.context)
        super().__init__(files, authority, **manner)
        self.url = self.url.replace("http", "https")

    def finish_request(self, request, client_address):
        with self.context.wrap_socket(request, server_side=True) as secured:
            super().finish_request(secured, client_address)


class _Socks(_Files):
    def handle(self):
        read = self.rfile.read
        read(read(2)[1])
        self.wfile.write(b"\5\0")
        kind = read(4)[3]
        host = read(read(1)[0]).decode() if kind == 3 else socket.inet_ntoa(read(4))
        read(2)
        self.wfile.write(b"\5\0\0\1" + bytes(6))
        self.origin = f"http://{host}"
        super().handle()


class SocksProxy(Mirror):
    """A SOCKS5 proxy that answers for every host itself."""

    def __init__(self, files):
        super().__init__(files, _Socks)
