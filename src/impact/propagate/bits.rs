//! A set of tests from one batch.

const WORDS: usize = 4;

#[derive(Clone, Copy, Default)]
pub struct Bits([u64; WORDS]);

impl Bits {
    pub const COUNT: usize = WORDS * 64;

    pub fn only(bit: usize) -> Self {
        Self(std::array::from_fn(|at| if at == bit / 64 { 1 << (bit % 64) } else { 0 }))
    }

    pub fn has(self, bit: usize) -> bool {
        self.0[bit / 64] >> (bit % 64) & 1 == 1
    }

    pub fn any(self) -> bool {
        self.0.iter().fold(0, |all, word| all | word) != 0
    }

    pub fn and(self, other: Self) -> Self {
        Self(std::array::from_fn(|at| self.0[at] & other.0[at]))
    }

    pub fn or(self, other: Self) -> Self {
        Self(std::array::from_fn(|at| self.0[at] | other.0[at]))
    }

    pub fn without(self, other: Self) -> Self {
        Self(std::array::from_fn(|at| self.0[at] & !other.0[at]))
    }
}
