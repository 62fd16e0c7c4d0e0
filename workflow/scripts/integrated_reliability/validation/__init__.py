"""The method, measured against planted truth."""
