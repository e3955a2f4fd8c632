//! The coded store: a static map that answers its keys exactly, and keeps none of them.

mod fuse;
mod values;

use std::iter::zip;
use std::sync::Arc;

use crate::atom::{Atom, View};
use crate::encode::{Encoder, Key};
use crate::error::ensure;
use crate::journal::{Log, Record, RecordSink};
use crate::memory::{Kind, OnePage};
use crate::packed::{NARROW, Packed};
use crate::quick::QuickHasher;
use crate::wire::{Reader, put_word};
use crate::{Error, Result, parallel};
use fuse::Shape;
use values::Values;

/// Keeps the number of every cell within 32 bits.
pub const MAX_KEYS: usize = 1 << 30;
const MAX_FINGERPRINT_BITS: u32 = 40;

#[derive(Clone, Debug)]
pub struct Coded {
    seed: u64,
    error_rate: f64,
    len: usize,
    /// How many tables failed to peel before this one.
    attempt: u8,
    hasher: QuickHasher,
    shape: Shape,
    fingerprint_bits: u32,
    values: Values,
    /// A key's word is its value's code, above its fingerprint.
    table: Packed,
}

/// A key's hash, which is all that a store needs of it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Spot {
    place: u64,
    /// The fingerprint in the low 40 bits, and the third cell in the rest.
    check: u64,
}

impl Spot {
    #[inline(always)]
    fn of(key: View<'_>, hasher: &QuickHasher) -> Result<Self> {
        let hash = check_key(key).and_then(|()| hasher.hash(key))?;
        Ok(Self { place: (hash >> 64) as u64, check: hash as u64 })
    }

    #[inline]
    fn cells(self, shape: Shape) -> [usize; 3] {
        shape.cells_of(self.place, (self.check >> MAX_FINGERPRINT_BITS) as u32)
    }
}

impl Coded {
    pub fn key(key: View<'_>) -> Result<Key> {
        check_key(key).and_then(|()| Encoder::Symbol.key(&[key]))
    }

    pub fn check_len(len: usize) -> Result<()> {
        ensure!(len <= MAX_KEYS, Invalid, "{len} keys are over the limit of 2^30; split them");
        Ok(())
    }

    /// A key may be listed again, with the same value.
    pub fn new(keys: &[Key], values: &[Atom], seed: u64, error_rate: f64) -> Result<Self> {
        assert_eq!(keys.len(), values.len());
        Self::check_len(keys.len())?;
        let fingerprint_bits = fingerprint_bits(error_rate)?;
        for attempt in 0..=u8::MAX {
            let hasher = hasher_for(seed, attempt);
            let Some(spots) = distinct_spots(hasher, keys, values)? else { continue };
            let (len, shape) = (spots.len(), Shape::new(spots.len(), attempt));
            // Values are read in the caller's order, which is far kinder to the cache.
            let mut is_kept = vec![false; keys.len()];
            spots.iter().for_each(|&(_, index)| is_kept[index as usize] = true);
            let kept = zip(values, &is_kept).filter_map(|(value, &kept)| kept.then_some(value));
            let (values, codes) = Values::choose(kept);
            let mut codes = codes.into_iter();
            let by_index: Vec<_> =
                is_kept.iter().map(|&kept| kept.then(|| codes.next()).flatten()).collect();
            let codes: Vec<_> = spots.iter().filter_map(|&(_, at)| by_index[at as usize]).collect();
            let word = |key: usize| {
                let fingerprint = spots[key].0.check & ((1 << fingerprint_bits) - 1);
                u128::from(codes[key]) << fingerprint_bits | u128::from(fingerprint)
            };
            let width = values.bits() + fingerprint_bits;
            if let Some(table) =
                fuse::solve(shape, width, len, |key| spots[key].0.cells(shape), word)?
            {
                return Ok(Self {
                    seed,
                    error_rate,
                    len,
                    attempt,
                    hasher,
                    shape,
                    fingerprint_bits,
                    values,
                    table,
                });
            }
        }
        Err(Error::Invalid(format!("no table fits these keys with seed {seed}; try another")))
    }

    pub fn seed(&self) -> u64 {
        self.seed
    }

    pub fn error_rate(&self) -> f64 {
        self.error_rate
    }

    pub fn total(&self) -> u64 {
        self.len as u64
    }

    pub fn value_bits(&self) -> u32 {
        self.values.bits()
    }

    pub fn fingerprint_bits(&self) -> u32 {
        self.fingerprint_bits
    }

    pub fn last_code(&self) -> u64 {
        self.values.last()
    }

    pub fn nbytes(&self) -> usize {
        self.table.bytes().len() + self.values.nbytes()
    }

    /// Also starts to fetch the key's cells, which arrive while the next keys are read.
    #[inline(always)]
    pub fn spot(&self, key: View<'_>) -> Result<Spot> {
        let spot = Spot::of(key, &self.hasher)?;
        spot.cells(self.shape).into_iter().for_each(|cell| self.table.reader().prefetch(cell));
        Ok(spot)
    }

    /// The code of each key's value, if its fingerprint is there. A loop this tight keeps many
    /// reads of the table in flight.
    pub fn codes(&self, spots: &[Spot], codes: &mut [Option<u64>]) {
        let (shape, table, bits) = (self.shape, self.table.reader(), self.fingerprint_bits);
        let (mask, is_narrow) = ((1 << bits) - 1, self.value_bits() + bits <= NARROW);
        if self.len == 0 {
            codes.fill(None);
        } else if is_narrow {
            for (code, spot) in zip(codes, spots) {
                let [a, b, c] = spot.cells(shape);
                let word = table.get_narrow(a) ^ table.get_narrow(b) ^ table.get_narrow(c);
                *code = ((word ^ spot.check) & mask == 0).then_some(word >> bits);
            }
        } else {
            for (code, spot) in zip(codes, spots) {
                let [a, b, c] = spot.cells(shape);
                let word = table.get(a) ^ table.get(b) ^ table.get(c);
                *code = ((word as u64 ^ spot.check) & mask == 0).then_some((word >> bits) as u64);
            }
        }
    }

    #[inline]
    pub fn value(&self, code: u64) -> Option<View<'_>> {
        self.values.get(code)
    }

    pub(crate) fn unpack(mut reader: Reader<'_>) -> Result<Self> {
        let (seed, error_rate) = (reader.word()?, f64::from_bits(reader.word()?));
        let (len, attempt) = (reader.size()?, reader.byte()?);
        Self::check_len(len)?;
        let (fingerprint_bits, values) =
            (fingerprint_bits(error_rate)?, Values::unpack(&mut reader)?);
        let (hasher, shape) = (hasher_for(seed, attempt), Shape::new(len, attempt));
        let table = Packed::from_bytes(reader.0, shape.cells(), values.bits() + fingerprint_bits)?;
        Ok(Self { seed, error_rate, len, attempt, hasher, shape, fingerprint_bits, values, table })
    }
}

/// All of a store is in its settings.
impl OnePage for Arc<Coded> {
    fn kind(&self) -> Kind {
        Kind::Coded
    }

    fn pack(&self, out: &mut Vec<u8>) -> u8 {
        for word in [self.seed, self.error_rate.to_bits(), self.len as u64] {
            put_word(out, word);
        }
        out.push(self.attempt);
        self.values.pack(out);
        out.extend_from_slice(self.table.bytes());
        0
    }

    fn starts_filled(&self) -> bool {
        true
    }

    fn records(&self, _: RecordSink<'_>) -> Result<()> {
        Ok(())
    }

    fn replay(&mut self, _: &[Record<'_>]) -> Result<()> {
        Err(Error::Invalid("a CodedStore cannot be changed".into()))
    }

    fn swap_log(&mut self, _: Option<Log>) -> Option<Log> {
        None
    }

    fn clear(&mut self) -> Result<()> {
        Ok(())
    }
}

fn hasher_for(seed: u64, attempt: u8) -> QuickHasher {
    QuickHasher::new("coded", &[&seed.to_le_bytes(), &[attempt]])
}

#[inline(always)]
fn check_key(key: View<'_>) -> Result<()> {
    let is_symbol = !matches!(key, View::Bool(_) | View::Float(_));
    ensure!(is_symbol, WrongKind, "a key of a CodedStore is a str, int or bytes, not {key}");
    Ok(())
}

/// The fewest bits that a stranger matches with probability at most `error_rate`.
fn fingerprint_bits(error_rate: f64) -> Result<u32> {
    let bits = (0..=MAX_FINGERPRINT_BITS).find(|bits| error_rate * (1u64 << bits) as f64 >= 1.0);
    bits.filter(|_| error_rate <= 1.0).ok_or_else(|| {
        Error::Invalid(format!("error_rate must be from 1e-12 to 1, not {error_rate:?}"))
    })
}

/// Each distinct key's spot and index, in order. `None` if two keys have one spot.
fn distinct_spots(
    hasher: QuickHasher,
    keys: &[Key],
    values: &[Atom],
) -> Result<Option<Vec<(Spot, u32)>>> {
    let spot = |key: &Key| Spot::of(key.parts().next().expect("a key has a part"), &hasher);
    let spots = zip(keys, 0..).map(|(key, index)| Ok((spot(key)?, index)));
    let mut spots = spots.collect::<Result<Vec<(Spot, u32)>>>()?;
    parallel::sort(&mut spots, 256);
    for pair in spots.windows(2).filter(|pair| pair[0].0 == pair[1].0) {
        let (first, second) = (pair[0].1 as usize, pair[1].1 as usize);
        if keys[first] != keys[second] {
            return Ok(None);
        }
        let (key, one, other) = (&keys[first], &values[first], &values[second]);
        ensure!(one == other, Invalid, "the key {key} has two values, {one} and {other}; keep one");
    }
    spots.dedup_by_key(|&mut (spot, _)| spot);
    Ok(Some(spots))
}
