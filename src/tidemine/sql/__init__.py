"""Tables and views in DuckDB, PostgreSQL and SQLite, as sources and as places for results."""
