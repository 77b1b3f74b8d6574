//! One contact with a surface, and what follows from it.

use super::kind::{Happened, Kind};
use crate::packet::{Contact, Location, Surface};
use crate::settings::OwnSurface;

pub struct Touch {
    pub surface: Surface,
    pub tier: u8,
    /// A few words for the tier's driver.
    pub driver: String,
    pub question: Option<String>,
    /// The name of a removed thing, which leaves nothing to ask if the change has it elsewhere.
    pub removed: Option<String>,
}

impl Touch {
    pub fn of(kind: Kind, thing: &str, at: Location, happened: Happened) -> Self {
        let (contact, verb, says) = match happened {
            Happened::Added => (Contact::Changed, "was added", thing.to_owned()),
            Happened::Changed | Happened::Reworked => {
                (Contact::Changed, "changed", thing.to_owned())
            }
            Happened::Removed => (
                Contact::Changed,
                "was removed",
                format!("the removed {}", thing.trim_start_matches("the ")),
            ),
            Happened::Reached => (Contact::Reached, "reached", thing.to_owned()),
        };
        // "a setting was added", but "the command line changed". So does a format that gains a field.
        let is_countable = matches!(kind.noun().split(' ').next(), Some("a" | "an"))
            && kind != Kind::SerializedFormats;
        let verb = if is_countable || contact == Contact::Reached { verb } else { "changed" };
        Self {
            surface: Surface {
                name: kind.to_string(),
                contact,
                guess: false,
                notable: false,
                says,
                at,
            },
            tier: kind.tier(),
            driver: format!("{} {verb}", kind.noun()),
            question: kind.question(thing, happened),
            removed: (happened == Happened::Removed && kind != Kind::Authentication)
                .then(|| Some(thing.split('`').nth(1)?.rsplit('.').next()?.to_owned()))
                .flatten(),
        }
    }

    pub fn changed(kind: Kind, thing: &str, at: Location) -> Self {
        Self::of(kind, thing, at, Happened::Changed)
    }

    /// A word in a name is too little to raise the tier on, or to ask about.
    pub fn guessed(mut self) -> Self {
        self.surface.guess = true;
        Self {
            tier: 1,
            driver: format!("{}, going by a name", self.driver),
            question: None,
            ..self
        }
    }

    pub fn own(own: &OwnSurface, at: Location, contact: Contact) -> Self {
        let says = format!("`{}`", at.path.file_name());
        let is_a_step_away = contact == Contact::Reached && own.tier > 1;
        Self {
            surface: Surface {
                name: own.name.clone(),
                contact,
                guess: false,
                notable: true,
                says,
                at,
            },
            tier: own.tier - u8::from(is_a_step_away),
            driver: format!("the project's surface `{}` {contact}", own.name),
            question: own.question.clone(),
            removed: None,
        }
    }

    pub fn is_of(&self, kind: Kind) -> bool {
        self.surface.name == kind.to_string()
    }

    pub fn at_tier(self, tier: u8) -> Self {
        Self { tier, ..self }
    }

    pub fn into_surface(self) -> Surface {
        Surface { notable: self.surface.notable || self.tier == 3, ..self.surface }
    }

    pub fn asking(self, question: String) -> Self {
        Self { question: Some(question), ..self }
    }
}
