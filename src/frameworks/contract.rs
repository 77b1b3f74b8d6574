//! What a route asks of its clients and promises them, as far as the code declares it.

use crate::packet::Location;
use crate::words::some_names;

#[derive(Default)]
pub struct Contract {
    pub request: Message,
    pub response: Message,
    /// It also takes something of which the code says nothing, such as the raw request.
    pub has_undeclared_input: bool,
    /// For a route that is declared with no method: those that it surely takes, and surely refuses.
    pub methods: Vec<&'static str>,
    pub refused_methods: Vec<&'static str>,
}

#[derive(Default)]
pub struct Message {
    pub fields: Vec<Field>,
    /// The parts whose fields are all listed: "" for the top, "customer." below.
    pub described: Vec<String>,
}

pub struct Field {
    /// As on the wire, the likeliest first: `customer.phone`.
    pub names: Vec<String>,
    pub at: Location,
    pub place: Place,
    /// Absent if that is not known.
    pub is_required: Option<bool>,
    pub values: Values,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Body,
    Query,
    Header,
    Cookie,
}

/// What a field may hold. The default is that nothing is known.
#[derive(Clone, Default)]
pub struct Values {
    /// `str`, `int`, `float`, `bool` or `list`.
    pub kind: Option<&'static str>,
    pub is_nullable: bool,
    /// The members of an enum or a `Literal`.
    pub choices: Option<Vec<String>>,
    /// Each bound with its value, if that can be read: `max_length`, `ge`.
    pub bounds: Vec<(&'static str, Option<f64>)>,
}

pub const LOWER_BOUNDS: [&str; 3] = ["min_length", "ge", "gt"];
pub const UPPER_BOUNDS: [&str; 3] = ["max_length", "le", "lt"];

impl Field {
    pub fn new(name: &str, at: Location, is_required: Option<bool>) -> Self {
        let (names, values) = (vec![name.to_owned()], Values::default());
        Self { names, at, place: Place::Body, is_required, values }
    }

    pub fn name(&self) -> &str {
        &self.names[0]
    }
}

impl Message {
    /// The field that goes by one of the names of `other`, in the same place.
    pub fn counterpart(&self, other: &Field) -> Option<&Field> {
        let is_namesake = |it: &Field| it.names.iter().any(|name| other.names.contains(name));
        self.fields.iter().find(|it| it.place == other.place && is_namesake(it))
    }

    /// Whether it lists all the fields of the part that `field` is in.
    pub fn describes(&self, field: &Field) -> bool {
        let within = field.name().rfind('.').map_or("", |dot| &field.name()[..=dot]);
        self.described.iter().any(|part| part == within)
    }
}

impl Values {
    /// What `self` holds and `other` does not, in words that stand for a value.
    pub fn beyond(&self, other: &Self) -> Option<String> {
        let kinds = self.kind.zip(other.kind);
        if let Some((ours, theirs)) = kinds.filter(|it| it.0 != it.1 && *it != ("int", "float")) {
            return Some(format!("`{ours}` in place of `{theirs}`"));
        }
        (kinds.is_some() && self.is_nullable && !other.is_nullable).then(|| "null".to_owned())
    }

    /// Like [`Self::beyond`], by their choices and their bounds.
    pub fn beyond_limits(&self, other: &Self) -> Option<String> {
        if let Some((ours, theirs)) = self.choices.as_ref().zip(other.choices.as_ref()) {
            let lost = Vec::from_iter(ours.iter().filter(|it| !theirs.contains(it)));
            return (!lost.is_empty()).then(|| some_names(lost, 2));
        }
        // A type of the project's own may have had the same bounds.
        self.kind?;
        other.bounds.iter().find_map(|&(name, bound)| {
            let is_upper = UPPER_BOUNDS.contains(&name);
            let mut ours = self.bounds.iter().filter(|it| UPPER_BOUNDS.contains(&it.0) == is_upper);
            let bound = bound.filter(|it| name != "min_length" || *it > 0.0)?;
            let is_tighter = match ours.next() {
                None => true,
                Some(&(own, was)) if is_upper => own == name && bound < was?,
                Some(&(own, was)) => own == name && bound > was?,
            };
            is_tighter.then(|| format!("values beyond `{name}={bound}`"))
        })
    }
}
