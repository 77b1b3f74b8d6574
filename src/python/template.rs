//! What the tags of a Django or Jinja template refer to.

use crate::text::words_in;

pub enum TemplateReference<'a> {
    /// A variable, an attribute, a filter or a tag.
    Name(&'a str),
    /// The end of the path of another template, or of a library of tags.
    File(String),
}

pub fn template_references(text: &str) -> impl Iterator<Item = TemplateReference<'_>> {
    let pieces = text.split('{').skip(1);
    let tags = pieces.filter_map(|piece| piece.split_once("%}").or_else(|| piece.split_once("}}")));
    tags.flat_map(|(tag, _)| {
        let mut parts = tag.trim_start_matches('%').split_whitespace();
        let libraries = (parts.next() == Some("load")).then_some(parts).into_iter().flatten();
        let libraries = libraries.map(|name| format!("templatetags/{}.py", name.replace('.', "/")));
        let quoted = tag.split(['"', '\'']).skip(1).step_by(2).filter(|text| text.contains('.'));
        let files = libraries.chain(quoted.map(|it| template_file(it).to_owned()));
        let names = words_in(tag).filter(|word| !word.is_empty()).map(TemplateReference::Name);
        names.chain(files.map(TemplateReference::File))
    })
}

/// `page.html` for `page.html#row`, which is a partial of that file.
pub fn template_file(name: &str) -> &str {
    name.split_once('#').map_or(name, |(file, _)| file)
}
