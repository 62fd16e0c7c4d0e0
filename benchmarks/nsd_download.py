"""What one full-size synthetic session costs to fetch, against the whole file.

Run from the top of the checkout: python -m benchmarks.nsd_download
It writes 1.1 GB to a temporary folder and serves it on loopback.
"""

import tempfile
from pathlib import Path

from tests.support.nsd_full_size import fetch_full_size_session


def main() -> None:
    """Print the share of the bytes, the requests, the memory and the CPU time."""
    with tempfile.TemporaryDirectory() as folder:
        for name, value in fetch_full_size_session(Path(folder))._asdict().items():
            print(f"{name}: {value:.6g}")


if __name__ == "__main__":
    main()
