"""Moved to `common.fingerprint`."""

from integrated_reliability.common.fingerprint import *  # noqa: F403
