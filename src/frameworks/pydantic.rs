//! pydantic's models and settings.

use super::bases::among;

pub const MODEL: &str = "model_* parse_* schema* Config construct copy dict from_orm json \
    update_forward_refs validate root";

pub fn provides(base: &str, member: &str) -> Option<bool> {
    let (module, class) = base.rsplit_once('.').filter(|_| base.starts_with("pydantic"))?;
    let is_ours = matches!(module.split('.').next(), Some("pydantic" | "pydantic_settings"));
    let own = match class {
        "BaseModel" | "RootModel" | "GenericModel" if is_ours => "",
        "BaseSettings" if is_ours => "settings_*",
        _ => return None,
    };
    Some(among(MODEL, member) || among(own, member))
}
