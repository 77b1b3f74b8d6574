//! What frameworks join by keys.
