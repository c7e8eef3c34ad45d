//! Internal to pgsim: results as PNG, SVG and HTML.
