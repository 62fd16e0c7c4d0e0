"""The score that unlimited training stimuli would give. docs/methods.md has the method."""
