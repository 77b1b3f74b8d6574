//! A list for the packet, with the reasons why it may be short.

use crate::packet::{Check, NotWorkedOut, Verification};
use crate::words::some_of;

pub struct Doubted<T> {
    pub found: Vec<T>,
    pub doubts: Vec<String>,
    /// Those that leave most of the answer standing.
    pub minor_doubts: Vec<String>,
}

impl<T> Default for Doubted<T> {
    fn default() -> Self {
        Self { found: Vec::new(), doubts: Vec::new(), minor_doubts: Vec::new() }
    }
}

impl<T> Doubted<T> {
    pub fn unknown(why: impl ToString) -> Self {
        Self { doubts: vec![why.to_string()], ..Self::default() }
    }

    /// The list of an experiment, which is there if it was made, however far it got.
    pub fn settle_tried(
        tried: Result<Self, String>,
        check: Check,
        ran: &mut Verification,
    ) -> Option<Vec<T>> {
        match tried {
            Ok(tried) => Some(tried.settle(check, ran).unwrap_or_default()),
            Err(why) => Self::unknown(why).settle(check, ran),
        }
    }

    /// The list for the packet, where an empty one means that it was worked out.
    pub fn settle(mut self, check: Check, ran: &mut Verification) -> Option<Vec<T>> {
        let minor = self.doubts.is_empty();
        if minor && self.minor_doubts.is_empty() {
            return Some(self.found);
        }
        self.doubts.sort();
        self.doubts.dedup();
        let why = some_of(self.doubts.iter().chain(&self.minor_doubts), 2);
        ran.not_worked_out.push(NotWorkedOut { check, why, minor });
        Some(self.found).filter(|found| !found.is_empty())
    }
}
