//! Saved packets.
