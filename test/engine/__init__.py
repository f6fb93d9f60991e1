"""Tests of the engine's process, and of the views that show it."""
