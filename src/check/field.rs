//! A place in a packet that may hold anything, or nothing.

use serde_json::Value;

pub struct PacketField<'a> {
    /// Its dotted path, as a defect names it.
    pub name: String,
    pub value: &'a Value,
}

impl<'a> PacketField<'a> {
    pub fn root(value: &'a Value) -> Self {
        Self { name: String::new(), value }
    }

    /// The field at a dotted path below this one.
    pub fn get(&self, path: &str) -> Self {
        let dot = if self.name.is_empty() { "" } else { "." };
        let value = path.split('.').fold(self.value, |value, key| &value[key]);
        Self { name: format!("{}{dot}{path}", self.name), value }
    }

    pub fn items(&self) -> Vec<Self> {
        let items = self.value.as_array().into_iter().flatten().enumerate();
        items.map(|(at, value)| Self { name: format!("{}[{at}]", self.name), value }).collect()
    }

    /// False for what is no list at all, which is a defect of its own.
    pub fn is_empty_list(&self) -> bool {
        self.value.as_array().is_some_and(Vec::is_empty)
    }

    pub fn has_items(&self) -> bool {
        self.value.as_array().is_some_and(|items| !items.is_empty())
    }

    /// Its text, with each spelling of YAML's booleans as `yes` or `no`.
    pub fn word(&self) -> &'a str {
        match self.value {
            Value::Bool(true) => "yes",
            Value::Bool(false) => "no",
            Value::String(word) => match word.as_str() {
                "Yes" | "YES" | "on" | "On" | "ON" => "yes",
                "No" | "NO" | "off" | "Off" | "OFF" => "no",
                word => word,
            },
            Value::Null | Value::Number(_) | Value::Array(_) | Value::Object(_) => "",
        }
    }

    pub fn text(&self) -> String {
        self.value.as_str().map_or_else(|| self.value.to_string(), str::to_owned)
    }
}
