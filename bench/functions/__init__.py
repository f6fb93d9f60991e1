"""The suites "functions" (sizes.py) and "targets"."""
