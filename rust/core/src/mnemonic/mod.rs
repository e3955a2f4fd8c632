//! Mnemonics: fields that hold how procedures follow from situations. See `docs/mnemonics.md`.

mod example;
mod family;
mod lexicon;
mod plain;
mod reading;
mod routing;
mod snapshot;
mod space;
mod symbols;
mod vocabulary;
mod wiring;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use example::{Example, Situation, check_roles, check_slots};
pub use family::Family;
pub use lexicon::Lexicon;
pub use plain::read_plainly;
pub use space::{Space, position};
pub use wiring::{Source, Wire};

use crate::Result;
use crate::atom::Atom;
use crate::error::ensure;
use crate::journal::Log;

/// Bounds the fields that a journal of a few bytes a family can ask for, to 201 MB.
const MAX_FAMILY_DIMS: usize = 1 << 22;

/// A family's name. A lone mnemonic is the one family that has none.
pub type Label = Option<Atom>;

#[derive(Clone, Debug)]
pub struct Design {
    pub space: Space,
    pub is_collection: bool,
    pub lexicon: Option<Arc<Lexicon>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Read {
    /// Applies a wiring that is certain.
    Clean,
    /// Applies the likeliest wiring.
    Forced,
    Plain,
}

/// One mnemonic, or a collection of them.
#[derive(Clone, Debug)]
pub struct Mnemonics {
    design: Design,
    /// Each has at least one example.
    families: BTreeMap<Label, Arc<Family>>,
    /// The writes that the file does not have yet.
    log: Option<Log>,
}

impl Mnemonics {
    pub fn new(design: Design) -> Self {
        Self { design, families: BTreeMap::new(), log: None }
    }

    pub fn design(&self) -> &Design {
        &self.design
    }

    pub fn total(&self) -> u64 {
        self.families.values().map(|family| family.examples()).sum()
    }

    pub fn nbytes(&self) -> usize {
        let lexicon = self.design.lexicon.as_deref().map_or(0, Lexicon::nbytes);
        lexicon + self.families.values().map(|family| family.nbytes()).sum::<usize>()
    }

    pub fn labels(&self) -> impl Iterator<Item = &Atom> {
        self.families.keys().flatten()
    }

    /// A family, which is empty if it has learned nothing.
    pub fn family(&self, label: &Label) -> Arc<Family> {
        self.families.get(label).cloned().unwrap_or_else(|| Family::new(self.design.space).into())
    }

    /// A copy of one family as a lone mnemonic.
    pub fn extract(&self, label: &Label) -> Option<Self> {
        let mut lone = Self::new(Design { is_collection: false, ..self.design.clone() });
        lone.families.insert(None, self.families.get(label)?.clone());
        Some(lone)
    }

    /// Learns or unlearns `examples`, whose sum is `sum`, or fails and changes nothing.
    pub fn apply(
        &mut self,
        label: &Label,
        examples: &[Example],
        sum: &Family,
        adds: bool,
    ) -> Result<()> {
        if examples.is_empty() {
            return Ok(());
        }
        self.change(label, sum, adds)?;
        if let Some(log) = &mut self.log {
            examples.iter().for_each(|example| snapshot::note(log, label, example, adds));
        }
        Ok(())
    }

    fn change(&mut self, label: &Label, sum: &Family, adds: bool) -> Result<()> {
        let is_named = label.is_some() == self.design.is_collection;
        ensure!(is_named, WrongKind, "a collection's families have names, and a mnemonic has none");
        label.iter().try_for_each(example::check_word)?;
        let most = MAX_FAMILY_DIMS / self.design.space.dim;
        ensure!(
            !adds || self.families.len() < most || self.families.contains_key(label),
            Overflow,
            "at this dim a collection holds at most {most} families; use a smaller dim"
        );
        let empty = || Family::new(self.design.space).into();
        let family = Arc::make_mut(self.families.entry(label.clone()).or_insert_with(empty));
        let changed = if adds { family.add(sum) } else { family.subtract(sum) };
        if family.examples() == 0 {
            self.families.remove(label);
        }
        changed
    }

    /// Adds all that `other` has learned, or fails and changes nothing.
    pub fn merge(&mut self, other: &Self) -> Result<()> {
        let (ours, theirs) = (self.design.space, other.design.space);
        ensure!(
            ours == theirs,
            Invalid,
            "cannot merge a mnemonic with {theirs} into one with {ours}; make both alike"
        );
        ensure!(
            self.design.lexicon == other.design.lexicon,
            Invalid,
            "cannot merge mnemonics whose embeddings or min_score differ; make both alike"
        );
        let mut merged = Self { families: self.families.clone(), ..Self::new(self.design.clone()) };
        other.families.iter().try_for_each(|(label, family)| merged.change(label, family, true))?;
        self.families = merged.families;
        if let Some(log) = &mut self.log {
            other.note_snapshot(log);
        }
        Ok(())
    }

    /// The family that answers for a situation. A lone mnemonic answers for all.
    pub fn route(&self, situation: &Situation) -> Option<(&Label, &Family)> {
        let mut families = self.families.iter().map(|(label, family)| (label, &**family));
        if self.design.is_collection {
            routing::route(families, situation)
        } else {
            families.next()
        }
    }

    pub fn derive(&self, situation: &Situation, read: Read) -> Result<Option<Vec<Atom>>> {
        let Some((_, family)) = self.route(situation) else { return Ok(None) };
        if read == Read::Plain {
            return read_plainly(&[family], situation);
        }
        let wiring = Some(family.wiring()?).filter(|it| it.is_certain || read == Read::Forced);
        Ok(wiring.and_then(|wiring| wiring.apply(family, situation)))
    }

    /// Whether deriving for this situation has no field to read.
    pub fn is_quick(&self, situation: &Situation, read: Read) -> bool {
        read != Read::Plain && self.route(situation).is_none_or(|(_, family)| family.is_read())
    }
}
