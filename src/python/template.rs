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
        let words = move || words_in(tag).filter(|word| word.len() > 1);
        let is_load = words().next() == Some("load");
        let libraries =
            words().skip(1).filter(move |_| is_load).map(|name| format!("templatetags/{name}.py"));
        let quoted = tag.split(['"', '\'']).skip(1).step_by(2).filter(|text| text.contains('.'));
        let files = libraries.chain(quoted.map(str::to_owned)).map(TemplateReference::File);
        words().map(TemplateReference::Name).chain(files)
    })
}
