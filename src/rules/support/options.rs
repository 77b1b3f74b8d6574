//! The options among a command's words.

pub struct CommandOption<'w> {
    pub line: u32,
    /// With its dashes.
    pub flag: &'w str,
    pub value: &'w str,
    /// As in `--cov=shop` and `-Werror`. If not, `value` is the next word, which may be an operand.
    pub is_attached: bool,
}

pub fn options(words: &[(u32, String)]) -> impl Iterator<Item = CommandOption<'_>> {
    let flags = words.iter().enumerate().filter(|(_, (_, word))| word.starts_with('-'));
    flags.map(|(at, (line, word))| {
        let attached = match word.starts_with("--") {
            true => word.split_once(['=', ' ']),
            false => word.split_at_checked(2).filter(|(_, value)| !value.is_empty()),
        };
        let next = words.get(at + 1).map_or("", |(_, next)| next);
        let (flag, value) = attached.unwrap_or((word, next));
        let value = value.trim_start_matches(['=', ' ']);
        CommandOption { line: *line, flag, value, is_attached: attached.is_some() }
    })
}
