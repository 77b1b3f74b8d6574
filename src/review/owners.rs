//! Who owns a path, according to CODEOWNERS.

use globset::GlobBuilder;

pub struct Owners<'a> {
    rules: Vec<OwnerRule<'a>>,
}

struct OwnerRule<'a> {
    pattern: &'a str,
    owners: Vec<&'a str>,
}

impl<'a> Owners<'a> {
    pub fn parse(text: &'a str) -> Self {
        let mut section_owners = Vec::new();
        let mut rules = Vec::new();
        for line in text.lines().map(str::trim).filter(|it| !it.is_empty() && !it.starts_with('#'))
        {
            let is_gap =
                |(at, c): &(usize, char)| c.is_whitespace() && !line[..*at].ends_with('\\');
            let (pattern, rest) =
                line.split_at(line.char_indices().find(is_gap).map_or(line.len(), |it| it.0));
            let words = rest.split_whitespace().take_while(|word| !word.starts_with('#'));
            let owners: Vec<&str> = words.filter(|word| word.contains('@')).collect();
            // GitLab's `[Section] @team` names the owners of the rules below it that name none.
            if pattern.trim_start_matches('^').starts_with('[') {
                section_owners = owners;
            } else {
                let owners = if owners.is_empty() { section_owners.clone() } else { owners };
                rules.push(OwnerRule { pattern, owners });
            }
        }
        Self { rules }
    }

    /// The last rule that matches decides.
    pub fn of(&self, path: &str) -> Vec<String> {
        let rule = self.rules.iter().rfind(|rule| matches(rule.pattern, path));
        rule.iter().flat_map(|rule| &rule.owners).map(|owner| owner.to_string()).collect()
    }
}

fn matches(pattern: &str, path: &str) -> bool {
    // There can be thousands of rules, so only one whose literal parts all occur is compiled.
    if !pattern.split(['*', '?', '/', '\\']).all(|literal| path.contains(literal)) {
        return false;
    }
    let trimmed = pattern.trim_end_matches('/');
    if trimmed.is_empty() {
        return true;
    }
    let depth = if trimmed.contains('/') { "" } else { "**/" };
    let body = format!("{depth}{}", trimmed.trim_start_matches('/').replace('[', "[[]"));
    let is_match = |glob: &str| {
        let glob = GlobBuilder::new(glob).literal_separator(true).build();
        glob.is_ok_and(|glob| glob.compile_matcher().is_match(path))
    };
    // Unlike in `.gitignore`, `docs/*` does not reach into subfolders.
    (!pattern.ends_with('/') && is_match(&body))
        || (!pattern.ends_with("/*") && is_match(&format!("{body}/**")))
}
