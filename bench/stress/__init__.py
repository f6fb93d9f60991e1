"""The suites "load" and "faults"."""
