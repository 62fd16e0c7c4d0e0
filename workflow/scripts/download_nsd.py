"""Download one of NSD's small files, the regions of one session, or one stimulus set."""

import argparse
import json

from integrated_reliability.datasets.nsd.release import require_accepted
from integrated_reliability.download.files import download_file
from integrated_reliability.pipeline.jobs import logged

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("request", type=json.loads, help="`accept_terms`, and what to fetch")
parser.add_argument("output")
parser.add_argument("log")
arguments = parser.parse_args()

with logged(arguments.log):
    require_accepted(arguments.request.pop("accept_terms"))
    if arguments.request.keys() == {"url"}:
        download_file(arguments.request["url"], arguments.output)
    else:
        # Only here, since importing SciPy takes longer than fetching a small file.
        from integrated_reliability.datasets.nsd.download import download_session, download_stimuli

        fetch = download_session if "where" in arguments.request else download_stimuli
        fetch(arguments.output, **arguments.request)
