//! The unchanged code that the change bears on, in words.

use std::collections::BTreeSet;

use super::outline::Row;
use crate::packet::{Impact, Usage, User};
use crate::words::{code, count};

/// Code that may have been meant to change too, or that acts in another way now.
pub fn left_behind(impact: &Impact) -> Option<Row> {
    summary(impact, |it| it.how < Usage::Uses)
}

/// "`total` uses `rate`, as do 3 more in 2 files".
pub fn first(impact: &Impact) -> Option<Row> {
    summary(impact, |it| it.how == Usage::Uses)
}

/// The first of those that are wanted, and how many are like it. A finding has said more of its file.
fn summary(impact: &Impact, is_wanted: fn(&User) -> bool) -> Option<Row> {
    let is_told = |it: &User| impact.findings.iter().any(|finding| finding.path == it.at.path);
    let mut all = impact.review.users.iter().filter(|it| is_wanted(it) && !is_told(it));
    let first = all.next()?;
    let is_alike =
        |it: &&User| (it.how, &it.of, &it.parameter) == (first.how, &first.of, &first.parameter);
    let alike = Vec::from_iter(all.filter(is_alike));
    let files = BTreeSet::from_iter(alike.iter().map(|it| &it.at.path)).len();
    let others = match alike.as_slice() {
        [] => String::new(),
        [only] => format!(", as does {}", name(&only.name)),
        [one, ..] if files == 1 => format!(", as do {} more in `{}`", alike.len(), one.at.path),
        all => format!(", as do {} more in {}", all.len(), count(files, "file")),
    };
    let row = row(first);
    Some(Row { says: row.says + &others, ..row })
}

pub fn row(user: &User) -> Row {
    let (of, parameter) = (&user.of, user.parameter.as_deref().unwrap_or_default());
    let does = match user.how {
        Usage::TakesNewDefault => format!("calls `{of}` with the new default of `{parameter}`"),
        Usage::OmitsNewParameter => format!("calls `{of}` without its new `{parameter}`"),
        Usage::Overrides => format!("overrides the edited `{of}` without calling it"),
        Usage::Names => format!("names the edited setting `{of}`"),
        Usage::Uses => format!("uses `{of}`"),
    };
    Row::says(format!("{} {does}", name(&user.name))).at(&user.at)
}

pub fn name(symbol: &str) -> String {
    if symbol.starts_with('<') { "module-level code".to_owned() } else { code(symbol) }
}
