"""A seeded generator of tables and queries that compares offload with PostgreSQL."""
