//! The binary trie that deals a growing memory's rows out to shards.
//!
//! A set of rows is a leaf if it fits one shard, and otherwise splits at the first bit on which
//! its addresses differ. So the shape depends only on the rows now present. In an open store,
//! branches that no call has needed yet are absent: they are still pages of the file.

use std::mem::{replace, take};
use std::sync::OnceLock;

use foldhash::HashMap;

use super::address::{Address, Bit};
use super::row::Row;
use super::shard::Shard;
use crate::atom::heap_bytes;
use crate::hash::Hash;
use crate::{Error, Result};

pub const ROOT: u32 = 0;
/// The ticket of a branch that is not, as it stands, a page of the file.
const UNFILED: u32 = 0;

#[derive(Clone, Debug, Default)]
pub struct Leaf {
    /// In order, and apart from the rows so that a search reads little else.
    pub addresses: Vec<Address>,
    /// A row's place here is its Walsh codeword.
    pub rows: Vec<Row>,
    /// Folded when first read, and dropped when a row changes.
    pub shard: OnceLock<Shard>,
}

impl Leaf {
    fn insert(&mut self, at: usize, address: Address, row: Row) {
        // Growing in small steps keeps a leaf's spare room small.
        if self.rows.len() == self.rows.capacity() {
            self.addresses.reserve_exact(3);
            self.rows.reserve_exact(3);
        }
        self.addresses.insert(at, address);
        self.rows.insert(at, row);
    }
}

/// A branch as a page of the file: its hash, and the facts below it.
#[derive(Clone, Copy, Debug)]
pub struct Filed {
    pub hash: Hash,
    pub facts: u64,
}

/// Stands in for a branch.
#[derive(Clone, Debug)]
pub struct Stub {
    pub bit: Bit,
    pub witness: Address,
    pub page: Filed,
}

#[derive(Clone, Debug)]
pub enum Node {
    /// Every address below agrees with `witness` on all bits before `bit`. If that is a bit of
    /// a coordinate, the witness lies on the plane that parts the children.
    Branch {
        bit: Bit,
        witness: Address,
        children: [u32; 2],
        ticket: u32,
    },
    Leaf(Box<Leaf>),
    Absent(Box<Stub>),
    Free,
}

impl Node {
    fn leaf(addresses: Vec<Address>, rows: Vec<Row>) -> Self {
        Self::Leaf(Box::new(Leaf { addresses, rows, shard: OnceLock::new() }))
    }

    /// For a branch, present or absent: where its addresses first differ, and one of them.
    pub fn prefix(&self) -> Option<(Bit, &Address)> {
        match self {
            Self::Branch { bit, witness, .. } => Some((*bit, witness)),
            Self::Absent(stub) => Some((stub.bit, &stub.witness)),
            _ => None,
        }
    }
}

/// Nodes live in one array, so that no depth of trie can overflow the stack.
#[derive(Clone, Debug)]
pub struct Trie {
    nodes: Vec<Node>,
    free: Vec<u32>,
    /// The rows that fit a leaf.
    capacity: usize,
    /// By ticket, which keeps a node to one cache line.
    filed: HashMap<u32, Filed>,
    last_ticket: u32,
    /// Pages of the file that writes have put out of date.
    pub outdated: Vec<Hash>,
}

fn overlap() -> Error {
    Error::Damaged("two parts of it overlap".into())
}

impl Trie {
    pub fn new(capacity: usize) -> Self {
        let (nodes, filed) = (vec![Node::Leaf(Box::default())], HashMap::default());
        Self { nodes, free: Vec::new(), capacity, filed, last_ticket: 0, outdated: Vec::new() }
    }

    pub fn node(&self, id: u32) -> &Node {
        &self.nodes[id as usize]
    }

    /// The leaves that have rows, in address order.
    pub fn leaves(&self) -> Vec<&Leaf> {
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

    /// Calls `update` on the row at `address` below node `top`, or adds `new()` if there is none.
    pub fn upsert(
        &mut self,
        top: u32,
        address: Address,
        new: impl FnOnce() -> Row,
        update: impl FnOnce(&mut Row),
    ) -> Result<()> {
        let mut id = top;
        while let Some((bit, witness)) = self.node(id).prefix() {
            if let Some(earlier) = witness.parts_before(bit, &address) {
                let leaf = Node::leaf(vec![address.clone()], vec![new()]);
                self.branch_above(id, earlier, address, leaf);
                return Ok(());
            }
            id = self.descend(id, &address).ok_or_else(overlap)?;
        }
        let leaf = self.change_leaf(id);
        match leaf.addresses.binary_search(&address) {
            Ok(at) => update(&mut leaf.rows[at]),
            Err(at) => leaf.insert(at, address, new()),
        }
        if leaf.rows.len() > self.capacity {
            self.split(id);
        }
        Ok(())
    }

    /// Calls `update` on the row at `address`, which must exist, and drops it if that says true.
    pub fn shrink(&mut self, address: &Address, update: impl FnOnce(&mut Row) -> bool) {
        let (mut id, mut parent) = (ROOT, None);
        while let Some(child) = self.descend(id, address) {
            parent = Some(replace(&mut id, child));
        }
        let leaf = self.change_leaf(id);
        let at = leaf.addresses.binary_search(address).expect("the fact table has the row");
        if update(&mut leaf.rows[at]) {
            leaf.addresses.remove(at);
            leaf.rows.remove(at);
            // Any branch higher up has more rows than this one, so still too many for a leaf.
            parent.inspect(|&parent| self.join(parent));
        }
    }

    /// The child of a branch on the way to a change, which puts the branch's page out of date.
    #[inline]
    fn descend(&mut self, id: u32, address: &Address) -> Option<u32> {
        self.outdate(id);
        let Node::Branch { bit, children, .. } = self.node(id) else { return None };
        Some(children[address.side(*bit)])
    }

    #[inline]
    pub fn outdate(&mut self, id: u32) {
        if let Node::Branch { ticket, .. } = &mut self.nodes[id as usize]
            && *ticket != UNFILED
        {
            let page = self.filed.remove(&replace(ticket, UNFILED));
            self.outdated.extend(page.map(|page| page.hash));
        }
    }

    fn change_leaf(&mut self, id: u32) -> &mut Leaf {
        let Node::Leaf(leaf) = &mut self.nodes[id as usize] else { unreachable!("a path's end") };
        leaf.shard.take();
        leaf
    }

    fn split(&mut self, id: u32) {
        let Leaf { mut addresses, mut rows, .. } = take(self.change_leaf(id));
        let witness = addresses[0].clone();
        let bit = witness.first_difference(&addresses[rows.len() - 1]).expect("they are distinct");
        let at = addresses.partition_point(|address| address.side(bit) == 0);
        let high = Node::leaf(addresses.split_off(at), rows.split_off(at));
        addresses.shrink_to_fit();
        rows.shrink_to_fit();
        self.branch(id, bit, witness, [Node::leaf(addresses, rows), high]);
    }

    /// Undoes a branch if one side is empty, or both fit in one leaf.
    fn join(&mut self, parent: u32) {
        let Node::Branch { children, .. } = *self.node(parent) else { return };
        let rows =
            |id| if let Node::Leaf(leaf) = self.node(id) { Some(leaf.rows.len()) } else { None };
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

    /// Puts a branch at `bit` in the place of node `id`, with `new` on the side of `address`.
    fn branch_above(&mut self, id: u32, bit: Bit, address: Address, new: Node) {
        let mut halves = [self.take(id), new];
        halves.rotate_left(1 - address.side(bit));
        self.branch(id, bit, address, halves);
    }

    fn branch(&mut self, id: u32, bit: Bit, mut witness: Address, halves: [Node; 2]) {
        if let Some(below) = 127u8.checked_sub(bit.level) {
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
        self.nodes[id as usize] = Node::Branch { bit, witness, children, ticket: UNFILED };
    }

    fn take(&mut self, id: u32) -> Node {
        replace(&mut self.nodes[id as usize], Node::Free)
    }

    /// Empties an absent node, for its page to be read into.
    pub fn make_room(&mut self, id: u32) {
        self.nodes[id as usize] = Node::Leaf(Box::default());
    }

    /// Adds an absent branch below node `top`, where there are no rows yet.
    pub fn plant(&mut self, top: u32, stub: Stub) -> Result<()> {
        let mut id = top;
        while let Some((bit, witness)) = self.node(id).prefix() {
            if let Some(earlier) = witness.parts_before(bit.min(stub.bit), &stub.witness) {
                self.branch_above(id, earlier, stub.witness.clone(), Node::Absent(stub.into()));
                return Ok(());
            }
            id = self.descend(id, &stub.witness).filter(|_| bit < stub.bit).ok_or_else(overlap)?;
        }
        self.nodes[id as usize] = Node::Absent(stub.into());
        Ok(())
    }

    /// The page of the file that a node is, as it stands.
    pub fn page(&self, id: u32) -> Option<&Filed> {
        match self.node(id) {
            Node::Branch { ticket, .. } => self.filed.get(ticket),
            Node::Absent(stub) => Some(&stub.page),
            _ => None,
        }
    }

    /// Notes that the file has the branch `id` as `page`.
    pub fn file(&mut self, id: u32, page: Filed) {
        while self.last_ticket == UNFILED || self.filed.contains_key(&self.last_ticket) {
            self.last_ticket = self.last_ticket.wrapping_add(1);
        }
        if let Node::Branch { ticket, .. } = &mut self.nodes[id as usize] {
            *ticket = self.last_ticket;
            self.filed.insert(*ticket, page);
        }
    }

    /// Forgets the file. No branch may be absent.
    pub fn unfile(&mut self) {
        (self.filed, self.outdated) = Default::default();
    }

    pub fn nbytes(&self) -> usize {
        let of_node = |node: &Node| match node {
            Node::Branch { witness, .. } => heap_bytes(&witness.corner),
            Node::Leaf(leaf) => {
                size_of::<Leaf>()
                    + leaf.rows.capacity() * (size_of::<Address>() + size_of::<Row>())
                    + leaf.addresses.iter().map(|at| heap_bytes(&at.corner)).sum::<usize>()
                    + leaf.rows.iter().map(Row::heap_bytes).sum::<usize>()
                    + leaf.shard.get().map_or(0, Shard::nbytes)
            }
            _ => 0,
        };
        self.nodes.capacity() * size_of::<Node>() + self.nodes.iter().map(of_node).sum::<usize>()
    }
}
