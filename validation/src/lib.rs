//! Internal to pgsim: checks against real PostgreSQL.
