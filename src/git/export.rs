//! A copy of a commit outside the working tree.
