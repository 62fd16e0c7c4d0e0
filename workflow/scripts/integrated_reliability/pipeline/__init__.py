"""What the workflow needs to plan, check and run jobs."""
