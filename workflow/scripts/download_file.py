"""Download one file, resuming an earlier attempt and checking the result."""

import argparse
import os

from integrated_reliability.download.files import download_file
from integrated_reliability.download.remote import DownloadError
from integrated_reliability.pipeline.jobs import logged

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("url")
parser.add_argument("output")
checksum = parser.add_mutually_exclusive_group()
checksum.add_argument("--sha256", metavar="HEX")
checksum.add_argument("--md5", metavar="HEX")
parser.add_argument("--by-hand", metavar="TEXT", help="what the user can do if the download fails")
parser.add_argument("--log", metavar="PATH", default=os.devnull)
arguments = parser.parse_args()

with logged(arguments.log):
    try:
        download_file(arguments.url, arguments.output, sha256=arguments.sha256, md5=arguments.md5)
    except DownloadError as error:
        advice = f" Or {arguments.by_hand}." if arguments.by_hand else ""
        raise DownloadError(f"{error}{advice}") from error
