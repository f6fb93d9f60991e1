"""The suites "tables" (suite.py) and "scaling"."""
