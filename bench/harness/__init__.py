"""Servers, timed sessions and reports, for all suites."""
