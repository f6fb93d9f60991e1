"""Tests of table offload and the column cache."""
