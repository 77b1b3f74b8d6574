//! The reviewer's summary.

use super::Impact;

record! {
    pub struct VerificationPacket {}
}

pub fn summarise(_impact: &Impact) -> VerificationPacket {
    VerificationPacket {}
}
