//! A batch of sparse vectors, and how it is held.

use std::borrow::Cow;
use std::hash::{Hash, Hasher};
use std::iter::zip;
use std::ops::Range;

use super::Space;
use super::index::{Index, NARROW_DIM};
use crate::buffer::reserve;
use crate::error::ensure;
use crate::kernels::{self, vectorised};
use crate::{Error, Result};

/// Each row is a set. It is not kept sorted, since sorting would cost more than binding does.
/// A block code holds the position in each of its blocks, in their order.
#[derive(Clone, Debug)]
pub struct Vectors {
    pub(super) space: Space,
    pub(super) indices: Indices,
    pub(super) shape: Shape,
}

#[derive(Clone, Debug)]
pub(super) enum Indices {
    /// Only for the positions of short blocks.
    Tiny(Vec<u8>),
    Narrow(Vec<u16>),
    Wide(Vec<u32>),
}

/// Evaluates `$body` on the indices of one batch, or of two in one space, whatever their width.
macro_rules! on_indices {
    ($indices:expr, $all:ident => $body:expr) => {
        match $indices {
            $crate::sparse::vectors::Indices::Tiny($all) => $body,
            $crate::sparse::vectors::Indices::Narrow($all) => $body,
            $crate::sparse::vectors::Indices::Wide($all) => $body,
        }
    };
    ($first:expr, $second:expr, $a:ident, $b:ident => $body:expr) => {{
        use $crate::sparse::vectors::Indices::{Narrow, Tiny, Wide};
        match ($first, $second) {
            (Tiny($a), Tiny($b)) => $body,
            (Narrow($a), Narrow($b)) => $body,
            (Wide($a), Wide($b)) => $body,
            _ => unreachable!("the space decides the width"),
        }
    }};
}
pub(super) use on_indices;

impl From<Vec<u8>> for Indices {
    fn from(all: Vec<u8>) -> Self {
        Self::Tiny(all)
    }
}

impl From<Vec<u16>> for Indices {
    fn from(all: Vec<u16>) -> Self {
        Self::Narrow(all)
    }
}

impl From<Vec<u32>> for Indices {
    fn from(all: Vec<u32>) -> Self {
        Self::Wide(all)
    }
}

#[derive(Clone, Debug)]
pub(super) enum Shape {
    Even {
        count: usize,
        width: usize,
    },
    /// Where each row starts, and last where all end.
    Uneven(Vec<usize>),
}

impl Indices {
    fn with_room(space: Space, room: u128) -> Result<Self> {
        Ok(match space.block_len() {
            ..=256 if space.blocks.is_some() => Self::Tiny(reserve(room)?),
            ..=NARROW_DIM => Self::Narrow(reserve(room)?),
            _ => Self::Wide(reserve(room)?),
        })
    }
}

impl Shape {
    /// `bounds` are as in `Uneven`. With no rows, they count as `width` wide.
    pub fn of(bounds: Vec<usize>, width: usize) -> Self {
        let (count, width) = (bounds.len() - 1, bounds.get(1).copied().unwrap_or(width));
        let is_even = bounds.windows(2).all(|pair| pair[1] - pair[0] == width);
        if is_even { Self::Even { count, width } } else { Self::Uneven(bounds) }
    }
}

impl Vectors {
    /// `fill` puts the different indices of a row in an empty list. It gives about `width`.
    pub(super) fn build(
        space: Space,
        count: usize,
        width: usize,
        mut fill: impl FnMut(usize, &mut Vec<u32>) -> Result<()>,
    ) -> Result<Self> {
        let mut indices = Indices::with_room(space, count as u128 * width as u128)?;
        let (mut bounds, mut row) = (reserve(count as u128 + 1)?, Vec::new());
        bounds.push(0);
        for index in 0..count {
            row.clear();
            fill(index, &mut row)?;
            if space.blocks.is_some() {
                let len = space.block_len() as u32;
                zip(&mut row, 0..).for_each(|(index, block)| *index -= block * len);
            }
            bounds.push(on_indices!(&mut indices, all => append(all, &row)?));
        }
        Ok(Self { space, indices, shape: Shape::of(bounds, space.blocks.unwrap_or(width)) })
    }

    /// The same rows as plain sets, which hold indices where block codes hold positions.
    pub(super) fn unblocked(&self) -> Result<Cow<'_, Self>> {
        let Some(blocks) = self.space.blocks else { return Ok(Cow::Borrowed(self)) };
        let (space, len) = (Space { blocks: None, ..self.space }, self.space.block_len());
        let mut indices = Indices::with_room(space, self.total() as u128)?;
        on_indices!(&self.indices, positions => match &mut indices {
            Indices::Narrow(out) => append_indices(positions, blocks, len, out),
            Indices::Wide(out) => append_indices(positions, blocks, len, out),
            Indices::Tiny(_) => unreachable!("only block codes are so narrow"),
        });
        Ok(Cow::Owned(Self { space, indices, shape: self.shape.clone() }))
    }

    /// Rows of `width` indices each, in any order. One that is repeated counts once.
    pub fn from_indices(dim: usize, count: usize, width: usize, all: &[i64]) -> Result<Self> {
        Self::build(Space::sparse(dim)?, count, width, |index, row| {
            for &given in &all[index * width..][..width] {
                row.push(checked(given, dim, "an index")?);
            }
            row.sort_unstable();
            row.dedup();
            Ok(())
        })
    }

    /// Block codes, from each block's position.
    pub fn from_positions(dim: usize, blocks: usize, all: &[i64]) -> Result<Self> {
        let space = Space::blocked(dim, blocks)?;
        Self::build(space, all.len() / blocks, blocks, |index, row| {
            let starts = (0..).step_by(space.block_len());
            for (&given, start) in all[index * blocks..][..blocks].iter().zip(starts) {
                row.push(start + checked(given, space.block_len(), "a position")?);
            }
            Ok(())
        })
    }

    /// Rows of `dim` flags each.
    pub fn from_dense(dim: usize, flags: &[u8]) -> Result<Self> {
        Self::build(Space::sparse(dim)?, flags.len() / dim, 0, |index, row| {
            let flags = flags[index * dim..][..dim].iter().enumerate();
            row.extend(flags.filter(|&(_, &flag)| flag != 0).map(|(at, _)| at as u32));
            Ok(())
        })
    }

    pub fn stack(parts: &[&Self]) -> Result<Self> {
        ensure!(!parts.is_empty(), Invalid, "there are no vectors, so no dim");
        parts.iter().try_for_each(|part| parts[0].space.check_same(part.space))?;
        let count = parts.iter().map(|part| part.count()).sum();
        let mut rows = parts.iter().flat_map(|part| (0..part.count()).map(move |at| (part, at)));
        Self::build(parts[0].space, count, 0, |_, row| {
            rows.next().inspect(|(part, at)| part.read(*at, row));
            Ok(())
        })
    }

    pub fn select(&self, rows: &[usize]) -> Result<Self> {
        Self::build(self.space, rows.len(), self.typical_width(), |index, row| {
            self.read(rows[index], row);
            Ok(())
        })
    }

    pub fn space(&self) -> Space {
        self.space
    }

    #[inline(always)]
    pub fn count(&self) -> usize {
        match &self.shape {
            Shape::Even { count, .. } => *count,
            Shape::Uneven(bounds) => bounds.len() - 1,
        }
    }

    /// The indices in all rows together.
    pub fn total(&self) -> usize {
        on_indices!(&self.indices, all => all.len())
    }

    /// The indices in a row, if all rows have as many.
    pub fn width(&self) -> Option<usize> {
        if let Shape::Even { width, .. } = self.shape { Some(width) } else { None }
    }

    pub(super) fn typical_width(&self) -> usize {
        self.total() / self.count().max(1)
    }

    /// Where a row lies among all indices. A lone row stands for every row, as in broadcasting.
    #[inline(always)]
    pub(super) fn span(&self, row: usize) -> Range<usize> {
        match &self.shape {
            Shape::Even { count: 1, width } => 0..*width,
            Shape::Even { width, .. } => row * width..(row + 1) * width,
            Shape::Uneven(bounds) => bounds[row]..bounds[row + 1],
        }
    }

    #[inline(always)]
    pub fn active(&self, row: usize) -> usize {
        self.span(row).len()
    }

    /// Appends a row's indices to `out`, in the order that they are held in.
    pub(super) fn read(&self, row: usize, out: &mut Vec<u32>) {
        let len = self.space.blocks.map_or(0, |_| self.space.block_len());
        on_indices!(&self.indices, all => {
            let held = all[self.span(row)].iter().enumerate();
            out.extend(held.map(|(block, index)| (block * len + index.at()) as u32));
        });
    }

    pub fn sorted(&self, row: usize) -> Vec<u32> {
        let mut indices = Vec::new();
        self.read(row, &mut indices);
        indices.sort_unstable();
        indices
    }

    /// The rows that two batches give when they pair up. One vector pairs with every row.
    pub(super) fn paired(&self, other: &Self) -> Result<usize> {
        self.space.check_same(other.space)?;
        match (self.count(), other.count()) {
            (1, count) | (count, 1) => Ok(count),
            (a, b) if a == b => Ok(a),
            (a, b) => Err(Error::Invalid(format!(
                "batches of {a} and {b} vectors do not pair up; give as many, or one"
            ))),
        }
    }
}

impl PartialEq for Vectors {
    fn eq(&self, other: &Self) -> bool {
        (self.space, self.count()) == (other.space, other.count())
            && (0..self.count()).all(|row| self.sorted(row) == other.sorted(row))
    }
}

impl Hash for Vectors {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.space.hash(state);
        (0..self.count()).for_each(|row| self.sorted(row).hash(state));
    }
}

/// Returns the new length.
#[inline(always)]
fn append<I: Index>(all: &mut Vec<I>, row: &[u32]) -> Result<usize> {
    let bytes = ((all.len() + row.len()) * size_of::<I>()) as u128;
    all.try_reserve(row.len()).map_err(|_| Error::Allocation(bytes))?;
    all.extend(row.iter().map(|&index| I::cut(index)));
    Ok(all.len())
}

fn append_indices<P: Index, I: Index>(
    positions: &[P],
    blocks: usize,
    len: usize,
    out: &mut Vec<I>,
) {
    let starts: Vec<_> = (0..blocks).map(|block| I::cut((block * len) as u32)).collect();
    let starts = tiled(&starts, positions.len() / blocks);
    vectorised(
        #[inline(always)]
        || {
            for run in positions.chunks(starts.len()) {
                let indices = zip(run, &*starts).map(|(&at, start)| start.plus(I::cut(at.into())));
                kernels::extend(out, indices);
            }
        },
    );
}

/// Copies of `row` for a loop over `count` rows to take at once. One row alone may not even fill
/// a register.
pub(super) fn tiled<I: Copy>(row: &[I], count: usize) -> Cow<'_, [I]> {
    match count.min(2048 / row.len()) {
        ..=1 => Cow::Borrowed(row),
        copies => Cow::Owned(row.repeat(copies)),
    }
}

fn checked(number: i64, bound: usize, what: &str) -> Result<u32> {
    let last = bound as i64 - 1;
    ensure!((0..=last).contains(&number), Invalid, "{what} is from 0 to {last}, not {number}");
    Ok(number as u32)
}
