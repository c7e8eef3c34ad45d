//! Internal to pgsim: experiment files, sweeps and stored results.
