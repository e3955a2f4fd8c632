//! Binding: a role moves a filler's indices, and block codes add their positions.

use std::borrow::Cow;
use std::iter::zip;
use std::str::FromStr;

use super::index::{Index, name_of};
use super::vectors::{Indices, Shape, on_indices, tiled};
use super::{Keep, Vectors};
use crate::buffer::reserve;
use crate::error::ensure;
use crate::kernels::{self, vectorised};
use crate::quick::{below, mix};
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Permutation,
    Xor,
    Involution,
    Hash,
}

impl Method {
    pub fn check_none(method: Option<Self>) -> Result<()> {
        ensure!(method.is_none(), Invalid, "block codes bind by addition; leave method out");
        Ok(())
    }
}

impl FromStr for Method {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Ok(match name {
            "permutation" => Self::Permutation,
            "xor" => Self::Xor,
            "involution" => Self::Involution,
            "hash" => Self::Hash,
            _ => {
                return Err(Error::Invalid(format!(
                    "method is 'permutation', 'xor', 'involution' or 'hash', not '{name:.60}'"
                )));
            }
        })
    }
}

impl Vectors {
    /// These fillers bound to `roles`, or with them unbound.
    pub fn turned(&self, roles: &Self, method: Option<Method>, backwards: bool) -> Result<Self> {
        let (count, dim) = (self.paired(roles)?, self.space.dim);
        if self.space.blocks.is_some() {
            Method::check_none(method)?;
            return self.shifted_by(roles, count, backwards);
        }
        match method.unwrap_or(Method::Permutation) {
            Method::Xor => self.combine(roles, Keep::EITHER),
            Method::Permutation => self.moved_by(roles, count, &Shuffle { dim, backwards }),
            Method::Involution => {
                ensure!(
                    dim.is_power_of_two(),
                    Invalid,
                    "the involution needs a dim that is a power of two, not {dim}"
                );
                self.moved_by(roles, count, &Flip { dim })
            }
            Method::Hash => {
                ensure!(
                    !backwards,
                    Invalid,
                    "the hash merges indices, so it cannot be undone; bind the candidates instead"
                );
                Self::build(self.space, count, self.typical_width(), |index, row| {
                    let key = on_indices!(&roles.indices, all => name_of(&all[roles.span(index)]));
                    self.read(index, row);
                    row.iter_mut().for_each(|at| *at = below(mix(key, *at), dim) as u32);
                    row.sort_unstable();
                    row.dedup();
                    Ok(())
                })
            }
        }
    }

    /// Moves every index `shift` places on, or for block codes, every block.
    pub fn permute(&self, shift: i64) -> Result<Self> {
        let (dim, blocks) = (self.space.dim, self.space.blocks);
        let steps = shift.rem_euclid(blocks.unwrap_or(dim) as i64) as usize;
        let indices = on_indices!(&self.indices, all => {
            let mut moved = reserve(all.len() as u128)?;
            if let Some(blocks) = blocks {
                for row in all.chunks(blocks) {
                    moved.extend_from_slice(&row[blocks - steps..]);
                    moved.extend_from_slice(&row[..blocks - steps]);
                }
            } else {
                let (less, len) = (Index::cut((dim - steps) as u32), Index::cut(dim as u32));
                vectorised(
                    #[inline(always)]
                    || append_mapped(all, &mut moved, move |index| back(index, less, len)),
                );
            }
            Indices::from(moved)
        });
        Ok(Self { space: self.space, indices, shape: self.shape.clone() })
    }

    fn moved_by(&self, roles: &Self, count: usize, mover: &impl Mover) -> Result<Self> {
        let shape = match self.shape {
            Shape::Even { width, .. } => Shape::Even { count, width },
            _ => self.shape.clone(),
        };
        let room = if count == self.count() { 1 } else { count } as u128 * self.total() as u128;
        let indices = on_indices!(&self.indices, &roles.indices, fillers, keys => {
            let mut moved = reserve(room)?;
            vectorised(
                #[inline(always)]
                || {
                    if roles.count() == 1 {
                        return mover.append(name_of(keys), fillers, &mut moved);
                    }
                    for row in 0..count {
                        let key = name_of(&keys[roles.span(row)]);
                        mover.append(key, &fillers[self.span(row)], &mut moved);
                    }
                },
            );
            Indices::from(moved)
        });
        Ok(Self { space: self.space, indices, shape })
    }

    fn shifted_by(&self, other: &Self, count: usize, backwards: bool) -> Result<Self> {
        let (len, width) = (self.space.block_len(), self.active(0));
        let indices = on_indices!(&self.indices, &other.indices, a, b => {
            let mut sums = reserve(count as u128 * width as u128)?;
            let [a, b] =
                [a, b].map(|all| if all.len() == width { tiled(all, count) } else { Cow::from(all) });
            append_sums([&a, &b], count * width, len, backwards, &mut sums);
            Indices::from(sums)
        });
        Ok(Self { space: self.space, indices, shape: Shape::Even { count, width } })
    }
}

/// A one-to-one map of the indices for each role.
trait Mover {
    fn append<I: Index>(&self, role: u64, indices: &[I], out: &mut Vec<I>);
}

struct Flip {
    dim: usize,
}

impl Mover for Flip {
    #[inline(always)]
    fn append<I: Index>(&self, role: u64, indices: &[I], out: &mut Vec<I>) {
        let mask = I::cut(1 + below(mix(role, 0), self.dim - 1) as u32);
        append_mapped(indices, out, |index| index ^ mask);
    }
}

/// Four affine maps modulo a power of two, with the high half folded into the low between them.
/// That needs no table, so a role costs nothing to set up. Its inverse has the same form.
struct Shuffle {
    dim: usize,
    backwards: bool,
}

impl Mover for Shuffle {
    #[inline(always)]
    fn append<I: Index>(&self, role: u64, indices: &[I], out: &mut Vec<I>) {
        let bits = self.dim.next_power_of_two().ilog2();
        // At the top of the lane, the arithmetic wraps with no mask.
        let (spare, half) = (I::BITS - bits, bits.div_ceil(2));
        let (top, last) = (I::cut(u32::MAX << spare), I::cut((self.dim - 1) as u32));
        let step = |round: u32| {
            let word = mix(role, if self.backwards { 3 - round } else { round });
            let (mut factor, mut term) = (word as u32 | 1, (word >> 32) as u32);
            if self.backwards {
                factor = inverse(factor, I::BITS);
                term = term.wrapping_mul(factor).wrapping_neg();
            }
            (I::cut(factor), I::cut(term) << spare)
        };
        let [first, second, third, fourth] = [step(0), step(1), step(2), step(3)];
        let shuffle = move |index: I| {
            let affine = |x: I, (factor, term): (I, I)| x.times(factor).plus(term);
            let fold = |x: I| x ^ ((x >> half) & top);
            let halfway = fold(affine(fold(affine(index << spare, first)), second));
            affine(fold(affine(halfway, third)), fourth) >> spare
        };
        let start = out.len();
        append_mapped(indices, out, shuffle);
        if !self.dim.is_power_of_two() {
            out[start..].chunks_mut(4096).for_each(|run| bring_back(run, last, shuffle));
        }
    }
}

/// An index that has landed past `last` goes on along its cycle until it is back.
fn bring_back<I: Index>(run: &mut [I], last: I, shuffle: impl Fn(I) -> I + Copy) {
    /// So many indices take no longer to shuffle than one.
    const FEW: usize = 128;
    let go_on = |strays: &mut [u16]| {
        let strays = bytemuck::cast_slice_mut(strays);
        vectorised(
            #[inline(always)]
            || step_strays(strays, last, shuffle),
        );
        bring_back(strays, last, shuffle);
    };
    if run.len() > FEW
        && I::BITS == 16
        && kernels::change_over(bytemuck::cast_slice_mut(run), last.at() as u16, &go_on)
    {
        return;
    }
    vectorised(
        #[inline(always)]
        || {
            for run in run.chunks_mut(FEW) {
                while step_strays(run, last, shuffle) {}
            }
        },
    );
}

/// Shuffles the indices that are past `last`, and tells whether any still is.
#[inline(always)]
fn step_strays<I: Index>(run: &mut [I], last: I, shuffle: impl Fn(I) -> I) -> bool {
    let mut is_out = false;
    for index in run {
        *index = if *index > last { shuffle(*index) } else { *index };
        is_out |= *index > last;
    }
    is_out
}

/// Of an odd number, modulo 2^`bits`. The guess has 5 bits right, and each of Newton's steps
/// doubles them.
#[inline(always)]
fn inverse(odd: u32, bits: u32) -> u32 {
    let step = |x: u32, _| x.wrapping_mul(2u32.wrapping_sub(odd.wrapping_mul(x)));
    (2..bits.ilog2()).fold(odd.wrapping_mul(3) ^ 2, step)
}

#[inline(always)]
fn append_mapped<I: Index>(indices: &[I], out: &mut Vec<I>, map: impl Fn(I) -> I) {
    kernels::extend(out, indices.iter().map(|&index| map(index)));
}

/// `index - less`, round a circle of `len`. Adding is taking away the complement, which cannot
/// overflow the lane, even where `len` itself has wrapped to zero.
#[inline(always)]
fn back<I: Index>(index: I, less: I, len: I) -> I {
    if index < less { index.minus(less).plus(len) } else { index.minus(less) }
}

/// `total` positions. An operand that has fewer starts again.
fn append_sums<I: Index>(
    [a, b]: [&[I]; 2],
    total: usize,
    len: usize,
    backwards: bool,
    out: &mut Vec<I>,
) {
    let step = a.len().min(b.len()).max(1);
    vectorised(
        #[inline(always)]
        move || {
            let len = I::cut(len as u32);
            while out.len() < total {
                let rest = |all: &[I]| if all.len() == total { out.len()..total } else { 0..step };
                let pairs = zip(&a[rest(a)], &b[rest(b)]);
                if backwards {
                    kernels::extend(out, pairs.map(|(&a, &b)| back(a, b, len)));
                } else {
                    kernels::extend(out, pairs.map(|(&a, &b)| back(a, len.minus(b), len)));
                }
            }
        },
    );
}
