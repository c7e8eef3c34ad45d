//! pgbench without the server: a deterministic simulator of PostgreSQL's internals.
