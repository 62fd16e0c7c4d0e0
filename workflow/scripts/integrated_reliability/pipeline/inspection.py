"""Moved to `common.inspection`."""

from integrated_reliability.common.inspection import *  # noqa: F403
