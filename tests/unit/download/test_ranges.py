import random
import tempfile

from integrated_reliability.download.ranges import RangeFile, merged, read_spans
from integrated_reliability.download.remote import RemoteFile
from tests.support.server import serve

DATA = random.Random(0).randbytes(3_000_001)


def test_spans_merge_across_small_gaps_only():
    assert merged([(20, 30), (0, 10), (2, 5), (12, 14)], gap=2) == [(0, 14), (20, 30)]


def test_any_reads_give_the_files_own_bytes(tmp_path):
    (tmp_path / "data").write_bytes(DATA)
    generator = random.Random(1)
    starts = [generator.randrange(len(DATA)) for _ in range(40)] + [len(DATA) - 5]
    spans = [(start, min(start + generator.randrange(1, 9000), len(DATA))) for start in starts]
    expected = [DATA[start:stop] for start, stop in spans]
    with serve(tmp_path) as server, tempfile.TemporaryFile() as scratch:
        remote = RemoteFile(f"{server.url}/data")
        assert list(read_spans(remote, spans)) == expected
        file, found = RangeFile(remote, scratch), {}

        def read(span):
            file.seek(span[0])
            found[span] = file.read(span[1] - span[0])

        read(spans[0])
        server.requests.clear()
        file.read_together(read, spans)
    assert [found[span] for span in spans] == expected
    assert server.count() < len(spans) / 4
