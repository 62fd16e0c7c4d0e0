"""Moved to `pipeline.cli`."""

from integrated_reliability.pipeline.cli import *  # noqa: F403
