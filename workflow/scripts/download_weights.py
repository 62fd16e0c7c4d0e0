"""Download the weights of a torchvision, timm or Hugging Face model."""

import argparse
import os

from integrated_reliability.networks.published import download_weights
from integrated_reliability.pipeline.jobs import logged

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("model")
parser.add_argument("weights", help="the name of the weights, or DEFAULT")
parser.add_argument("output")
parser.add_argument("--log", metavar="PATH", default=os.devnull)
arguments = parser.parse_args()

with logged(arguments.log):
    if not os.path.isfile(arguments.output):
        download_weights(arguments.model, arguments.weights, arguments.output)
