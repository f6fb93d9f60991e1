"""Tests of gpuagg as it is built, installed and upgraded."""
