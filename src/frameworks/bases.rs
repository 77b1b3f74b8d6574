//! What base classes from other distributions give their subclasses.

use super::{django, pydantic, sqlalchemy};

/// Says whether the class of that dotted name has the member, if it knows the class.
type Knowledge = fn(&str, &str) -> Option<bool>;

const KNOWLEDGE: [Knowledge; 4] = [
    test_case_provides,
    django::models::provided::provides,
    pydantic::provides,
    sqlalchemy::provides,
];

pub const TEST_CASE: &str = "assert* fail* add* do* enter* async* setUp* tearDown* countTestCases debug \
    defaultTestResult id longMessage loop_factory maxDiff run shortDescription skipTest subTest";

/// Whether `base`, as in `django.db.models.Model`, has `member` or may make it for a subclass.
/// Absent if the base is not known.
pub fn outside_base_provides(base: &str, member: &str) -> Option<bool> {
    let answer = KNOWLEDGE.iter().find_map(|provides| provides(base, member))?;
    // What is private to a base differs between its versions.
    Some(answer || member.starts_with('_'))
}

fn test_case_provides(base: &str, member: &str) -> Option<bool> {
    (base.starts_with("unittest.") && base.ends_with("TestCase")).then(|| among(TEST_CASE, member))
}

/// Whether `name` is one of the `words`, in each of which one `*` may stand for anything.
pub fn among(words: &str, name: &str) -> bool {
    let fits = |(star, _)| {
        let start = words[..star].rsplit(' ').next().unwrap_or_default();
        let end = || words[star + 1..].split(' ').next().unwrap_or_default();
        name.strip_prefix(start).is_some_and(|rest| rest.ends_with(end()))
    };
    // A search is much quicker than splitting, and mostly fails.
    words.contains(name) && words.split_whitespace().any(|word| word == name)
        || words.match_indices('*').any(fits)
}
