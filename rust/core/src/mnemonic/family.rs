//! All that is kept of one family's examples: three fields and a vocabulary, each an exact sum.

use std::iter::zip;
use std::sync::{Arc, OnceLock};

use super::example::Example;
use super::plain::Plain;
use super::reading::read_wiring;
use super::routing::Profile;
use super::space::Space;
use super::symbols::Symbols;
use super::vocabulary::Vocabulary;
use super::wiring::Wiring;
use crate::error::ensure;
use crate::field::Field;
use crate::kernels::AMPLITUDE;
use crate::phase::check_same_dim;
use crate::wire::{Reader, put_bytes};
use crate::{Result, parallel};

/// No example adds more to a sum: 256 slots times 256 roles, at an amplitude under 128.
const MOST_PER_EXAMPLE: [u64; 3] = [1 << 30, 256 * AMPLITUDE as u64, 256 * AMPLITUDE as u64];

#[derive(Clone, Debug)]
pub struct Family {
    pub(super) space: Space,
    /// The sums of the procedures unbound by their situations, of the procedures, and of the
    /// situations.
    fields: [Field; 3],
    pub(super) vocabulary: Vocabulary,
    /// Made by the first read after a write.
    wiring: OnceLock<Wiring>,
    profile: OnceLock<Profile>,
    plain: OnceLock<Arc<Plain>>,
}

impl Family {
    pub fn new(space: Space) -> Self {
        Self::of_parts(space, [(); 3].map(|()| Field::zeros(space.dim)), Vocabulary::default())
    }

    fn of_parts(space: Space, fields: [Field; 3], vocabulary: Vocabulary) -> Self {
        let (wiring, profile, plain) = Default::default();
        Self { space, fields, vocabulary, wiring, profile, plain }
    }

    /// The family that has learned just these.
    pub fn of(space: Space, examples: &[Example]) -> Result<Self> {
        let mut parts = parallel::parts(0..examples.len(), 64 * space.dim, |part| {
            let (mut family, mut symbols) = (Self::new(space), Symbols::default());
            for example in &examples[part] {
                symbols.prepare(space, example);
                family.note(example, &symbols)?;
            }
            Ok(family)
        });
        let mut whole: Self = parts.pop().expect("there is always one part")?;
        parts.into_iter().try_for_each(|part| whole.add(&part?)).map(|()| whole)
    }

    fn note(&mut self, example: &Example, symbols: &Symbols<'_>) -> Result<()> {
        let Symbols { roles, slots, words } = symbols;
        let pairs = example.situation.iter();
        let situation =
            self.space.sum(pairs.map(|(role, it)| [&roles[role], &words[it].vector]))?;
        let pairs = zip(slots, &example.procedure);
        let procedure =
            self.space.sum(pairs.map(|(slot, it)| [&slot.vector, &words[it].vector]))?;
        let terms = [procedure.times(&situation, true)?, procedure, situation];
        self.vocabulary.note(example, symbols);
        self.fields.iter_mut().zip(&terms).try_for_each(|(field, term)| field.add(term, 1))
    }

    pub fn examples(&self) -> u64 {
        self.vocabulary.examples
    }

    pub fn fields(&self) -> &[Field; 3] {
        &self.fields
    }

    pub(super) fn nbytes(&self) -> usize {
        self.fields.iter().map(Field::nbytes).sum::<usize>() + self.vocabulary.nbytes
    }

    pub fn wiring(&self) -> Result<&Wiring> {
        if let Some(wiring) = self.wiring.get() {
            return Ok(wiring);
        }
        read_wiring(self).map(|wiring| self.wiring.get_or_init(|| wiring))
    }

    pub(super) fn plain(&self) -> Result<&Plain> {
        if let Some(plain) = self.plain.get() {
            return Ok(plain);
        }
        Plain::of(self).map(|plain| &**self.plain.get_or_init(|| plain.into()))
    }

    pub(super) fn is_read(&self) -> bool {
        self.wiring.get().is_some()
    }

    pub(super) fn profile(&self) -> &Profile {
        self.profile.get_or_init(|| Profile::of(&self.vocabulary))
    }

    /// Fails and changes nothing, or adds all of `other`.
    pub fn add(&mut self, other: &Self) -> Result<()> {
        self.vocabulary.check_room(&other.vocabulary)?;
        let fields = self.fields_with(other, 1)?;
        self.vocabulary.add(&other.vocabulary);
        self.set_fields(fields);
        Ok(())
    }

    /// Fails and changes nothing, or takes away all of `part`.
    pub(super) fn subtract(&mut self, part: &Self) -> Result<()> {
        let fields = self.fields_with(part, -1)?;
        let is_held = self.vocabulary.holds(&part.vocabulary)
            && are_possible(&fields, self.examples() - part.examples());
        let what = if part.examples() == 1 { "this example was" } else { "some examples were" };
        ensure!(is_held, Missing, "{what} not learned, so nothing was unlearned");
        self.vocabulary.subtract(&part.vocabulary);
        self.set_fields(fields);
        Ok(())
    }

    fn fields_with(&self, other: &Self, times: i64) -> Result<[Field; 3]> {
        let mut fields = self.fields.clone();
        fields.iter_mut().zip(&other.fields).try_for_each(|(ours, more)| ours.add(more, times))?;
        Ok(fields)
    }

    fn set_fields(&mut self, fields: [Field; 3]) {
        self.fields = fields;
        (self.wiring, self.profile, self.plain) = Default::default();
    }

    pub(super) fn pack(&self) -> Vec<u8> {
        let mut out = Vec::new();
        self.fields.iter().for_each(|field| put_bytes(&mut out, &field.pack()));
        self.vocabulary.pack(&mut out);
        out
    }

    pub(super) fn unpack(space: Space, mut reader: Reader<'_>) -> Result<Self> {
        let mut field = || {
            let field = Field::unpack(reader.bytes()?)?;
            check_same_dim(field.dim(), space.dim).map(|()| field)
        };
        let fields = [field()?, field()?, field()?];
        let vocabulary = Vocabulary::unpack(reader)?;
        let examples = vocabulary.examples;
        ensure!(are_possible(&fields, examples), Damaged, "no {examples} examples give these sums");
        Ok(Self::of_parts(space, fields, vocabulary))
    }
}

/// Whether so many examples could have made sums as large as these.
fn are_possible(fields: &[Field; 3], examples: u64) -> bool {
    fields.iter().zip(MOST_PER_EXAMPLE).all(|(field, most)| {
        let most = most.saturating_mul(examples);
        field.peak() <= most
    })
}
