//! Files that moved between two commits.
