//! What a family's examples were made of: counted lengths, roles, fillers and tokens.

use std::collections::BTreeMap;
use std::num::Wrapping;

use super::example::{Example, check_roles, check_slots, read_word};
use super::symbols::Symbols;
use crate::atom::{Atom, View};
use crate::error::ensure;
use crate::wire::{Reader, put_bytes, put_word};
use crate::{Error, Result};

/// An example adds under 2^31 to a sum of the relation, so this many fit 64 bits.
const MAX_EXAMPLES: u64 = 1 << 31;
/// Keeps a family within one record of a file.
const MAX_VOCABULARY_BYTES: usize = 1 << 28;

/// A sum of products of marks, modulo 2^128.
pub(super) type Checksum = Wrapping<u128>;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Entry {
    Length(usize),
    Role(Atom),
    Filler(Atom, Atom),
    Token(Atom),
}

/// Fillers and tokens have only a count. Checksums there would tell which came together.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Tally {
    pub count: u64,
    /// The marks of the examples that have this length or role.
    pub presence: Checksum,
    /// Each of those marks times the mark of the procedure, or of the role's filler.
    pub content: Checksum,
}

impl Tally {
    pub fn plus(self, other: Self) -> Self {
        Self {
            count: self.count + other.count,
            presence: self.presence + other.presence,
            content: self.content + other.content,
        }
    }

    /// `None` if `other` cannot be a part of this.
    fn minus(self, other: Self) -> Option<Self> {
        let rest = Self {
            count: self.count.checked_sub(other.count)?,
            presence: self.presence - other.presence,
            content: self.content - other.content,
        };
        (rest.count > 0 || rest == Self::default()).then_some(rest)
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Vocabulary {
    entries: BTreeMap<Entry, Tally>,
    pub examples: u64,
    pub nbytes: usize,
}

/// The first of all values in their order.
fn least_word() -> Atom {
    Atom::new(View::Bool(false)).expect("a bool is a value")
}

impl Vocabulary {
    pub fn note(&mut self, example: &Example, symbols: &Symbols<'_>) {
        let (presence, once) = (Wrapping(example.mark()), Tally { count: 1, ..Tally::default() });
        let marked = |mark: Checksum| Tally { count: 1, presence, content: presence * mark };
        let mut procedure = Wrapping(0);
        for (slot, token) in example.procedure.iter().enumerate() {
            procedure += symbols.slots[slot].mark * symbols.words[token].mark;
            self.insert(Entry::Token(token.clone()), once);
        }
        self.insert(Entry::Length(example.procedure.len()), marked(procedure));
        for (role, filler) in &example.situation {
            self.insert(Entry::Role(role.clone()), marked(symbols.words[filler].mark));
            self.insert(Entry::Filler(role.clone(), filler.clone()), once);
        }
    }

    fn insert(&mut self, entry: Entry, more: Tally) {
        self.examples += if matches!(entry, Entry::Length(_)) { more.count } else { 0 };
        let nbytes = entry.nbytes();
        let tally = self.entries.entry(entry).or_default();
        self.nbytes += if tally.count == 0 { nbytes } else { 0 };
        *tally = tally.plus(more);
    }

    pub fn check_room(&self, more: &Self) -> Result<()> {
        let examples = self.examples + more.examples;
        ensure!(
            examples <= MAX_EXAMPLES,
            Overflow,
            "{examples} examples are over the limit of 2^31; a few dozen teach as much"
        );
        let fresh = more.entries.keys().filter(|entry| !self.entries.contains_key(entry));
        let (mut roles, mut nbytes) = (self.roles().count(), self.nbytes);
        for entry in fresh {
            roles += usize::from(matches!(entry, Entry::Role(_)));
            nbytes += entry.nbytes();
        }
        ensure!(
            nbytes <= MAX_VOCABULARY_BYTES,
            Overflow,
            "a vocabulary of {nbytes} bytes is over the limit of 2^28; learn fewer examples"
        );
        check_roles(roles)
    }

    pub fn add(&mut self, more: &Self) {
        if self.entries.is_empty() {
            return self.clone_from(more);
        }
        more.entries.iter().for_each(|(entry, &tally)| self.insert(entry.clone(), tally));
    }

    /// Whether `part` may have been added, as far as counts and checksums can tell.
    pub fn holds(&self, part: &Self) -> bool {
        let rest = |entry: &Entry, tally| {
            let taken = part.entries.get(entry).copied().unwrap_or_default();
            Tally::minus(tally, taken)
        };
        let has_all = part.entries.keys().all(|entry| {
            self.entries.get(entry).is_some_and(|&tally| rest(entry, tally).is_some())
        });
        has_all
            && self.roles().all(|(role, tally)| {
                let rest = rest(&Entry::Role(role.clone()), tally);
                rest.is_some_and(|rest| rest.count <= self.examples - part.examples)
            })
    }

    /// Takes away a part that it [`holds`](Self::holds).
    pub fn subtract(&mut self, part: &Self) {
        for (entry, &taken) in &part.entries {
            let tally = self.entries.get_mut(entry).expect("callers check first");
            *tally = tally.minus(taken).expect("callers check first");
            if tally.count == 0 {
                self.entries.remove(entry);
                self.nbytes -= entry.nbytes();
            }
        }
        self.examples -= part.examples;
    }

    /// The lengths of the procedures, shortest first.
    pub fn lengths(&self) -> impl Iterator<Item = (usize, Tally)> {
        self.entries.iter().map_while(|(entry, &tally)| match entry {
            Entry::Length(length) => Some((*length, tally)),
            _ => None,
        })
    }

    /// The commonest length, or the shortest of those.
    pub fn usual_length(&self) -> usize {
        let usual = self.lengths().min_by_key(|(_, tally)| u64::MAX - tally.count);
        usual.map_or(0, |(length, _)| length)
    }

    pub fn roles(&self) -> impl Iterator<Item = (&Atom, Tally)> {
        self.entries.range(Entry::Role(least_word())..).map_while(|(entry, &tally)| match entry {
            Entry::Role(role) => Some((role, tally)),
            _ => None,
        })
    }

    pub fn fillers(&self, role: &Atom) -> impl Iterator<Item = (&Atom, u64)> {
        let from_first = self.entries.range(Entry::Filler(role.clone(), least_word())..);
        from_first.map_while(move |(entry, tally)| match entry {
            Entry::Filler(of, filler) if of == role => Some((filler, tally.count)),
            _ => None,
        })
    }

    pub fn has_filler(&self, role: &Atom, filler: &Atom) -> bool {
        self.entries.contains_key(&Entry::Filler(role.clone(), filler.clone()))
    }

    pub fn tokens(&self) -> impl Iterator<Item = (&Atom, u64)> {
        self.entries.range(Entry::Token(least_word())..).map_while(|(entry, tally)| match entry {
            Entry::Token(token) => Some((token, tally.count)),
            _ => None,
        })
    }

    /// Every filler and token, some more than once.
    pub fn words(&self) -> impl Iterator<Item = &Atom> {
        self.entries.keys().filter_map(|entry| match entry {
            Entry::Filler(_, word) | Entry::Token(word) => Some(word),
            _ => None,
        })
    }

    pub fn pack(&self, out: &mut Vec<u8>) {
        for (entry, tally) in &self.entries {
            entry.pack(out);
            put_word(out, tally.count);
            if entry.has_checksums() {
                out.extend([tally.presence, tally.content].map(|sum| sum.0.to_le_bytes()).concat());
            }
        }
    }

    pub fn unpack(mut reader: Reader<'_>) -> Result<Self> {
        let mut vocabulary = Self::default();
        while !reader.is_empty() {
            let entry = Entry::unpack(&mut reader)?;
            let mut tally = Tally { count: reader.word()?, ..Tally::default() };
            if entry.has_checksums() {
                let mut checksum = || reader.array().map(u128::from_le_bytes).map(Wrapping);
                (tally.presence, tally.content) = (checksum()?, checksum()?);
            }
            let is_next = vocabulary.entries.last_key_value().is_none_or(|(last, _)| *last < entry);
            let is_sound = is_next && (1..=MAX_EXAMPLES << 8).contains(&tally.count);
            ensure!(is_sound, Damaged, "a vocabulary is out of order or has an impossible count");
            vocabulary.insert(entry, tally);
            ensure!(
                vocabulary.nbytes <= MAX_VOCABULARY_BYTES,
                Damaged,
                "a vocabulary is too large"
            );
        }
        ensure!(vocabulary.adds_up(), Damaged, "a vocabulary's counts do not add up");
        Ok(vocabulary)
    }

    fn adds_up(&self) -> bool {
        let slots: u64 = self.lengths().map(|(length, tally)| length as u64 * tally.count).sum();
        let is_filled = |(role, tally): (&Atom, Tally)| {
            tally.count <= self.examples
                && tally.count == self.fillers(role).map(|(_, count)| count).sum::<u64>()
        };
        let has_role = |entry: &Entry| match entry {
            Entry::Filler(role, _) => self.entries.contains_key(&Entry::Role(role.clone())),
            _ => true,
        };
        self.examples > 0
            && slots == self.tokens().map(|(_, count)| count).sum::<u64>()
            && self.roles().all(is_filled)
            && self.entries.keys().all(has_role)
    }
}

impl Entry {
    fn has_checksums(&self) -> bool {
        matches!(self, Self::Length(_) | Self::Role(_))
    }

    /// Its tag in a file, and its words.
    fn parts(&self) -> (u8, [Option<&Atom>; 2]) {
        match self {
            Self::Length(_) => (0, [None, None]),
            Self::Role(role) => (1, [Some(role), None]),
            Self::Filler(role, filler) => (2, [Some(role), Some(filler)]),
            Self::Token(token) => (3, [Some(token), None]),
        }
    }

    /// About the room that it takes, by a rule that is the same on every machine.
    fn nbytes(&self) -> usize {
        192 + self.parts().1.into_iter().flatten().map(|word| word.bytes().len()).sum::<usize>()
    }

    fn pack(&self, out: &mut Vec<u8>) {
        let (tag, words) = self.parts();
        out.push(tag);
        words.into_iter().flatten().for_each(|word| put_bytes(out, word.bytes()));
        if let Self::Length(length) = self {
            put_word(out, *length as u64);
        }
    }

    fn unpack(reader: &mut Reader<'_>) -> Result<Self> {
        Ok(match reader.byte()? {
            0 => {
                let length = reader.size()?;
                check_slots(length).map(|()| Self::Length(length))?
            }
            1 => Self::Role(read_word(reader)?),
            2 => Self::Filler(read_word(reader)?, read_word(reader)?),
            3 => Self::Token(read_word(reader)?),
            tag => return Err(Error::Damaged(format!("{tag} is no entry of a vocabulary"))),
        })
    }
}
