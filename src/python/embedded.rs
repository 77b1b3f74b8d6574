//! Imports in a text that is not Python as a whole.

/// Each name of each `from module import name, ...`, with its offset and its module.
pub fn imports(text: &str) -> impl Iterator<Item = (usize, &str, &str)> {
    let statements = memchr::memmem::find_iter(text.as_bytes(), " import ").filter_map(|at| {
        let (before, module) =
            text[..at].rsplit_once(' ').filter(|(before, _)| before.ends_with("from"))?;
        let rest = &text[at + " import ".len()..];
        let names = match rest.strip_prefix('(') {
            Some(inside) => inside.split(')').next()?,
            None => rest.lines().next()?,
        };
        let named = move |name| (before.len(), module, leading_name(str::trim_start(name)));
        Some(names.split(',').map(named))
    });
    statements.flatten()
}

pub fn leading_name(text: &str) -> &str {
    let end = text.find(|c: char| !c.is_alphanumeric() && !"_.".contains(c)).unwrap_or(text.len());
    text[..end].trim_end_matches('.')
}
