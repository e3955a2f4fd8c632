//! The binary trie that deals a growing memory's rows out to shards.
//!
//! A set of rows is a leaf if it fits one shard, and otherwise splits at the first bit on which
//! its addresses differ. So the shape depends only on the rows now present.

use std::cmp::Ordering;
use std::iter::zip;
use std::mem::take;
use std::sync::OnceLock;

use smallvec::SmallVec;

use super::shard::Shard;
use crate::atom::heap_bytes;
use crate::hash::hash;

pub type Coordinates = SmallVec<[u128; 1]>;

/// Read as bits: those of the coordinates interleaved from the top (Morton order), then the hash.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    pub corner: Coordinates,
    pub hash: u128,
}

/// One bit of an address. Levels from 128 on are in the hash.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Bit {
    pub level: u16,
    pub axis: u16,
}

impl Address {
    pub fn new(corner: Coordinates, label: &[u8]) -> Self {
        let digest = hash("row", &[label]);
        Self { corner, hash: u128::from_be_bytes(bytemuck::pod_read_unaligned(&digest[..16])) }
    }

    fn first_difference(&self, other: &Self) -> Option<Bit> {
        let bit = |differing: u128, first_level, axis| {
            (differing != 0)
                .then(|| Bit { level: first_level + differing.leading_zeros() as u16, axis })
        };
        let axes = zip(zip(&self.corner, &other.corner), 0..);
        let in_corner = axes.filter_map(|((a, b), axis)| bit(a ^ b, 0, axis)).min();
        in_corner.or_else(|| bit(self.hash ^ other.hash, 128, 0))
    }

    fn side(&self, bit: Bit) -> usize {
        let word = if bit.level < 128 { self.corner[usize::from(bit.axis)] } else { self.hash };
        (word >> (127 - bit.level % 128)) as usize & 1
    }

    fn order(&self, other: &Self) -> Ordering {
        self.first_difference(other)
            .map_or(Ordering::Equal, |bit| self.side(bit).cmp(&other.side(bit)))
    }
}

#[derive(Clone, Debug)]
pub struct Leaf<T> {
    /// In order, and apart from the rows so that a search reads little else.
    pub addresses: Vec<Address>,
    /// A row's place here is its Walsh codeword.
    pub rows: Vec<T>,
    /// Folded when first read, and dropped when a row changes.
    pub shard: OnceLock<Shard>,
}

impl<T> Leaf<T> {
    fn find(&self, address: &Address) -> Result<usize, usize> {
        self.addresses.binary_search_by(|row| row.order(address))
    }

    fn insert(&mut self, at: usize, address: Address, row: T) {
        // Growing in small steps keeps a leaf's spare room small.
        if self.rows.len() == self.rows.capacity() {
            self.addresses.reserve_exact(3);
            self.rows.reserve_exact(3);
        }
        self.addresses.insert(at, address);
        self.rows.insert(at, row);
    }
}

#[derive(Clone, Debug)]
pub enum Node<T> {
    /// Every address below agrees with `witness` on all bits before `bit`. If that is a bit of
    /// a coordinate, the witness lies on the plane that parts the children.
    Branch {
        bit: Bit,
        witness: Address,
        children: [u32; 2],
    },
    Leaf(Box<Leaf<T>>),
    Free,
}

impl<T> Node<T> {
    fn as_leaf(&self) -> Option<&Leaf<T>> {
        if let Self::Leaf(leaf) = self { Some(leaf) } else { None }
    }
    fn leaf(addresses: Vec<Address>, rows: Vec<T>) -> Self {
        Self::Leaf(Box::new(Leaf { addresses, rows, shard: OnceLock::new() }))
    }
}

/// Nodes live in one array, so that no depth of trie can overflow the stack.
#[derive(Clone, Debug)]
pub struct Trie<T> {
    nodes: Vec<Node<T>>,
    free: Vec<u32>,
    /// The rows that fit a leaf.
    capacity: usize,
}

pub const ROOT: u32 = 0;

impl<T> Trie<T> {
    pub fn new(capacity: usize) -> Self {
        Self { nodes: vec![Node::leaf(Vec::new(), Vec::new())], free: Vec::new(), capacity }
    }

    pub fn node(&self, id: u32) -> &Node<T> {
        &self.nodes[id as usize]
    }

    /// The leaves that have rows, in address order.
    pub fn leaves(&self) -> Vec<&Leaf<T>> {
        let (mut leaves, mut stack) = (Vec::new(), vec![ROOT]);
        while let Some(id) = stack.pop() {
            match self.node(id) {
                Node::Branch { children: [low, high], .. } => stack.extend([high, low]),
                Node::Leaf(leaf) if !leaf.rows.is_empty() => leaves.push(&**leaf),
                _ => {}
            }
        }
        leaves
    }

    /// Calls `update` on the row at `address`, or adds `new` there if there is none.
    pub fn upsert(&mut self, address: Address, new: T, update: impl FnOnce(&mut T, T)) {
        let mut id = ROOT;
        loop {
            match &mut self.nodes[id as usize] {
                Node::Branch { bit, witness, children } => match witness.first_difference(&address)
                {
                    Some(earlier) if earlier < *bit => {
                        let (witness, side) = (address.clone(), address.side(earlier));
                        let mut halves = [self.take(id), Node::leaf(vec![address], vec![new])];
                        halves.rotate_left(1 - side);
                        return self.branch(id, earlier, witness, halves);
                    }
                    _ => id = children[address.side(*bit)],
                },
                Node::Leaf(leaf) => {
                    leaf.shard.take();
                    match leaf.find(&address) {
                        Ok(at) => update(&mut leaf.rows[at], new),
                        Err(at) => leaf.insert(at, address, new),
                    }
                    if leaf.rows.len() > self.capacity {
                        let (addresses, rows) = (take(&mut leaf.addresses), take(&mut leaf.rows));
                        self.split(id, addresses, rows);
                    }
                    return;
                }
                Node::Free => unreachable!("nothing links to a free node"),
            }
        }
    }

    /// Calls `update` on the row at `address`, which must exist, and drops it if that says true.
    pub fn shrink(&mut self, address: &Address, update: impl FnOnce(&mut T) -> bool) {
        let (mut id, mut above) = (ROOT, None);
        while let Node::Branch { bit, children, .. } = self.node(id) {
            above = Some((id, *children));
            id = children[address.side(*bit)];
        }
        let Node::Leaf(leaf) = &mut self.nodes[id as usize] else { unreachable!("a path's end") };
        leaf.shard.take();
        let at = leaf.find(address).expect("the fact table has the row");
        if update(&mut leaf.rows[at]) {
            leaf.addresses.remove(at);
            leaf.rows.remove(at);
            // Any branch higher up has more rows than this one, so still too many for a leaf.
            if let Some((parent, children)) = above {
                self.join(parent, children);
            }
        }
    }

    fn split(&mut self, id: u32, mut addresses: Vec<Address>, mut rows: Vec<T>) {
        let witness = addresses[0].clone();
        let bit = witness.first_difference(&addresses[rows.len() - 1]).expect("they are distinct");
        let at = addresses.partition_point(|address| address.side(bit) == 0);
        let high = Node::leaf(addresses.split_off(at), rows.split_off(at));
        addresses.shrink_to_fit();
        rows.shrink_to_fit();
        self.branch(id, bit, witness, [Node::leaf(addresses, rows), high]);
    }

    /// Undoes a branch if one side is empty, or both fit in one leaf.
    fn join(&mut self, parent: u32, children: [u32; 2]) {
        let rows = |id| self.node(id).as_leaf().map(|leaf| leaf.rows.len());
        match children.map(rows) {
            [Some(0), _] | [_, Some(0)] => {}
            [Some(low), Some(high)] if low + high <= self.capacity => {}
            _ => return,
        }
        self.free.extend(children);
        self.nodes[parent as usize] = match children.map(|id| self.take(id)) {
            [Node::Leaf(mut low), Node::Leaf(high)] => {
                low.addresses.extend(high.addresses);
                low.rows.extend(high.rows);
                Node::leaf(low.addresses, low.rows)
            }
            [Node::Leaf(_), other] | [other, _] => other,
        };
    }

    fn branch(&mut self, id: u32, bit: Bit, mut witness: Address, halves: [Node<T>; 2]) {
        if let Some(below) = 127u16.checked_sub(bit.level) {
            let plane = &mut witness.corner[usize::from(bit.axis)];
            *plane = (*plane >> below | 1) << below;
        }
        let children = halves.map(|node| {
            let id = self.free.pop().unwrap_or_else(|| {
                self.nodes.push(Node::Free);
                u32::try_from(self.nodes.len() - 1).expect("memory runs out before node ids do")
            });
            self.nodes[id as usize] = node;
            id
        });
        self.nodes[id as usize] = Node::Branch { bit, witness, children };
    }

    fn take(&mut self, id: u32) -> Node<T> {
        std::mem::replace(&mut self.nodes[id as usize], Node::Free)
    }

    pub fn nbytes(&self, row_heap_bytes: impl Fn(&T) -> usize) -> usize {
        let of_node = |node: &Node<T>| match node {
            Node::Branch { witness, .. } => heap_bytes(&witness.corner),
            Node::Leaf(leaf) => {
                size_of::<Leaf<T>>()
                    + leaf.rows.capacity() * (size_of::<Address>() + size_of::<T>())
                    + leaf.addresses.iter().map(|at| heap_bytes(&at.corner)).sum::<usize>()
                    + leaf.rows.iter().map(&row_heap_bytes).sum::<usize>()
                    + leaf.shard.get().map_or(0, Shard::nbytes)
            }
            Node::Free => 0,
        };
        self.nodes.capacity() * size_of::<Node<T>>() + self.nodes.iter().map(of_node).sum::<usize>()
    }
}
