//! Keys that are made of other keys: records and sequences.

use std::iter::zip;

use super::{Embedder, Encoder, Key};
use crate::Result;
use crate::atom::View;
use crate::buffer::Buffer;
use crate::direction::{QUICK_LIMIT, quick_phases};
use crate::error::ensure;
use crate::kernels::{self, AMPLITUDE};
use crate::phase::Levels;
use crate::quick::mix;
use crate::wire::{Reader, put_bytes};

pub const MAX_FIELDS: usize = 256;
/// Comparing two sequences takes the product of their lengths.
pub const MAX_ITEMS: usize = 1024;
pub const MAX_DEPTH: usize = 3;
const MAX_NAME_BYTES: usize = 1024;

pub type Field = (String, Encoder);

impl Encoder {
    /// The order of `fields` does not matter.
    pub fn record(mut fields: Vec<Field>) -> Result<Self> {
        let len = fields.len();
        ensure!(
            (1..=MAX_FIELDS).contains(&len),
            Invalid,
            "a Record has 1 to {MAX_FIELDS} fields, not {len}"
        );
        fields.sort_by(|a, b| a.0.cmp(&b.0));
        for (index, (name, _)) in fields.iter().enumerate() {
            ensure!(
                name.len() <= MAX_NAME_BYTES,
                Invalid,
                "the name '{name:.40}' is over 1,024 bytes"
            );
            ensure!(
                index == 0 || fields[index - 1].0 != *name,
                Invalid,
                "'{name}' names two fields"
            );
        }
        Self::Record(fields.into()).shallow()
    }

    pub fn sequence(item: Self) -> Result<Self> {
        Self::Sequence(item.into()).shallow()
    }

    fn shallow(self) -> Result<Self> {
        ensure!(self.depth() <= MAX_DEPTH, Invalid, "encoders nest at most {MAX_DEPTH} deep");
        Ok(self)
    }

    pub(super) fn children(&self) -> impl Iterator<Item = &Self> {
        let fields = if let Self::Record(fields) = self { &fields[..] } else { &[] };
        let item = if let Self::Sequence(item) = self { Some(&**item) } else { None };
        fields.iter().map(|(_, encoder)| encoder).chain(item)
    }

    /// The levels of records and sequences.
    pub(super) fn depth(&self) -> usize {
        self.children().map(|child| 1 + child.depth()).max().unwrap_or(0)
    }

    /// The key with these members: one for each field, which may be missing, or else the items.
    pub fn compound_key(&self, members: &[Option<Key>]) -> Result<Key> {
        if let Self::Record(fields) = self {
            ensure!(members.len() == fields.len(), Invalid, "a record has the wrong fields");
            ensure!(
                members.iter().any(Option::is_some),
                Invalid,
                "a record needs at least one field"
            );
        } else {
            ensure!(members.len() <= MAX_ITEMS, Invalid, "a sequence has over {MAX_ITEMS} items");
            ensure!(members.iter().all(Option::is_some), Invalid, "a sequence has an empty item");
        }
        let mut bytes = Vec::new();
        members.iter().for_each(|key| put_bytes(&mut bytes, key.as_ref().map_or(&[], Key::bytes)));
        Key::of([View::Bytes(&bytes)])
    }

    pub(super) fn compound_from_bytes(&self, mut reader: Reader<'_>) -> Result<Key> {
        let mut members = Vec::new();
        for encoder in self.children().collect::<Vec<_>>().into_iter().cycle().take(MAX_ITEMS + 1) {
            if reader.is_empty() {
                break;
            }
            let member = Some(reader.bytes()?).filter(|bytes| !bytes.is_empty());
            members.push(member.map(|bytes| encoder.key_from_bytes(bytes)).transpose()?);
        }
        self.compound_key(&members)
    }

    pub(super) fn pack_compound(&self) -> Vec<u8> {
        let mut out = Vec::new();
        match self {
            Self::Record(fields) => fields.iter().for_each(|(name, encoder)| {
                put_bytes(&mut out, name.as_bytes());
                put_bytes(&mut out, &encoder.pack());
            }),
            _ => self.children().for_each(|item| put_bytes(&mut out, &item.pack())),
        }
        out
    }

    pub(super) fn unpack_compound(mut reader: Reader<'_>, depth: usize) -> Result<Self> {
        ensure!(depth < MAX_DEPTH, Damaged, "encoders are nested too deep");
        let (mut first, mut fields) = (reader.bytes()?, Vec::<Field>::new());
        if reader.is_empty() {
            return Self::sequence(Self::unpack_at(first, depth + 1)?);
        }
        loop {
            let name = String::from_utf8_lossy(first);
            let is_next =
                name.as_bytes() == first && fields.last().is_none_or(|last| *last.0 < *name);
            ensure!(
                is_next && fields.len() < MAX_FIELDS,
                Damaged,
                "a record's fields are out of order"
            );
            fields.push((name.into(), Self::unpack_at(reader.bytes()?, depth + 1)?));
            if reader.is_empty() {
                return Self::record(fields);
            }
            first = reader.bytes()?;
        }
    }
}

/// The bytes of each member of a compound key's bytes. A missing field has none.
pub fn members(key: &[u8]) -> impl Iterator<Item = &[u8]> + Clone {
    let mut rest = &key[1..];
    std::iter::from_fn(move || {
        let mut reader = Reader(rest);
        let member = (!rest.is_empty()).then(|| reader.bytes().expect("keys are checked"));
        rest = reader.0;
        member
    })
}

/// A member's embedder, and a vector that is its field's role or else a sequence's edge.
#[derive(Debug)]
pub struct Part {
    embedder: Embedder,
    mark: Buffer<u8>,
}

impl Part {
    fn new(encoder: &Encoder, dim: usize, seed: u64, purpose: &str, name: &str) -> Result<Self> {
        let mut mark = Buffer::zeros(dim);
        Levels::ALL.draw(purpose, seed, name.as_bytes(), &mut mark);
        Ok(Self { embedder: Embedder::new(encoder.clone(), dim, seed)?, mark })
    }

    pub fn of_fields(fields: &[Field], dim: usize, seed: u64) -> Result<Vec<Self>> {
        fields.iter().map(|(name, encoder)| Self::new(encoder, dim, seed, "role", name)).collect()
    }

    /// An item has one vector as the first of a pair, and an unrelated one as the second.
    pub fn of_pairs(item: &Encoder, dim: usize, seed: u64) -> Result<Vec<Self>> {
        (1..=2).map(|side| Self::new(item, dim, mix(seed, side), "edge", "")).collect()
    }

    pub fn nbytes(&self) -> usize {
        self.embedder.nbytes() + self.mark.nbytes()
    }

    fn vector<'a>(&'a self, member: Option<&[u8]>, scratch: &'a mut [u8]) -> &'a [u8] {
        let Some(member) = member else { return &self.mark[..scratch.len()] };
        self.embedder.write(&Key::from_checked(member), scratch);
        scratch
    }
}

/// The direction of the sum of each field bound to its role.
pub fn write_record(parts: &[Part], key: &[u8], out: &mut [u8]) {
    let (mut sum, mut scratch) = (Sum::new(out.len()), Buffer::zeros(out.len()));
    for (part, member) in zip(parts, members(key)).filter(|(_, member)| !member.is_empty()) {
        sum.add(part.vector(Some(member), &mut scratch), &part.mark[..out.len()]);
    }
    sum.write(out);
}

/// The direction of the sum of each two neighbours bound together, with an edge at both ends.
/// An item that is put in or left out then changes only the pairs around it.
pub fn write_sequence(sides: &[Part], key: &[u8], out: &mut [u8]) {
    let (mut sum, items) = (Sum::new(out.len()), members(key).map(Some));
    let (mut first, mut second) = (Buffer::zeros(out.len()), Buffer::zeros(out.len()));
    for (before, after) in zip([None].into_iter().chain(items.clone()), items.chain([None])) {
        sum.add(sides[0].vector(before, &mut first), sides[1].vector(after, &mut second));
    }
    sum.write(out);
}

struct Sum {
    recent: Buffer<i16>,
    totals: Vec<i32>,
    terms: i64,
}

impl Sum {
    fn new(dim: usize) -> Self {
        Self { recent: Buffer::zeros(2 * dim), totals: vec![0; 2 * dim], terms: 0 }
    }

    fn add(&mut self, a: &[u8], b: &[u8]) {
        kernels::add_phasors(&mut self.recent, a, b);
        self.terms += 1;
        if self.terms % 256 == 0 {
            let pairs = zip(&mut self.totals, &mut *self.recent);
            pairs.for_each(|(total, recent)| *total += i32::from(std::mem::take(recent)));
        }
    }

    fn write(self, out: &mut [u8]) {
        let gain = ((QUICK_LIMIT << 16) / (AMPLITUDE * self.terms)) as i32;
        let mut planes = vec![0; self.totals.len()];
        let (real, imaginary) = planes.split_at_mut(out.len());
        let sums = zip(self.totals.as_chunks::<2>().0, self.recent.as_chunks::<2>().0);
        kernels::vectorised(
            #[inline(always)]
            || {
                for ((real, imaginary), (total, recent)) in zip(zip(real, imaginary), sums) {
                    *real = (((total[0] + i32::from(recent[0])) * gain) >> 16) as i16;
                    *imaginary = (((total[1] + i32::from(recent[1])) * gain) >> 16) as i16;
                }
            },
        );
        quick_phases(&planes, out);
    }
}
