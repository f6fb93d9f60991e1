"""Tests that need more than one server: standbys, subscribers, shards and upgrades."""
