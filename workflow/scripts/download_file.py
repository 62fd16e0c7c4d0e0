"""Download one file, resuming an earlier attempt and checking the result."""

import argparse
import os

from integrated_reliability.download.files import download_file
from integrated_reliability.pipeline.jobs import logged

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("url")
parser.add_argument("output")
checksum = parser.add_mutually_exclusive_group()
checksum.add_argument("--sha256", metavar="HEX")
checksum.add_argument("--md5", metavar="HEX")
parser.add_argument("--log", metavar="PATH", default=os.devnull)
arguments = parser.parse_args()

with logged(arguments.log):
    download_file(arguments.url, arguments.output, sha256=arguments.sha256, md5=arguments.md5)
