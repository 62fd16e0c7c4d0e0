"""One file on an HTTP server, read in whole or in part over a connection that may fail."""

import logging
import re
import threading
import time
from collections.abc import Iterator
from typing import NamedTuple

import requests
from requests.adapters import HTTPAdapter
from urllib3 import Retry
from urllib3.exceptions import HTTPError as TransportError

from integrated_reliability.errors import InputError
from integrated_reliability.version import __version__

RETRIES = 7
BACKOFF_SECONDS = 0.5  # Doubles with each failure in a row: about a minute in all.
TIMEOUT_SECONDS = 60
_PIECE_BYTES = 1 << 18
_BUSY = (408, 429, 500, 502, 503, 504)
_PAGE = re.compile(rb"\s*<(!doctype html|html|\?xml|error)", re.IGNORECASE)
_NOT_THE_FILE = "answered with a web page. Check the address, and whether a login is in the way."


class DownloadError(InputError):
    """A download that cannot be completed."""


class FileChangedError(DownloadError):
    """The server's file is no longer the one whose first part was read."""


class Version(NamedTuple):
    """What tells one state of a file from the next. Either part may be unknown."""

    size: int | None
    tag: str | None


class RemoteFile:
    """A URL whose every response must come from the same version of the file. Thread-safe."""

    def __init__(self, url: str) -> None:
        self.url = url
        self._local = threading.local()
        with self._get(0, 1) as response:
            self.version = _version_of(response)
            self.serves_ranges = response.status_code == 206
            chunked = "chunked" in response.headers.get("Transfer-Encoding", "")
            self.end_is_marked = self.version.size is not None or chunked

    def stream(self, start: int = 0, stop: int | None = None) -> Iterator[bytes]:
        """Yield the bytes from `start` up to `stop`, going on from where a connection broke."""
        stop = self.version.size if stop is None else stop
        failures = 0
        while stop is None or start < stop:
            try:
                for piece in self._pieces(start, stop):
                    start += len(piece)
                    failures = 0
                    yield piece
                if stop is None or start == stop:
                    return
                cause = "the response was too short"
            except TransportError as error:
                cause = str(error)
            if failures == RETRIES:
                raise DownloadError(
                    f"{self.url} keeps breaking off at byte {start:,} ({cause}). "
                    "Check the connection and run the same command again."
                )
            logging.info("%s broke off at byte %d (%s); resuming", self.url, start, cause)
            time.sleep(BACKOFF_SECONDS * 2**failures)
            failures += 1

    def read(self, start: int, stop: int) -> bytes:
        """Read the bytes from `start` up to `stop`."""
        return b"".join(self.stream(start, stop))

    def _pieces(self, start: int, stop: int | None) -> Iterator[bytes]:
        with self._get(start, stop) as response:
            if _version_of(response) != self.version:
                raise FileChangedError(
                    f"{self.url} changed on the server while it was being read. "
                    "Run the same command again."
                )
            # A server may answer with more than was asked for, even with the whole file.
            position = _content_range(response)[0] if response.status_code == 206 else 0
            if position > start:
                raise DownloadError(f"{self.url} sent the wrong byte range. Use another source.")
            for piece in response.raw.stream(_PIECE_BYTES, decode_content=False):
                if position == 0 and _PAGE.match(piece):
                    raise DownloadError(f"{self.url} {_NOT_THE_FILE}")
                end = None if stop is None else stop - position
                if wanted := piece[max(start - position, 0) : end]:
                    yield wanted
                position += len(piece)
                if stop is not None and position >= stop:
                    return

    def _get(self, start: int, stop: int | None) -> requests.Response:
        if not hasattr(self._local, "session"):
            self._local.session = _session()
        last = "" if stop is None else stop - 1
        headers = {"Range": f"bytes={start}-{last}", "Accept-Encoding": "identity"}
        try:
            response = self._local.session.get(
                self.url, headers=headers, stream=True, timeout=TIMEOUT_SECONDS
            )
        except requests.RequestException as error:
            raise DownloadError(
                f"{self.url} cannot be reached ({error}). Check the address and the network. "
                "On a cluster, run `snakemake download` on a node that has a network."
            ) from error
        if response.status_code not in (200, 206):
            response.close()
            remedy = (
                "The server is busy or down: run the same command later."
                if response.status_code in _BUSY
                else "The file is missing or not public: check the source in the config."
            )
            raise DownloadError(
                f"{self.url} answered {response.status_code} {response.reason}. {remedy}"
            )
        if response.headers.get("Content-Type", "").startswith("text/html"):
            response.close()
            raise DownloadError(f"{self.url} {_NOT_THE_FILE}")
        return response


def _session() -> requests.Session:
    retry = Retry(
        total=RETRIES, backoff_factor=BACKOFF_SECONDS, status_forcelist=_BUSY, raise_on_status=False
    )
    session = requests.Session()
    # Zenodo throttles or blocks the name that requests gives itself.
    session.headers["User-Agent"] = f"integrated-reliability/{__version__}"
    for scheme in ("http://", "https://"):
        session.mount(scheme, HTTPAdapter(max_retries=retry))
    return session


def _content_range(response: requests.Response) -> tuple[int, int]:
    """Give the first byte of a partial response, and the size of the whole file."""
    match = re.fullmatch(r"bytes (\d+)-\d+/(\d+)", response.headers.get("Content-Range", ""))
    if not match:
        raise DownloadError(f"{response.url} sent an unlabelled byte range. Use another source.")
    return int(match[1]), int(match[2])


def _version_of(response: requests.Response) -> Version:
    headers = response.headers
    tag = headers.get("ETag") or headers.get("Last-Modified")
    if response.status_code == 206:
        return Version(_content_range(response)[1], tag)
    return Version(int(headers["Content-Length"]) if "Content-Length" in headers else None, tag)
