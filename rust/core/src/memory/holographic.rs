//! The memory that is one field of fixed size, and keeps no keys.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;

use super::reading::Probes;
use super::snapshot::snapshot;
use super::{Change, Keys, Settings, check_room};
use crate::atom::Atom;
use crate::codebook::Codebook;
use crate::encode::Encoder;
use crate::error::ensure;
use crate::evidence::Ask;
use crate::field::{Bundle, Field};
use crate::journal::{Log, Record};
use crate::phase::{Levels, Rows, check_same_dim};
use crate::quantized::Quantized;
use crate::spread::Spread;
use crate::{Error, Result};

#[derive(Clone, Debug)]
pub struct Holographic {
    settings: Arc<Settings>,
    /// With no declared vocabulary, any value may be stored, under its symbol.
    declared: Option<Arc<Codebook>>,
    pub(super) spread: Spread,
    pub(super) frozen: bool,
    /// Whether the field was fitted to its facts, and so is not their sum.
    pub(super) solved: bool,
    pub(super) sums: Sums,
    pub(super) counts: HashMap<Atom, u64>,
    total: u64,
    /// The codebook of the undeclared values now present, and the field as it is read.
    present: OnceLock<Arc<Codebook>>,
    pub(super) probes: OnceLock<Probes>,
    /// The writes that the file does not have yet.
    pub(super) log: Option<Log>,
}

#[derive(Clone, Debug)]
pub(super) enum Sums {
    Exact(Field),
    /// These never change, and are stored with the settings.
    Quantized(Arc<Quantized>),
}

impl Holographic {
    pub fn new(
        settings: Settings,
        declared: Option<Arc<Codebook>>,
        spread: Spread,
    ) -> Result<Self> {
        let dim = settings.embedder.dim;
        if let Some(book) = &declared {
            check_same_dim(dim, book.dim())?;
            ensure!(book.count() > 0, Invalid, "values is empty; leave it out to allow any value");
        }
        spread.check_fits(dim, declared.as_ref().map_or(1, |book| book.period()))?;
        ensure!(
            spread == Spread::FLAT || *settings.encoder() == Encoder::Symbol,
            Invalid,
            "ladder_db and coupling place a fact by the hash of its exact key, so a cue that is \
             only like it would be misread; use Symbol(), not {}",
            settings.encoder()
        );
        Ok(Self {
            settings: Arc::new(settings),
            declared,
            spread,
            frozen: false,
            solved: false,
            sums: Sums::Exact(Field::zeros(dim)),
            counts: HashMap::default(),
            total: 0,
            present: OnceLock::new(),
            probes: OnceLock::new(),
            log: None,
        })
    }

    pub(super) fn forget_facts(&mut self) {
        if let Sums::Exact(field) = &mut self.sums {
            *field = Field::zeros(field.dim());
        }
        (self.counts, self.total, self.present, self.probes, self.log) = Default::default();
    }

    pub fn settings(&self) -> &Arc<Settings> {
        &self.settings
    }

    pub fn declared(&self) -> Option<&Arc<Codebook>> {
        self.declared.as_ref()
    }

    pub fn dim(&self) -> usize {
        self.settings.embedder.dim
    }

    pub fn spread(&self) -> Spread {
        self.spread
    }

    pub fn is_solved(&self) -> bool {
        self.solved
    }

    pub fn field(&self) -> Cow<'_, Field> {
        match &self.sums {
            Sums::Exact(field) => Cow::Borrowed(field),
            Sums::Quantized(quantized) => Cow::Owned(quantized.to_field()),
        }
    }

    pub(super) fn quantized(&self) -> Option<&Arc<Quantized>> {
        if let Sums::Quantized(quantized) = &self.sums { Some(quantized) } else { None }
    }

    /// The bits that a component is rounded to, or else the fewest that hold each.
    pub fn bits(&self) -> u32 {
        self.quantized().map_or_else(|| self.field().bits(), |quantized| quantized.bits())
    }

    fn add_bundle(&mut self, bundle: &Bundle, times: i64) -> Result<()> {
        let Sums::Exact(field) = &mut self.sums else {
            return Err(Error::Invalid("a quantized field cannot be changed".into()));
        };
        field.add_bundle(bundle, times)?;
        self.probes.take();
        Ok(())
    }

    /// The facts held, counting copies.
    pub fn total(&self) -> u64 {
        self.total
    }

    /// About how many dimensions one recall touches.
    pub fn recall_work(&self) -> usize {
        let undeclared = self.counts.len() * self.dim();
        self.declared.as_ref().map_or(undeclared, |book| book.search_work())
    }

    /// Adds the facts of `keys`, which [`Holographic::prepare`] made into `change`.
    pub fn insert(&mut self, keys: &Keys, change: &Change) -> Result<()> {
        self.add(change).map(|()| self.note(true, keys, change))
    }

    /// Adds what [`Holographic::change_for`] gave.
    pub fn merge(&mut self, change: &Change) -> Result<()> {
        self.add(change)?;
        let Some(log) = &mut self.log else { return Ok(()) };
        let mut field = Field::zeros(self.settings.embedder.dim);
        field.add_bundle(&change.bundle, 1).expect("it came from a field");
        snapshot(
            Some(&field),
            change.counts.iter().map(|(value, count)| (value, count)),
            &mut |record| {
                log.push(record);
                Ok(())
            },
        )
    }

    fn note(&mut self, adds: bool, keys: &Keys, change: &Change) {
        let Some(log) = &mut self.log else { return };
        for (index, (value, _)) in change.counts.iter().enumerate() {
            let (action, key) = (keys.action(adds), keys.bytes(index));
            log.push(Record { action, key, value: value.bytes(), count: 1 });
        }
    }

    pub(super) fn add(&mut self, change: &Change) -> Result<()> {
        check_room(self.total, change.total())?;
        self.add_bundle(&change.bundle, 1)?;
        self.add_counts(&change.counts)
    }

    pub(super) fn add_counts(&mut self, counts: &[(Atom, u64)]) -> Result<()> {
        for (value, count) in counts {
            check_room(self.total, *count)?;
            self.total += count;
            if let Some(held) = self.counts.get_mut(value) {
                *held += count;
            } else {
                self.counts.insert(value.clone(), *count);
                self.present.take();
            }
        }
        Ok(())
    }

    /// Takes away one fact. Without keys, only its value can be checked.
    pub fn remove(&mut self, key: &Keys, value: Atom) -> Result<()> {
        self.subtract(key, value).map(|change| self.note(false, key, &change))
    }

    fn subtract(&mut self, key: &Keys, value: Atom) -> Result<Change> {
        let held = self.counts.get(&value).copied().unwrap_or(0);
        ensure!(held > 0, Missing, "the memory holds no fact with the value {value}");
        let change = self.prepare(key, std::slice::from_ref(&value), 0..1)?;
        self.add_bundle(&change.bundle, -1)?;
        self.total -= 1;
        if held == 1 {
            self.counts.remove(&value);
            self.present.take();
        } else {
            self.counts.insert(value, held - 1);
        }
        Ok(change)
    }

    /// Replaces the value of one key: `old` if given, and otherwise whatever the key recalls.
    pub fn correct(&mut self, key: &Keys, value: Atom, old: Option<Atom>) -> Result<()> {
        let new = self.prepare(key, &[value], 0..1)?;
        let old = self.subtract(key, old.map_or_else(|| self.stored_value(key), Ok)?)?;
        self.add(&new).inspect_err(|_| self.add(&old).expect("this puts back what was there"))?;
        self.note(false, key, &old);
        self.note(true, key, &new);
        Ok(())
    }

    fn stored_value(&self, key: &Keys) -> Result<Atom> {
        let (total, capacity) = (self.total, self.capacity(key.two_level()));
        ensure!(
            total <= capacity,
            Invalid,
            "with {total} facts the memory is past its capacity of {capacity}, so it cannot be \
             trusted to read the old value; pass it as old="
        );
        ensure!(
            self.spread == Spread::FLAT || matches!(key, Keys::Plain(_)),
            Invalid,
            "with a ladder or coupling, a vector that is only near a key can score as much as the \
             key; pass the old value as old="
        );
        // A key that is only near a stored one scores less, and cancelling it would harm the field.
        let found = self.rank(key, 0..1, Ask::BEST)?.remove(0).pop();
        let whole = found.filter(|found| found.score >= 0.99 - 4.0 * found.noise);
        whole.map(|found| found.value).ok_or_else(|| {
            Error::Missing("the key recalls no stored fact; pass old=, or insert it as new".into())
        })
    }

    pub(super) fn frozen_over(&self, sums: Sums) -> Self {
        Self { sums, frozen: true, probes: OnceLock::new(), log: None, ..self.clone() }
    }

    /// The declared values, or else those now present.
    pub fn book(&self) -> Result<&Arc<Codebook>> {
        if let Some(book) = self.declared.as_ref().or(self.present.get()) {
            return Ok(book);
        }
        let labels: Vec<_> = self.counts.keys().cloned().collect();
        let seed = self.settings.embedder.seed;
        let book = Codebook::hashed(&labels, self.dim(), seed, Levels::ALL)?;
        Ok(self.present.get_or_init(|| Arc::new(book)))
    }

    /// The field, the encoder's tables, the vocabulary and its counts. Caches are not counted.
    pub fn nbytes(&self) -> usize {
        let counts = self.counts.keys().map(|value| size_of::<(Atom, u64)>() + value.heap_bytes());
        let vocabulary = match &self.declared {
            Some(book) => book.nbytes() + book.count() * size_of::<(Atom, u64)>(),
            None => counts.sum(),
        };
        let field = match &self.sums {
            Sums::Exact(field) => field.nbytes(),
            Sums::Quantized(quantized) => quantized.nbytes(),
        };
        field + self.settings.embedder.nbytes() + vocabulary
    }
}
