//! The chains of migrations on both sides of a change, each read when first asked for.

use std::cell::OnceCell;

use crate::evidence::Evidence;
use crate::frameworks::schema::Schema;
use crate::frameworks::schemas;

pub struct Schemas<'e, 'a> {
    pub evidence: &'e Evidence<'a>,
    now: OnceCell<Vec<Schema>>,
    before: OnceCell<Vec<Schema>>,
}

impl<'e, 'a> Schemas<'e, 'a> {
    pub fn new(evidence: &'e Evidence<'a>) -> Self {
        Self { evidence, now: OnceCell::new(), before: OnceCell::new() }
    }

    pub fn now(&self) -> &[Schema] {
        self.now.get_or_init(|| schemas(self.evidence.graph))
    }

    /// Absent if the change starts these migrations.
    pub fn at_base(&self, now: &Schema) -> Option<&Schema> {
        let all = self.before.get_or_init(|| schemas(self.evidence.base()));
        all.iter().find(|it| it.folder == now.folder)
    }

    /// Like [`Self::at_base`], unless the change starts afresh: a database that ran the base's
    /// migrations cannot go on from them once one is deleted.
    pub fn deployed(&self, now: &Schema) -> Option<&Schema> {
        let old = self.at_base(now)?;
        old.migrations.iter().all(|it| now.migration(&it.id).is_some()).then_some(old)
    }

    /// Whether the change adds or edits one of its migrations.
    pub fn is_edited(&self, now: &Schema) -> bool {
        let changed = &self.evidence.changed.substantial;
        now.migrations.iter().any(|it| changed.binary_search(&it.file).is_ok())
    }
}
