//! What web frameworks share: routes, the routers that hold them, and the requests of tests.

mod address;
mod clients;
pub mod requests;
pub mod routers;

pub use address::RouteAddress;

use super::{Entry, Event, Kind, Site};
use crate::semantic::{Hole, Key};

/// Its keys are a path with no slash at the end, a space and a method.
pub const ROUTE: Kind = Kind { noun: "route", must_exist: false };

/// A client is asked for a path, whichever framework serves it.
pub const REQUESTED: Event = Event { noun: "a request", after: None };

pub const METHODS: [&str; 7] = ["get", "post", "put", "patch", "delete", "head", "options"];

#[rustfmt::skip]
pub const ROUTE_DECORATORS: [&str; 11] = [
    "get", "post", "put", "patch", "delete", "head", "options",
    "route", "api_route", "websocket", "websocket_route",
];

/// A route for `method`, or for any.
pub fn route(address: &RouteAddress, method: Option<&str>, site: Site) -> Entry {
    let method = method.map(str::to_uppercase);
    let name = method.iter().map(String::as_str).chain([address.shown()]).collect::<Vec<_>>();
    // `/files/<path:name>`, or `/<page>`.
    let holes = [Hole::Segment.as_char(), '/'];
    let path = address.key.raw().trim_matches('/');
    let is_catch_all = path.contains(Hole::Rest.as_char())
        || !path.is_empty() && path.chars().all(|it| holes.contains(&it));
    let entry = Entry::new(ROUTE, key(&address.key, method.as_deref()), site);
    Entry { name: name.join(" "), is_catch_all, ..entry }
}

/// Frameworks redirect between a path with a slash at the end and one without. A slash is also at
/// the end if what follows it may be empty, as in `/files/<path:name>`.
fn key(path: &Key, method: Option<&str>) -> Key {
    let method = method.map_or(Key::hole(Hole::Segment), |it| Key::of(&it.to_uppercase()));
    let start = path.raw().trim_end_matches([Hole::Rest, Hole::Unknown].map(Hole::as_char));
    let end = &path.raw()[start.len()..];
    Key::of(&format!("{}{end} ", start.trim_end_matches('/'))).then(&method)
}
