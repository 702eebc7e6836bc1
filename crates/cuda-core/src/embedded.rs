//! The bundles embedded in this program.
