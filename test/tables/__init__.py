"""Tests of table offload, most of them on one shared server."""
