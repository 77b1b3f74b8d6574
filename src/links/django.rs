//! What `flow/strings` still asks of a setting's name.

pub struct Purpose;

impl Purpose {
    pub fn of(name: &str) -> Option<Self> {
        (name.starts_with(char::is_uppercase) && !name.contains(char::is_lowercase)).then_some(Self)
    }
}
