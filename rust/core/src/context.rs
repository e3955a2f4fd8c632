//! A vector for each token of a text, made from the tokens that stand near it.

use std::cmp::Reverse;
use std::iter::zip;

use crate::atom::{Atom, View};
use crate::buffer::{Buffer, lazy_zeros};
use crate::error::ensure;
use crate::field::Field;
use crate::phase::{Levels, MAX_DIM, identity, write_symbol};
use crate::{Result, parallel};

pub const MAX_WINDOW: usize = 64;

#[derive(Clone, Copy)]
pub struct Recipe {
    /// The real numbers in a row, which are twice the dimensions of its field.
    pub width: usize,
    /// Tokens this near, on either side, are partners.
    pub window: usize,
    /// Only so many of a token's commonest partners count.
    pub partners: usize,
    /// Whether each partner is bound to the token's own vector.
    pub binds: bool,
    pub seed: u64,
}

pub struct Contexts<'a> {
    text: &'a [u32],
    /// The places of token `t` are `places[starts[t]..starts[t + 1]]`.
    starts: Vec<usize>,
    places: Vec<usize>,
    recipe: Recipe,
}

impl<'a> Contexts<'a> {
    pub fn new(text: &'a [u32], vocab_size: usize, recipe: Recipe) -> Result<Self> {
        for (name, value, range) in [
            ("vocab_size", vocab_size, 1..=u32::MAX as usize),
            ("width", recipe.width, 2..=MAX_DIM),
            ("window", recipe.window, 1..=MAX_WINDOW),
            ("partners", recipe.partners, 1..=u32::MAX as usize),
        ] {
            let (low, high) = (range.start(), range.end());
            ensure!(
                range.contains(&value),
                Invalid,
                "{name} must be from {low} to {high}, not {value}"
            );
        }
        let (mut starts, mut places) = (lazy_zeros(vocab_size + 1)?, lazy_zeros(text.len())?);
        for &token in text {
            ensure!(
                (token as usize) < vocab_size,
                Invalid,
                "token id {token} is not under vocab_size, which is {vocab_size}"
            );
            starts[token as usize] += 1;
        }
        for token in 0..vocab_size {
            starts[token + 1] += starts[token];
        }
        // Filling each token's run from its end leaves `starts` at the beginnings.
        for (place, &token) in text.iter().enumerate().rev() {
            starts[token as usize] -= 1;
            places[starts[token as usize]] = place;
        }
        Ok(Self { text, starts, places, recipe })
    }

    /// Writes the rows of the tokens from `first` on, each of unit length.
    pub fn write(&self, first: usize, rows: &mut [f32]) {
        let weight = 8 * self.recipe.partners.min(64);
        parallel::fill_heavy_rows(rows, self.recipe.width, weight, |index, row| {
            let field = self.field(first + index).expect("a text has too few places to overflow");
            let sums = field.sums();
            let pairs = sums.as_chunks::<2>().0;
            let parts = (0..2).flat_map(|part| pairs.iter().map(move |pair| pair[part]));
            let energy: i128 = parts.clone().take(row.len()).map(|x| i128::from(x).pow(2)).sum();
            let length = (energy.max(1) as f64).sqrt();
            zip(row, parts).for_each(|(out, part)| *out = (part as f64 / length) as f32);
        });
    }

    fn field(&self, token: usize) -> Result<Field> {
        let Recipe { width, binds, seed, .. } = self.recipe;
        let dim = width.div_ceil(2);
        let symbol = |token: usize, out: &mut [u8]| {
            Atom::new(View::Int(token as i128)).map(|id| write_symbol(&id, seed, Levels::ALL, out))
        };
        let (mut own, mut other) = (Buffer::zeros(dim), Buffer::zeros(dim));
        let mut field = Field::zeros(dim);
        symbol(token, &mut own)?;
        for (Reverse(count), partner) in self.partners(token) {
            symbol(partner as usize, &mut other)?;
            let role = if binds { &own } else { identity(dim) };
            field.add_binding([role, &other], 0..dim, count as i64)?;
        }
        Ok(if field.is_zero() { Field::of_vector(&own) } else { field })
    }

    /// The commonest, with their counts. The lower id wins a tie.
    fn partners(&self, token: usize) -> Vec<(Reverse<usize>, u32)> {
        let (Recipe { window, partners, .. }, mut near) = (self.recipe, Vec::new());
        for &place in &self.places[self.starts[token]..self.starts[token + 1]] {
            near.extend_from_slice(&self.text[place.saturating_sub(window)..place]);
            near.extend(self.text[place + 1..].iter().take(window));
        }
        near.sort_unstable();
        let runs = near.chunk_by(u32::eq);
        let mut counted: Vec<_> = runs.map(|run| (Reverse(run.len()), run[0])).collect();
        if counted.len() > partners {
            counted.select_nth_unstable(partners);
            counted.truncate(partners);
        }
        counted
    }
}
