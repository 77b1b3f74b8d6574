//! What several rules share. It is all about the change: questions about one version of the code
//! belong in `semantic`.

pub mod bytes;
pub mod causes;
pub mod deprecation;
pub mod dismissal;
pub mod faults;
pub mod focus;
pub mod inherited;
pub mod options;
pub mod quoting;
pub mod removed;
pub mod requirements;
pub mod schemas;
pub mod signatures;
pub mod version;
