//! `caveat record`, and the selection that rests on it.
