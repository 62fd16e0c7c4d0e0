"""A loopback HTTP server for a folder, with byte ranges, counts and injectable faults.

with serve(folder) as server:
    server.fail("data.bin", 503, "drop")   # the next two responses for that file
    ...server.url, server.requests, server.bytes_sent(), server.count("data.bin")
"""

import re
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

PAGE = b"<!DOCTYPE html><html><body>Please sign in</body></html>"


@dataclass
class Request:
    path: str
    headers: dict
    start: int = 0
    sent: int = 0


class Server(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 64

    def __init__(self, folder, ranges):
        super().__init__(("127.0.0.1", 0), Handler)
        self.folder, self.ranges = Path(folder), ranges
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.faults = [], []
        self.lock = threading.Lock()
        self.stalled, self.closing = threading.Event(), threading.Event()

    def fail(self, part, *faults):
        """Queue one fault each for the next requests whose path holds `part`.

        A fault is an HTTP status, None (answer properly), a function to call before answering, or:
        `reset` (close without a word), `drop` (close halfway through the body), `short` (half the
        body, under a length that agrees), `page` (a web page with status 200), `stall` (send half,
        set `stalled`, and hang). Faults in the body wait for a request of more than one byte.
        """
        self.faults += [(part, fault) for fault in faults]

    def next_fault(self, path, has_body):
        with self.lock:
            for position, (part, fault) in enumerate(self.faults):
                if part in path:
                    if fault in ("drop", "short", "stall") and not has_body:
                        return None
                    return self.faults.pop(position)[1]
        return None

    def count(self, part=""):
        return sum(part in request.path for request in self.requests)

    def bytes_sent(self, part=""):
        return sum(request.sent for request in self.requests if part in request.path)

    def handle_error(self, request, client_address):
        """Clients hang up, and are killed, on purpose."""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def do_GET(self):
        request = Request(unquote(urlsplit(self.path).path), dict(self.headers))
        self.server.requests.append(request)
        fault = self.server.next_fault(request.path, self.headers["Range"] != "bytes=0-0")
        if callable(fault):
            fault()
        file = self.server.folder / request.path.lstrip("/")
        if fault == "reset":
            self.close_connection = True
        elif fault == "page":
            self.send_page(200)
        elif isinstance(fault, int) or not file.is_file():
            self.send_page(fault if isinstance(fault, int) else 404)
        else:
            self.send_file(file, request, fault)

    def send_page(self, status):
        self.send_response(status)
        self.send_header("Content-Type", "text/html")
        self.send_header("Content-Length", str(len(PAGE)))
        self.end_headers()
        self.wfile.write(PAGE)

    def send_file(self, file, request, fault):
        status = file.stat()
        start, stop = 0, status.st_size
        asked = re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers["Range"] or "")
        if asked and self.server.ranges:
            start, stop = int(asked[1]), min(int(asked[2] or stop) + 1, stop)
            if start >= stop:
                return self.send_page(416)
            self.send_response(206)
            self.send_header("Content-Range", f"bytes {start}-{stop - 1}/{status.st_size}")
        else:
            self.send_response(200)
        length = (stop - start) // 2 if fault in ("drop", "short", "stall") else stop - start
        self.send_header("Content-Length", str(length if fault == "short" else stop - start))
        self.send_header("Content-Type", "application/octet-stream")
        self.send_header("ETag", f'"{status.st_mtime_ns}-{status.st_size}"')
        self.end_headers()
        request.start = start
        with file.open("rb") as source, suppress(ConnectionError):
            source.seek(start)
            while piece := source.read(min(1 << 18, length - request.sent)):
                request.sent += len(piece)
                self.wfile.write(piece)
        if fault == "stall":
            self.server.stalled.set()
            self.server.closing.wait()
        self.close_connection = request.sent < stop - start


@contextmanager
def serve(folder, ranges=True):
    """Serve `folder` on a free loopback port. Without `ranges`, every answer is a whole file."""
    with Server(folder, ranges) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()
