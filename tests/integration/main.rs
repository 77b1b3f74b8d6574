//! Tests that drive the real binary against real git repositories.

mod cache;
mod capture;
mod check;
mod claims;
mod findings;
mod fixture;
mod github;
mod handoff;
mod hardening;
mod hook;
mod links;
mod map;
mod mcp;
mod mentions;
mod project;
mod record;
mod render;
mod review;
mod support;
mod test_selection;
mod verify;
mod views;
mod walkthrough;
