"""Download one of NSD's small files, the regions of one session, or one stimulus set."""

import argparse
import json

from integrated_reliability.datasets.nsd.terms import require_accepted
from integrated_reliability.pipeline.jobs import logged

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("request", type=json.loads, help="from wiring.download_request")
parser.add_argument("output")
parser.add_argument("log")
arguments = parser.parse_args()
request = arguments.request

with logged(arguments.log):
    require_accepted(request["accept_terms"])
    if request["what"] == "file":
        from integrated_reliability.download.files import download_file

        download_file(request["url"], arguments.output)
    elif request["what"] == "session":
        from integrated_reliability.datasets.nsd.remote_sessions import download_session

        download_session(arguments.output, request)
    else:
        from integrated_reliability.datasets.nsd.remote_stimuli import download_stimuli

        download_stimuli(arguments.output, request)
