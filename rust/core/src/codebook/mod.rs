//! Codebooks: labelled vectors, and the search for the ones that a field holds.

mod cleanup;
mod combine;
mod dense;
mod scorer;
mod survey;
mod walsh;

use std::sync::OnceLock;

use foldhash::HashMap;

use crate::atom::Atom;
use crate::error::ensure;
use crate::phase::{Levels, Phases, Rows, check_dim, on_one_axis, write_symbol};
use crate::probe::Probe;
use crate::wire::{Reader, put_bytes, put_word};
use crate::{Error, Result};
pub(crate) use cleanup::leader;
pub(crate) use combine::{Mix, SHARE_BITS};
pub(crate) use dense::{BLEND_WEIGHT, Rotor, Sketch, slack};
use survey::Survey;
pub(crate) use survey::{SAMPLES, sample};
use walsh::Walsh;

pub const MAX_LABELS: usize = 1 << 24;

/// Entries are held in the order of their labels. So the order in which they were listed
/// changes no vector and no digest, and the lowest index wins a tie.
#[derive(Debug)]
pub struct Codebook {
    labels: Vec<Atom>,
    indices: HashMap<Atom, u32>,
    dim: usize,
    levels: Levels,
    form: Form,
    /// Made by the first search, unless the form is Walsh.
    sketch: OnceLock<Sketch>,
    /// The vectors of a small hashed book, kept with its sketch.
    drawn: OnceLock<Phases>,
    /// The field whose reading scores a cue against the entries.
    identity: OnceLock<Probe>,
    survey: OnceLock<Survey>,
}

#[derive(Debug)]
enum Form {
    Hashed { seed: u64 },
    Given { vectors: Phases, two_level: bool },
    Walsh(Walsh),
}

const HASHED: u8 = 1;
const GIVEN: u8 = 2;
const WALSH: u8 = 3;

impl Codebook {
    /// Each label has its symbol.
    pub fn hashed(labels: &[Atom], dim: usize, seed: u64, levels: Levels) -> Result<Self> {
        Self::new(labels, dim, levels, |_, _| Ok(Form::Hashed { seed }))
    }

    /// Each label has a row of the Walsh-Hadamard matrix, bound to a random mask.
    pub fn walsh(labels: &[Atom], dim: usize, seed: u64, levels: Levels) -> Result<Self> {
        Self::new(labels, dim, levels, |sorted, _| {
            Walsh::new(sorted, dim, seed, levels).map(Form::Walsh)
        })
    }

    pub fn from_vectors(labels: &[Atom], vectors: &Phases) -> Result<Self> {
        let (label_count, count) = (labels.len(), vectors.count());
        ensure!(label_count == count, Invalid, "got {label_count} labels for {count} vectors");
        Self::new(labels, vectors.dim(), vectors.levels(), |_, order| {
            let two_level = (0..count).any(|index| on_one_axis(vectors.get(index)));
            Ok(Form::Given { vectors: vectors.select(order)?, two_level })
        })
    }

    /// `form` gets the sorted labels, and where each stood in `labels`.
    fn new(
        labels: &[Atom],
        dim: usize,
        levels: Levels,
        form: impl FnOnce(&[Atom], &[usize]) -> Result<Form>,
    ) -> Result<Self> {
        check_dim(dim)?;
        Self::check_len(labels.len())?;
        let mut order: Vec<_> = (0..labels.len()).collect();
        order.sort_unstable_by_key(|&index| &labels[index]);
        let labels: Vec<_> = order.iter().map(|&index| labels[index].clone()).collect();
        for pair in labels.windows(2) {
            ensure!(pair[0] != pair[1], Invalid, "the label {} is listed twice", pair[0]);
        }
        let form = form(&labels, &order)?;
        let indices = labels.iter().cloned().zip(0..).collect();
        Ok(Self {
            labels,
            indices,
            dim,
            levels,
            form,
            sketch: OnceLock::new(),
            drawn: OnceLock::new(),
            identity: OnceLock::new(),
            survey: OnceLock::new(),
        })
    }

    pub fn check_len(len: usize) -> Result<()> {
        ensure!(len <= MAX_LABELS, Invalid, "{len} labels are over the limit of {MAX_LABELS}");
        Ok(())
    }

    pub fn labels(&self) -> &[Atom] {
        &self.labels
    }

    pub fn index(&self, label: &Atom) -> Option<usize> {
        self.indices.get(label).map(|&index| index as usize)
    }

    pub fn levels(&self) -> Levels {
        self.levels
    }

    pub(crate) fn is_hashed(&self) -> bool {
        matches!(self.form, Form::Hashed { .. })
    }

    pub fn form_name(&self) -> &'static str {
        match self.form {
            Form::Hashed { .. } => "hashed",
            Form::Given { .. } => "given",
            Form::Walsh(_) => "walsh",
        }
    }

    /// The vectors of the entries at `indices`.
    pub fn vectors(&self, indices: &[usize]) -> Result<Phases> {
        Phases::build(indices.len(), self.dim, self.levels, |i, out| self.write(indices[i], out))
    }

    fn write(&self, index: usize, out: &mut [u8]) {
        match &self.form {
            Form::Hashed { seed } => write_symbol(&self.labels[index], *seed, self.levels, out),
            Form::Given { vectors, .. } => out.copy_from_slice(vectors.get(index)),
            Form::Walsh(walsh) => walsh.write(index, out),
        }
    }

    /// The leading dimensions that a search reads: all, except for some Walsh books.
    pub fn span(&self) -> usize {
        if let Form::Walsh(walsh) = &self.form { walsh.span() } else { self.dim }
    }

    /// A search reads whole multiples of this many dimensions.
    pub(crate) fn period(&self) -> usize {
        if let Form::Walsh(walsh) = &self.form { walsh.period() } else { 1 }
    }

    pub(crate) fn is_walsh(&self) -> bool {
        matches!(self.form, Form::Walsh(_))
    }

    pub fn two_level(&self) -> bool {
        self.levels.count() == 2 || matches!(self.form, Form::Given { two_level: true, .. })
    }

    pub fn nbytes(&self) -> usize {
        let labels: usize = self.labels.iter().map(|l| size_of::<Atom>() + l.heap_bytes()).sum();
        let vectors = match &self.form {
            Form::Hashed { .. } => 0,
            Form::Given { vectors, .. } => vectors.bytes().len(),
            Form::Walsh(walsh) => walsh.nbytes(),
        };
        // Labels are held twice: in order, and in the index.
        2 * labels + vectors
    }

    pub fn pack(&self) -> Vec<u8> {
        let mut out = Vec::new();
        put_word(&mut out, self.labels.len() as u64);
        self.labels.iter().for_each(|label| put_bytes(&mut out, label.bytes()));
        let (form, seed) = match &self.form {
            Form::Hashed { seed } => (HASHED, *seed),
            Form::Walsh(walsh) => (WALSH, walsh.seed),
            Form::Given { vectors, .. } => return [out, vec![GIVEN], vectors.pack()].concat(),
        };
        out.push(form);
        for word in [self.dim as u64, self.levels.count() as u64, seed] {
            put_word(&mut out, word);
        }
        out
    }

    pub fn unpack(bytes: &[u8]) -> Result<Self> {
        let mut reader = Reader(bytes);
        let labels = (0..reader.size()?).map(|_| Atom::from_bytes(reader.bytes()?));
        let labels = labels.collect::<Result<Vec<_>>>()?;
        let make = match reader.byte()? {
            HASHED => Self::hashed,
            WALSH => Self::walsh,
            GIVEN => return Self::from_vectors(&labels, &Phases::unpack(reader.0)?),
            form => return Err(Error::Damaged(format!("{form} is not a form of codebook"))),
        };
        let (dim, levels, seed) = (reader.size()?, Levels::new(reader.size()?)?, reader.word()?);
        reader.finish()?;
        make(&labels, dim, seed, levels)
    }
}

/// Whether two books have the same stored form.
impl PartialEq for Codebook {
    fn eq(&self, other: &Self) -> bool {
        let same_vectors = match (&self.form, &other.form) {
            (Form::Hashed { seed: a }, Form::Hashed { seed: b }) => a == b,
            (Form::Walsh(a), Form::Walsh(b)) => a.seed == b.seed,
            (Form::Given { vectors: a, .. }, Form::Given { vectors: b, .. }) => {
                a.bytes() == b.bytes()
            }
            _ => false,
        };
        same_vectors
            && (self.dim, self.levels, &self.labels) == (other.dim, other.levels, &other.labels)
    }
}

impl Rows for Codebook {
    fn count(&self) -> usize {
        self.labels.len()
    }

    fn dim(&self) -> usize {
        self.dim
    }

    fn row<'a>(&'a self, index: usize, scratch: &'a mut [u8]) -> &'a [u8] {
        if let (Form::Given { vectors, .. }, _) | (_, Some(vectors)) =
            (&self.form, self.drawn.get())
        {
            return vectors.get(index);
        }
        self.write(index, scratch);
        scratch
    }
}
