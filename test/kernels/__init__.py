"""Tests of the kernels, without a server."""
