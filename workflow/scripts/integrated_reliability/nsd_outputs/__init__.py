"""The outputs that only NSD and the demo have: brain maps, slices and quality pages."""
