//! What base classes from other distributions give their subclasses.

pub const TEST_CASE: &str = "assert* fail* add* do* enter* async* setUp* tearDown* countTestCases debug \
    defaultTestResult id longMessage loop_factory maxDiff run shortDescription skipTest subTest";

/// What follows `assert` in the names of unittest's own methods.
const ASSERTIONS: &str = "*Equal *Equals *With *HasAttr *In Is* *IsInstance *IsSubclass *Logs *Regex \
    *Regexp *Matches DictContainsSubset False Greater Less Raises True Warns _";

pub fn test_case_provides(base: &str, member: &str) -> Option<bool> {
    let provides = || match member.strip_prefix("assert") {
        Some(kind) => among(ASSERTIONS, kind),
        None => among(TEST_CASE, member),
    };
    (base.starts_with("unittest.") && base.ends_with("TestCase")).then(provides)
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
