"""Moved to `pipeline.study`."""

from integrated_reliability.pipeline.study import *  # noqa: F403
