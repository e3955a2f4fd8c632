//! Finds the rows of a trie whose cells lie near a point.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::iter::zip;

use smallvec::SmallVec;

use super::address::{Address, Bit, Coordinates};
use super::trie::{Leaf, Node, ROOT, Trie};
use crate::kernels::prefetch;

/// Gaps are counted up to two to this power, so that their squares add up inside 128 bits.
const GAP_BITS: u32 = 60;
/// The top of a trie stays in cache, so it is quicker to walk straight through it.
const CACHED_LEVELS: usize = 10;

/// Leaves, each with a bit set for every row that is in reach.
pub type Found<'a> = SmallVec<[(&'a Leaf, u16); 4]>;

pub fn rows_in(bits: u16) -> impl Iterator<Item = usize> {
    let rest = std::iter::successors(Some(bits), |bits| Some(bits & bits.wrapping_sub(1)));
    rest.take_while(|&bits| bits != 0).map(|bits| bits.trailing_zeros() as usize)
}

#[derive(Clone, Copy)]
pub struct Reach {
    radius: u128,
    pub squared: u128,
}

impl Reach {
    pub const fn from_square(squared: u128) -> Self {
        let radius = if squared >> (2 * GAP_BITS) == 0 { squared.isqrt() } else { u128::MAX };
        Self { radius, squared }
    }
}

/// The next thing to look at for a point. Each is fetched while the others take their turns.
enum Step<'a> {
    Node(&'a Node),
    Leaf(&'a Leaf),
    Rows(&'a Leaf),
}

pub struct Search<'a> {
    trie: &'a Trie,
    /// The width of a cell, less one step.
    cell_mask: u128,
    queue: VecDeque<(usize, Step<'a>)>,
}

impl<'a> Search<'a> {
    pub fn new(trie: &'a Trie, cell_mask: u128) -> Self {
        Self { trie, cell_mask, queue: VecDeque::with_capacity(32) }
    }

    /// Fills `found` with the rows in reach of each of `points`.
    ///
    /// A large trie is mostly out of cache, so the points take turns and wait for memory together.
    pub fn within(&mut self, points: &[Coordinates], reach: Reach, found: &mut [Found<'a>]) {
        found.iter_mut().for_each(Found::clear);
        for (turn, point) in points.iter().enumerate() {
            let mut id = ROOT;
            for _ in 0..CACHED_LEVELS {
                let Node::Branch { bit, witness, children, .. } = self.trie.node(id) else { break };
                let Some(side) = only_side(point, reach, *bit, witness) else { break };
                id = children[side];
            }
            self.visit(turn, id);
        }
        while let Some((turn, step)) = self.queue.pop_front() {
            let point = &points[turn][..];
            match step {
                Step::Node(Node::Branch { bit, witness, children, .. }) => {
                    if let Some(side) = only_side(point, reach, *bit, witness) {
                        self.visit(turn, children[side]);
                    } else if Self::to_branch(self.cell_mask, point, *bit, witness) <= reach.squared
                    {
                        children.iter().for_each(|&child| self.visit(turn, child));
                    }
                }
                Step::Node(Node::Leaf(leaf)) => {
                    prefetch(&**leaf);
                    self.queue.push_back((turn, Step::Leaf(leaf)));
                }
                // A branch that is still absent after a fetch is out of reach.
                Step::Node(_) => {}
                Step::Leaf(leaf) => {
                    prefetch(leaf.addresses.as_slice());
                    self.queue.push_back((turn, Step::Rows(leaf)));
                }
                Step::Rows(leaf) => {
                    let near =
                        leaf.addresses.iter().map(|at| self.to_row(point, at) <= reach.squared);
                    let rows = near.rev().fold(0, |rows, near| rows << 1 | u16::from(near));
                    if rows != 0 {
                        rows_in(rows).for_each(|row| prefetch(&leaf.rows[row]));
                        found[turn].push((leaf, rows));
                    }
                }
            }
        }
    }

    #[inline]
    fn visit(&mut self, turn: usize, id: u32) {
        let node = self.trie.node(id);
        prefetch(node);
        self.queue.push_back((turn, Step::Node(node)));
    }

    /// The reach that just takes in the nearest row.
    pub fn nearest(&self, point: &[u128]) -> Reach {
        let least = |id| match self.trie.node(id) {
            Node::Branch { bit, witness, .. } => {
                Self::to_branch(self.cell_mask, point, *bit, witness)
            }
            Node::Leaf(leaf) => {
                leaf.addresses.iter().map(|at| self.to_row(point, at)).min().unwrap_or(0)
            }
            _ => unreachable!("a guess follows a fetch of every page"),
        };
        let mut queue = BinaryHeap::from([(Reverse(least(ROOT)), ROOT)]);
        loop {
            let (Reverse(squared), id) = queue.pop().expect("every branch leads to a leaf");
            let Node::Branch { children, .. } = self.trie.node(id) else {
                return Reach::from_square(squared);
            };
            queue.extend(children.map(|id| (Reverse(least(id)), id)));
        }
    }

    fn to_row(&self, point: &[u128], address: &Address) -> u128 {
        squared_distance(point, address.corner.iter().map(|&low| (low, low | self.cell_mask)))
    }

    /// The squared distance to the box of a branch.
    pub fn to_branch(cell_mask: u128, point: &[u128], bit: Bit, witness: &Address) -> u128 {
        let sides = zip(&witness.corner, 0..).map(|(&inside, axis)| {
            let shared_bits = u32::from(bit.level) + u32::from(axis < bit.axis);
            let free = u128::MAX.checked_shr(shared_bits).unwrap_or(0) | cell_mask;
            (inside & !free, inside | free)
        });
        squared_distance(point, sides)
    }
}

/// The point's own side of a branch, if the plane that parts the sides is out of reach.
#[inline]
fn only_side(point: &[u128], reach: Reach, bit: Bit, witness: &Address) -> Option<usize> {
    let axis = usize::from(bit.axis);
    let plane = (bit.level < 128).then(|| witness.corner[axis])?;
    (point[axis].abs_diff(plane) > reach.radius).then_some(usize::from(point[axis] >= plane))
}

/// From a point to the box that runs from `low` to `high` on each axis.
fn squared_distance(point: &[u128], sides: impl Iterator<Item = (u128, u128)>) -> u128 {
    let gap =
        |(&x, (low, high)): (&u128, (u128, u128))| low.saturating_sub(x) | x.saturating_sub(high);
    zip(point, sides).map(gap).map(|gap| u128::from(gap.min(1 << GAP_BITS) as u64).pow(2)).sum()
}
