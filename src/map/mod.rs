//! Questions to the map.
