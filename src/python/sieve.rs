//! Finding the uses of a few names among all of a project's, without reading each one's name.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::facts::{Expr, ExprId, Facts, Item, Use};

/// Lets through the uses of some last names, and one in 256 of the others for each of them.
#[derive(Clone, Copy)]
pub struct Sieve([u64; 4]);

impl Sieve {
    /// Of a dotted name, the last part counts.
    pub fn of<'n>(names: impl IntoIterator<Item = &'n str>) -> Self {
        let mut bits = [0; 4];
        for tag in names.into_iter().map(|name| tag(last_part(name))) {
            bits[usize::from(tag / 64)] |= 1 << (tag % 64);
        }
        Self(bits)
    }

    fn passes(&self, tag: u8) -> bool {
        self.0[usize::from(tag / 64)] >> (tag % 64) & 1 == 1
    }
}

impl Facts {
    /// The uses that pass `sieve`, each with what it calls or else is, and its last name.
    pub fn sifted(&self, sieve: Sieve) -> impl Iterator<Item = (&Use, ExprId, &str)> {
        let tagged = self.uses.iter().zip(&self.tags);
        tagged.filter(move |(_, tag)| sieve.passes(**tag)).filter_map(|(site, _)| {
            let named = self.uncalled(site.expr).0;
            Some((site, named, self.last_name(named)?))
        })
    }

    /// Those of [`Self::calls`] whose callee has the last name of one of `names`.
    pub fn calls_to<'f>(
        &'f self,
        names: &[&str],
    ) -> impl Iterator<Item = (&'f Use, ExprId, &'f [Item])> {
        let sifted = self.sifted(Sieve::of(names.iter().copied()));
        let named = sifted.filter(move |(.., name)| names.iter().any(|it| last_part(it) == *name));
        named.filter_map(|(site, ..)| match self.expr(site.expr) {
            Expr::Call(callee, arguments) => Some((site, callee, self.items(arguments))),
            _ => None,
        })
    }

    pub(super) fn tag_uses(&mut self) {
        let name = |site: &Use| self.last_name(self.uncalled(site.expr).0);
        self.tags = self.uses.iter().map(|site| name(site).map_or(0, tag)).collect();
    }
}

fn tag(name: &str) -> u8 {
    FxBuildHasher.hash_one(name) as u8
}

fn last_part(dotted: &str) -> &str {
    &dotted[dotted.bytes().rposition(|byte| byte == b'.').map_or(0, |dot| dot + 1)..]
}
