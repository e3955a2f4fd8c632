//! Reads the pages of a growing memory, as calls come to need them.
//!
//! A page gives facts and stubs, which are filed like any others. So nothing in it is trusted to
//! say what shape the trie has, and its fields are only ever compared, by `verify`.

use std::fmt;
use std::sync::Arc;

use super::address::{Address, Bit, Coordinates};
use super::facts::Fact;
use super::nearby::REACH;
use super::paging::{LEAF, STUB};
use super::search::Search;
use super::shard::Shard;
use super::trie::{Filed, Node, ROOT, Stub};
use super::{Growing, check_room};
use crate::Result;
use crate::encode::{Encoder, Key};
use crate::error::{damage_in, ensure};
use crate::evidence::Ask;
use crate::hash::Hash;
use crate::journal::{Action, Record};
use crate::wire::Reader;

/// Gives the page with a hash, after checking that it has that hash.
#[derive(Clone)]
pub struct Source(pub Arc<ReadPage>);
type ReadPage = dyn Fn(&Hash) -> Result<Vec<u8>> + Send + Sync;

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Source")
    }
}

/// What a read is about to look at. Writes fetch for themselves.
#[derive(Clone, Copy)]
pub enum Need<'a> {
    All,
    Key(&'a Key),
    Cues(&'a [Key], Ask),
}

impl Growing {
    /// Makes an empty memory the one whose root page is `body`.
    pub(super) fn attach(&mut self, body: &[u8], source: Source) -> Result<()> {
        self.source = Some(source);
        self.read_page(ROOT, None, body).map_err(|error| damage_in("the root page", error))
    }

    /// Whether no page is left to read.
    pub fn is_whole(&self) -> bool {
        self.absent_facts == 0
    }

    /// After an error of damage the memory is not to be used again.
    pub fn fetch(&mut self, need: Need<'_>) -> Result<()> {
        match need {
            Need::All => self.fetch_where(|_, _| true),
            Need::Key(key) => self.fetch_around(key, 0),
            Need::Cues(cues, ask) => cues.iter().try_for_each(|cue| {
                self.fetch_around(cue, REACH.squared)?;
                // A guess, or a text or record that is not stored, may be answered by any key at all.
                let anywhere = match self.settings.encoder() {
                    Encoder::Symbol => false,
                    encoder => ask.force || encoder.is_scanned(),
                };
                if anywhere && !self.contains(cue) { self.fetch(Need::All) } else { Ok(()) }
            }),
        }
    }

    pub(super) fn fetch_address(&mut self, address: &Address) -> Result<()> {
        self.fetch_where(|bit, witness| witness.parts_before(bit, address).is_none())
    }

    /// Fetches the key's own rows, and those within a squared distance of it.
    fn fetch_around(&mut self, key: &Key, squared: u128) -> Result<()> {
        if self.is_whole() {
            return Ok(());
        }
        let layout = self.layout();
        if layout.axes == 0 {
            return self.fetch_address(&Address::new(Coordinates::new(), key.bytes()));
        }
        let (point, mask) = (layout.point(key), layout.cell_mask());
        self.fetch_where(|bit, witness| Search::to_branch(mask, &point, bit, witness) <= squared)
    }

    /// Reads each absent branch that is `wanted`, as all above it are.
    pub(super) fn fetch_where(&mut self, wanted: impl Fn(Bit, &Address) -> bool) -> Result<()> {
        if self.is_whole() {
            return Ok(());
        }
        let source = self.source.clone().expect("only a file has absent branches");
        let mut stack = vec![ROOT];
        while let Some(id) = stack.pop() {
            match self.trie.node(id) {
                Node::Branch { bit, witness, children: [low, high], .. }
                    if wanted(*bit, witness) =>
                {
                    stack.extend([high, low]);
                }
                Node::Absent(stub) if wanted(stub.bit, &stub.witness) => {
                    let (body, stub) = (source.0(&stub.page.hash)?, stub.clone());
                    self.expand(id, &stub, &body).map_err(|error| damage_in("a page", error))?;
                    stack.push(id);
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn expand(&mut self, id: u32, stub: &Stub, body: &[u8]) -> Result<()> {
        let total = self.total();
        self.absent_facts -= stub.page.facts;
        self.trie.make_room(id);
        self.read_page(id, Some(stub), body)?;
        let fills = matches!(self.trie.node(id), Node::Branch { bit, .. } if *bit == stub.bit);
        ensure!(fills && self.total() == total, Damaged, "it is not the branch that was named");
        self.trie.file(id, stub.page);
        Ok(())
    }

    /// Files the contents of a page below the empty node `top`, which was `parent`.
    fn read_page(&mut self, top: u32, parent: Option<&Stub>, body: &[u8]) -> Result<()> {
        let check_inside = |address: &Address| {
            let stray = parent.and_then(|stub| stub.witness.parts_before(stub.bit, address));
            ensure!(stray.is_none(), Damaged, "it holds what belongs elsewhere");
            Ok(())
        };
        let (axes, dim) = (self.layout().axes, self.layout().dim);
        let (mut reader, mut facts) = (Reader(body), Vec::<Fact>::new());
        while !reader.is_empty() {
            let kind = reader.byte()?;
            if kind == LEAF {
                let len = reader.size()?;
                for record in Record::read_all(reader.take(len)?)? {
                    ensure!(record.action == Action::Add, Damaged, "a leaf holds more than facts");
                    facts.push(self.fact_of(record)?);
                }
                reader.take(Shard::packed_len(dim))?;
                continue;
            }
            ensure!(kind == STUB, Damaged, "{kind} is not a kind of item");
            let (bit, witness) = Address::read_prefix(axes, &mut reader)?;
            let page = Filed { facts: reader.word()?, hash: reader.array()? };
            ensure!(page.facts > 0, Damaged, "it names a branch with no facts");
            ensure!(parent.is_none_or(|stub| stub.bit < bit), Damaged, "it names its own branch");
            check_inside(&witness)?;
            check_room(self.total(), page.facts)?;
            self.absent_facts += page.facts;
            self.trie.plant(top, Stub { bit, witness, page })?;
        }
        let places = self.locate(&facts)?;
        places.iter().try_for_each(|(address, _)| check_inside(address))?;
        self.add_below(top, &facts, places)
    }
}
