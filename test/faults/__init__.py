"""Tests of what happens when the engine, the GPU or a client fails, or a query is cancelled."""
