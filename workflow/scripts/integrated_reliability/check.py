"""Moved to `pipeline.check`."""

from integrated_reliability.pipeline.check import *  # noqa: F403
