"""Tests of the SQL functions. Most are pg_regress's, in sql/ and expected/."""
