//! What each test really ran.
