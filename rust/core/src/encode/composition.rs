//! The vectors of records and sequences, from those of their members.

use std::iter::zip;
use std::sync::OnceLock;

use xxhash_rust::xxh3::xxh3_64;

use super::compound::{Field, members};
use super::{Embedder, Encoder, Key};
use crate::Result;
use crate::buffer::Buffer;
use crate::direction::{QUICK_LIMIT, quick_phases};
use crate::kernels::{self, AMPLITUDE};
use crate::phase::Levels;
use crate::quick::{below, mix};

/// The most items, and bytes of vectors, that one side of a sequence's pairs remembers.
const KNOWN_ITEMS: usize = 512;
const KNOWN_BYTES: usize = 1 << 19;
/// A longer item is no word, and is unlikely to come again.
const LONGEST_KNOWN: usize = 64;
/// The places that an item may have among the known ones.
const PROBES: usize = 8;

/// A member's embedder, and a vector that is its field's role or else a sequence's edge.
#[derive(Debug)]
pub struct Part {
    pub embedder: Embedder,
    mark: Buffer<u8>,
    /// A few words make up most of most sequences, and are among the first to be met. So the
    /// first items keep their vectors. None is ever replaced, and reading them needs no lock.
    known: Vec<OnceLock<Box<Known>>>,
}

/// An item and its vector.
type Known = (Key, Buffer<u8>);

impl Part {
    fn new(encoder: &Encoder, dim: usize, seed: u64, purpose: &str, name: &str) -> Result<Self> {
        let mut mark = Buffer::zeros(dim);
        Levels::ALL.draw(purpose, seed, name.as_bytes(), &mut mark);
        Ok(Self { embedder: Embedder::new(encoder.clone(), dim, seed)?, mark, known: Vec::new() })
    }

    pub fn of_fields(fields: &[Field], dim: usize, seed: u64) -> Result<Vec<Self>> {
        fields.iter().map(|(name, encoder)| Self::new(encoder, dim, seed, "role", name)).collect()
    }

    /// An item has one vector as the first of a pair, and an unrelated one as the second.
    pub fn of_pairs(item: &Encoder, dim: usize, seed: u64) -> Result<Vec<Self>> {
        let is_word = matches!(item, Encoder::Symbol | Encoder::Text);
        let room = if is_word { KNOWN_ITEMS.min(KNOWN_BYTES / dim) } else { 0 };
        let side = |side| {
            let known = (0..room).map(|_| OnceLock::new()).collect();
            Ok(Self { known, ..Self::new(item, dim, mix(seed, side), "edge", "")? })
        };
        (1..=2).map(side).collect()
    }

    /// Counts the room for known items as full, so that it does not depend on what was encoded.
    pub fn nbytes(&self) -> usize {
        self.embedder.nbytes() + (1 + self.known.len()) * self.mark.nbytes()
    }

    fn vector<'a>(&'a self, member: Option<&[u8]>, scratch: &'a mut [u8]) -> &'a [u8] {
        let Some(member) = member else { return &self.mark[..scratch.len()] };
        if let Some(vector) = self.remembered(member) {
            return &vector[..scratch.len()];
        }
        self.embedder.write(&Key::from_checked(member), scratch);
        scratch
    }

    /// The vector of `item`, if it is known or there is room for it.
    fn remembered(&self, item: &[u8]) -> Option<&[u8]> {
        if self.known.is_empty() || item.len() > LONGEST_KNOWN {
            return None;
        }
        let first = below(xxh3_64(item), self.known.len());
        self.known[first..].iter().take(PROBES).find_map(|place| {
            let (key, vector) = &**place.get_or_init(|| {
                let (key, mut vector) = (Key::from_checked(item), Buffer::scratch(self.mark.len()));
                self.embedder.write(&key, &mut vector);
                Box::new((key, vector))
            });
            (key.bytes() == item).then_some(&**vector)
        })
    }
}

/// The direction of the sum of each field bound to its role.
pub fn write_record(parts: &[Part], key: &[u8], out: &mut [u8]) {
    let (mut sum, mut scratch) = (Sum::new(out.len()), Buffer::scratch(out.len()));
    for (part, member) in zip(parts, members(key)).filter(|(_, member)| !member.is_empty()) {
        sum.add(part.vector(Some(member), &mut scratch), &part.mark[..out.len()]);
    }
    sum.write(out);
}

/// The direction of the sum of each two neighbours bound together, with an edge at both ends.
/// An item that is put in or left out then changes only the pairs around it.
pub fn write_sequence(sides: &[Part], key: &[u8], out: &mut [u8]) {
    let (mut sum, mut scratch, mut before) =
        (Sum::new(out.len()), Buffer::scratch(out.len()), None);
    for after in members(key).map(Some).chain([None]) {
        sum.add(sides[0].vector(before, &mut scratch), sides[1].vector(after, out));
        before = after;
    }
    sum.write(out);
}

struct Sum {
    recent: Buffer<i16>,
    /// Empty until the recent sums could wrap.
    totals: Vec<i32>,
    terms: i64,
}

impl Sum {
    fn new(dim: usize) -> Self {
        Self { recent: Buffer::zeros(2 * dim), totals: Vec::new(), terms: 0 }
    }

    fn add(&mut self, a: &[u8], b: &[u8]) {
        kernels::add_phasors(&mut self.recent, a, b);
        self.terms += 1;
        if self.terms % 256 == 0 {
            self.carry();
        }
    }

    fn carry(&mut self) {
        self.totals.resize(self.recent.len(), 0);
        let pairs = zip(&mut self.totals, &mut *self.recent);
        pairs.for_each(|(total, recent)| *total += i32::from(std::mem::take(recent)));
    }

    fn write(mut self, out: &mut [u8]) {
        if self.totals.is_empty() {
            return write_directions(&self.recent, self.terms, out);
        }
        self.carry();
        write_directions(&self.totals, self.terms, out);
    }
}

fn write_directions<T: Copy + Into<i32>>(sums: &[T], terms: i64, out: &mut [u8]) {
    let gain = ((QUICK_LIMIT << 16) / (AMPLITUDE * terms)) as i32;
    let mut planes = Buffer::scratch(sums.len());
    let (real, imaginary) = planes.split_at_mut(out.len());
    kernels::vectorised(
        #[inline(always)]
        move || {
            for ((real, imaginary), &[x, y]) in zip(zip(real, imaginary), sums.as_chunks().0) {
                *real = ((x.into() * gain) >> 16) as i16;
                *imaginary = ((y.into() * gain) >> 16) as i16;
            }
        },
    );
    quick_phases(&planes, out);
}
