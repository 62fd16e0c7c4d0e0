"""Moved to `pipeline.plan`."""

from integrated_reliability.pipeline.plan import *  # noqa: F403
