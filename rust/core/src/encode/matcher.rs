//! How like a cue a stored key is, worked out from the keys themselves, with no crosstalk.

use std::iter::zip;

use smallvec::{SmallVec, smallvec};

use super::compound::members;
use super::embedding::{beats_chance, components, products};
use super::overlap::Overlap;
use super::{Encoder, FRACTION_BITS, Key, Position};
use crate::fixed::exp2;

/// What is left of a score in the vectors, at least, after each projection or sum.
const FIDELITY: f64 = 0.75;

/// Sequences of about so many items are compared without allocating.
const SHORT: usize = 16;

/// What the cosine of an embedding inside another key must pass, or count as 0. Unrelated ones
/// would otherwise add up to an answer.
#[derive(Clone, Copy)]
pub struct Gate {
    pub least: f64,
    /// See [`beats_chance`].
    pub bits: u64,
}

/// Compares one cue with many keys.
pub enum Matcher<'a> {
    Symbol(&'a [u8]),
    Text(Overlap),
    Place(&'a Encoder, Position),
    /// The components and their energy.
    Embedding(&'a [i8], f64, Option<Gate>),
    /// Nothing for a field that the cue leaves out.
    Record(Vec<Option<Self>>),
    Sequence(Vec<Self>),
}

impl<'a> Matcher<'a> {
    pub fn new(encoder: &'a Encoder, cue: &'a [u8], gate: Option<Gate>) -> Self {
        match encoder {
            Encoder::Symbol => Self::Symbol(cue),
            Encoder::Text => Self::Text(Overlap::new(text_of(cue))),
            Encoder::Embedding(_) => Self::Embedding(
                components(cue),
                products(components(cue), components(cue)).1.into(),
                gate,
            ),
            Encoder::Record(fields) => {
                let field = |((_, encoder), cue): (&'a (_, _), &'a [u8])| {
                    (!cue.is_empty()).then(|| Self::new(encoder, cue, gate))
                };
                Self::Record(zip(&fields[..], members(cue)).map(field).collect())
            }
            Encoder::Sequence(item) => {
                Self::Sequence(members(cue).map(|cue| Self::new(item, cue, gate)).collect())
            }
            _ => Self::Place(encoder, encoder.position(&Key::from_checked(cue))),
        }
    }

    /// From 0 to 1, for the bytes of a key.
    pub fn similarity(&mut self, key: &[u8]) -> f64 {
        self.similarity_from(key, 0.0)
    }

    /// The same, except that one under `least` may come out lower still.
    pub fn similarity_from(&mut self, key: &[u8], least: f64) -> f64 {
        match self {
            Self::Symbol(cue) => f64::from(u8::from(is_same(cue, key))),
            Self::Text(overlap) => overlap.with(text_of(key), least),
            Self::Place(encoder, cue) => kernel(cue, &encoder.position(&Key::from_checked(key))),
            Self::Embedding(cue, own, gate) => {
                let (product, energy) = products(cue, components(key));
                let cosine = f64::from(product.max(0)) / (*own * f64::from(energy)).sqrt();
                let passes =
                    |Gate { least, bits }| cosine >= least && beats_chance(cosine, cue.len(), bits);
                if gate.is_none_or(passes) { cosine } else { 0.0 }
            }
            Self::Record(fields) => {
                let (mut total, mut asked) = (0.0, 0.0);
                for (field, member) in zip(fields, members(key)) {
                    let Some(field) = field else { continue };
                    total += if member.is_empty() { 0.0 } else { field.similarity(member) };
                    asked += 1.0;
                }
                total / asked
            }
            Self::Sequence(items) => {
                aligned(items, &members(key).collect::<SmallVec<[_; SHORT]>>())
            }
        }
    }

    /// About the least similarity of the vectors, for a key whose similarity is 1.
    pub fn fidelity(&self) -> f64 {
        let least = |members: &mut dyn Iterator<Item = &Self>| {
            FIDELITY * members.map(Self::fidelity).fold(1.0, f64::min)
        };
        match self {
            Self::Symbol(_) | Self::Text(_) | Self::Place(..) => 1.0,
            Self::Embedding(..) => FIDELITY,
            Self::Record(fields) => {
                let share = fields.iter().flatten().count() as f64 / fields.len() as f64;
                least(&mut fields.iter().flatten()) * share.sqrt()
            }
            Self::Sequence(items) => {
                let of_item = least(&mut items.iter());
                of_item * of_item / FIDELITY
            }
        }
    }
}

/// Most different words differ in length or at the end, which is seen without a call.
#[inline(always)]
fn is_same(a: &[u8], b: &[u8]) -> bool {
    (a.len() == b.len()) & (a.last() == b.last()) && a == b
}

fn text_of(key: &[u8]) -> &str {
    str::from_utf8(&key[1..]).expect("keys are checked")
}

/// The Gaussian that the vectors of continuous keys follow.
fn kernel(a: &[i128], b: &[i128]) -> f64 {
    let gaps = zip(a, b).map(|(a, b)| a.abs_diff(*b).min(4 << FRACTION_BITS));
    // In 256ths of a bit: 256 / (2 * 0.4^2 * ln 2) for each squared resolution.
    let fall = (gaps.map(|gap| gap * gap).sum::<u128>() * 1154) >> (2 * FRACTION_BITS);
    let halvings = fall.div_ceil(256) as u32;
    f64::from(exp2(fall.wrapping_neg() as u32 & 255).unbounded_shr(halvings)) / 65536.0
}

/// The most that pairs of neighbours have in common, taken in order, over the longer's pairs.
fn aligned(cue: &mut [Matcher<'_>], key: &[&[u8]]) -> f64 {
    // An edge is like an edge at the same end, and like nothing else.
    let len = key.len() + 1;
    let mut rows: SmallVec<[f64; 3 * SHORT]> = smallvec![0.0; 3 * len + 2];
    let (best, rest) = rows.split_at_mut(len);
    let (mut before, mut after) = rest.split_at_mut(len + 1);
    before[0] = 1.0;
    let mut was_like_any = true;
    for index in 0..=cue.len() {
        (after[0], after[len]) = (0.0, 0.0);
        let items = zip(&mut after[1..], key);
        match cue.get_mut(index) {
            Some(Matcher::Symbol(cue)) => {
                items.for_each(|(out, key)| *out = f64::from(u8::from(is_same(cue, key))))
            }
            Some(item) => items.for_each(|(out, key)| *out = item.similarity(key)),
            None => {
                after.fill(0.0);
                after[len] = 1.0;
            }
        }
        let is_like_any = after.iter().any(|&similarity| similarity > 0.0);
        if was_like_any && is_like_any {
            let (mut diagonal, mut left) = (0.0, 0.0f64);
            for (pair, best) in best.iter_mut().enumerate() {
                left = left.max(*best).max(diagonal + before[pair] * after[pair + 1]);
                diagonal = std::mem::replace(best, left);
            }
        }
        (before, after, was_like_any) = (after, before, is_like_any);
    }
    best[len - 1] / len.max(cue.len() + 1) as f64
}
