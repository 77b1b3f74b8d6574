//! pydantic's models and settings.

use super::bases::among;

pub const MODEL: &str = "model_* parse_* schema* Config construct copy dict from_orm json \
    update_forward_refs validate root";

pub fn provides(base: &str, member: &str) -> Option<bool> {
    let (module, class) = base.rsplit_once('.')?;
    if !matches!(module.split('.').next(), Some("pydantic" | "pydantic_settings")) {
        return None;
    }
    let own = match class {
        "BaseModel" | "RootModel" | "GenericModel" => "",
        "BaseSettings" => "settings_*",
        _ => return None,
    };
    Some(among(MODEL, member) || among(own, member))
}
