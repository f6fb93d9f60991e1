"""Tests of what an ordinary role can learn and do."""
