//! Internal to pgsim: the discrete-event engine.
