//! Writes a growing memory as pages: a tree of hashes whose root stands for all of it.
//!
//! A branch becomes a page once it is long enough, and then stands as a stub in the page above.
//! That depends only on what is below the branch. So a write changes just the pages over it, and
//! separate machines can write the pages of separate ranges.

use std::iter::zip;

use super::Growing;
use super::address::{Address, Bit};
use super::row::fold;
use super::shard::MAX_ROWS;
use super::trie::{Filed, Leaf, Node, ROOT};
use crate::hash::{Hash, hash};
use crate::wire::put_word;
use crate::{Result, parallel};

const PAGE_BYTES: usize = 8192;
pub(super) const LEAF: u8 = 1;
pub(super) const STUB: u8 = 2;
/// About how many bytes of fields are folded side by side before they are written out.
const WINDOW_BYTES: usize = 1 << 22;

pub struct Page<'a> {
    pub body: &'a [u8],
    pub hash: Hash,
    /// Where each shard starts in the body, and its number in the whole memory, from 1.
    pub shards: Vec<(usize, usize)>,
}

pub type PageSink<'a> = &'a mut dyn FnMut(Page<'_>) -> Result<()>;

impl<'a> Page<'a> {
    pub(super) fn new(body: &'a [u8], shards: Vec<(usize, usize)>) -> Self {
        Self { body, hash: hash("page", &[body]), shards }
    }

    /// Names the shard at fault, if `stored` is not this page.
    pub fn fault_in(&self, stored: Option<&[u8]>) -> Option<String> {
        let place = match (stored, &self.shards[..]) {
            (Some(stored), _) if stored == self.body => return None,
            (_, []) => "a page of the index".into(),
            (None, [(_, first), .., (_, last)]) => format!("the page of shards {first} to {last}"),
            (stored, shards) => {
                let pairs = self.body.iter().zip(stored.unwrap_or_default());
                let agree = pairs.take_while(|(ours, theirs)| ours == theirs).count();
                let passed = shards.partition_point(|&(start, _)| start <= agree);
                format!("shard {}", shards[passed.saturating_sub(1)].1)
            }
        };
        Some(format!("{place} is not what the journal gives"))
    }
}

/// Which pages to write.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Scope {
    /// All of them.
    Whole,
    /// Those that the file does not have yet.
    Changed,
    /// Those that no address outside the memory's own range can join.
    Inner,
}

/// The trie in the order that it is written: each branch after its children.
enum Step<'a> {
    Leaf(&'a Leaf),
    Stub(Bit, &'a Address, &'a Filed),
    Join { id: u32, may_cut: bool },
}

/// What is left when the lower pages are written.
#[derive(Default)]
pub(super) struct Top {
    pub body: Vec<u8>,
    pub shards: Vec<(usize, usize)>,
    /// The branches that became pages.
    pub cut: Vec<(u32, Filed)>,
    shards_so_far: usize,
    /// For each finished subtree that waits for its sibling: where it starts, and its facts.
    waiting: Vec<(usize, u64)>,
}

impl Growing {
    /// Emits the pages below the root, each before the one that names it.
    pub(super) fn lower_pages(&self, scope: Scope, emit: PageSink<'_>) -> Result<Top> {
        let (dim, steps) = (self.layout().dim.max(256), self.steps(scope));
        let fold_leaves = |window: &[Step<'_>]| {
            let encode = |step: &Step<'_>| match step {
                Step::Leaf(leaf) => self.write_leaf(leaf),
                _ => (Vec::new(), 0),
            };
            parallel::each(0..window.len(), MAX_ROWS * dim, |part| {
                window[part].iter().map(encode).collect()
            })
        };
        // Each window is folded while the one before it is written.
        let (mut top, mut before, mut leaves) = (Top::default(), &steps[..0], Vec::new());
        for window in steps.chunks(WINDOW_BYTES / dim).chain([&steps[..0]]) {
            let write = || {
                zip(before, leaves)
                    .try_for_each(|(step, leaf)| self.write(step, leaf, &mut top, emit))
            };
            let (next, written) =
                parallel::alongside(window.len() * dim, || fold_leaves(window), write);
            written?;
            (before, leaves) = (window, next);
        }
        Ok(top)
    }

    fn write(
        &self,
        step: &Step<'_>,
        leaf: (Vec<u8>, u64),
        top: &mut Top,
        emit: PageSink<'_>,
    ) -> Result<()> {
        match *step {
            Step::Leaf(_) => {
                top.shards_so_far += 1;
                top.shards.push((top.body.len(), top.shards_so_far));
                top.waiting.push((top.body.len(), leaf.1));
                top.body.extend(leaf.0);
            }
            Step::Stub(bit, witness, page) => {
                top.waiting.push((top.body.len(), page.facts));
                write_stub(bit, witness, page, &mut top.body);
            }
            Step::Join { id, may_cut } => {
                let [(_, high), (start, low)] =
                    [(); 2].map(|()| top.waiting.pop().expect("a branch has two children"));
                top.waiting.push((start, low + high));
                if may_cut && top.body.len() - start >= PAGE_BYTES {
                    self.cut(id, start, low + high, top, emit)?;
                }
            }
        }
        Ok(())
    }

    /// Emits the end of `top` as the page of branch `id`, and leaves a stub in its place.
    fn cut(
        &self,
        id: u32,
        start: usize,
        facts: u64,
        top: &mut Top,
        emit: PageSink<'_>,
    ) -> Result<()> {
        let inside = top.shards.drain(top.shards.partition_point(|&(at, _)| at < start)..);
        let page = Page::new(&top.body[start..], inside.map(|(at, n)| (at - start, n)).collect());
        let filed = Filed { hash: page.hash, facts };
        emit(page)?;
        let (bit, witness) = self.trie.node(id).prefix().expect("only branches are cut");
        top.body.truncate(start);
        write_stub(bit, witness, &filed, &mut top.body);
        top.cut.push((id, filed));
        Ok(())
    }

    fn steps(&self, scope: Scope) -> Vec<Step<'_>> {
        // A node's edges say whether it holds the lowest and the highest address.
        let (mut steps, mut stack) = (Vec::new(), vec![(ROOT, [true; 2])]);
        while let Some((id, edges)) = stack.pop() {
            let node = self.trie.node(id);
            let known = self.trie.page(id).filter(|_| scope == Scope::Changed);
            match (node, known) {
                (Node::Absent(stub), _) => {
                    steps.push(Step::Stub(stub.bit, &stub.witness, &stub.page))
                }
                (Node::Branch { bit, witness, .. }, Some(page)) => {
                    steps.push(Step::Stub(*bit, witness, page));
                }
                (Node::Branch { children: [low, high], .. }, None) => {
                    let may_cut =
                        if scope == Scope::Inner { edges == [false; 2] } else { id != ROOT };
                    steps.push(Step::Join { id, may_cut });
                    stack.extend([(*low, [edges[0], false]), (*high, [false, edges[1]])]);
                }
                (Node::Leaf(leaf), _) if !leaf.rows.is_empty() => steps.push(Step::Leaf(leaf)),
                _ => {}
            }
        }
        steps.reverse();
        steps
    }

    /// A leaf's facts and its field, and how many facts those are.
    fn write_leaf(&self, leaf: &Leaf) -> (Vec<u8>, u64) {
        let layout = self.layout();
        let (mut out, mut facts) = (Vec::with_capacity(2 * layout.dim + 1024), 0);
        out.extend([LEAF; 9]);
        for row in &leaf.rows {
            let written = row.records(&self.facts, &mut |record| {
                record.write(&mut out);
                facts += record.count;
                Ok(())
            });
            written.expect("writing to memory cannot fail");
        }
        let len = out.len() as u64 - 9;
        out[1..9].copy_from_slice(&len.to_le_bytes());
        match leaf.shard.get() {
            _ if layout.dim == 0 => {}
            Some(shard) => shard.pack(&mut out),
            // Keeping these would make saving a memory triple its size.
            None => fold(layout.embedder, layout.dim, &leaf.rows).pack(&mut out),
        }
        (out, facts)
    }
}

fn write_stub(bit: Bit, witness: &Address, page: &Filed, out: &mut Vec<u8>) {
    out.push(STUB);
    witness.write_prefix(bit, out);
    put_word(out, page.facts);
    out.extend(page.hash);
}
