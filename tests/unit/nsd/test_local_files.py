import os
import time

from integrated_reliability.datasets.nsd.local_files import stamp


def test_a_large_file_replaced_under_its_size_and_date_counts_as_changed(tmp_path):
    path = tmp_path / "betas.hdf5"
    stamps = []
    for content in (b"a", b"b"):
        path.write_bytes(content)
        os.truncate(path, 1 << 27)
        os.utime(path, (1e9, 1e9))
        stamps.append(stamp(str(path)))
        assert stamp(str(path)) == stamps[-1]
        time.sleep(0.05)  # Longer than a tick of the disk's clock.
    assert stamps[0] != stamps[1]
