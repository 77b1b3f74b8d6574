//! The flags that choose paths.
