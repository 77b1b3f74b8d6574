//! What web frameworks share: routes, the routers that hold them, and the requests of tests.

mod address;
mod clients;
pub mod requests;
pub mod routers;

pub use address::RouteAddress;

use super::{Entry, Event, Hole, Key, Kind, Site};

/// Its keys are a path with no slash at the end, a space and a method.
pub const ROUTE: Kind = Kind { noun: "route", must_exist: false };

/// A client is asked for a path, whichever framework serves it.
pub const REQUESTED: Event = Event { noun: "a request", after: None };

pub const METHODS: [&str; 7] = ["get", "post", "put", "patch", "delete", "head", "options"];

/// A route for `method`, or for any.
pub fn route(address: &RouteAddress, method: Option<&str>, site: Site) -> Entry {
    let method = method.map(str::to_uppercase);
    let name = method.iter().map(String::as_str).chain([address.shown()]).collect::<Vec<_>>();
    Entry { name: name.join(" "), ..Entry::new(ROUTE, key(&address.key, method.as_deref()), site) }
}

/// Frameworks redirect between a path with a slash at the end and one without.
fn key(path: &Key, method: Option<&str>) -> Key {
    let method = method.map_or(Key::hole(Hole::Segment), |it| Key::of(&it.to_uppercase()));
    Key::of(path.raw().trim_end_matches('/')).then(&Key::of(" ")).then(&method)
}
