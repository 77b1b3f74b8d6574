//! The shortest chain between two places.
