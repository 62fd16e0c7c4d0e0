"""Moved to `common.costs`."""

from integrated_reliability.common.costs import *  # noqa: F403
