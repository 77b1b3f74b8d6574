//! One contact with a surface, and what follows from it.

use super::kind::Kind;
use crate::packet::{Contact, Location, Surface};
use crate::settings::OwnSurface;

pub struct Touch {
    pub surface: Surface,
    pub tier: u8,
    /// A few words for the tier's driver.
    pub driver: String,
    pub question: Option<String>,
}

impl Touch {
    /// `tier` is what changing `thing` would suggest, were it certain.
    pub fn new(
        kind: Kind,
        thing: &str,
        at: Location,
        contact: Contact,
        guess: bool,
        tier: u8,
    ) -> Self {
        let tier = match (contact, guess) {
            (Contact::Changed, false) => tier,
            (Contact::Reached, true) => tier.min(1),
            (Contact::Changed, true) | (Contact::Reached, false) => one_less(tier),
        };
        let doubt = if guess { ", going by a name" } else { "" };
        Self {
            surface: Surface { name: kind.to_string(), contact, guess, says: thing.to_owned(), at },
            tier,
            driver: format!("{} {contact}{doubt}", kind.noun()),
            question: kind.question(thing),
        }
    }

    pub fn changed(kind: Kind, thing: &str, at: Location) -> Self {
        Self::new(kind, thing, at, Contact::Changed, false, kind.tier())
    }

    pub fn guessed(kind: Kind, thing: &str, at: Location) -> Self {
        Self::new(kind, thing, at, Contact::Changed, true, kind.tier())
    }

    pub fn own(own: &OwnSurface, at: Location, contact: Contact) -> Self {
        let says = format!("`{}`", at.path.file_name());
        Self {
            surface: Surface { name: own.name.clone(), contact, guess: false, says, at },
            tier: if contact == Contact::Changed { own.tier } else { one_less(own.tier) },
            driver: format!("the project's surface `{}` {contact}", own.name),
            question: own.question.clone(),
        }
    }

    pub fn at_tier(self, tier: u8) -> Self {
        Self { tier, ..self }
    }
}

/// Whatever changes behaviour is still tier 1.
fn one_less(tier: u8) -> u8 {
    if tier > 1 { tier - 1 } else { tier }
}
