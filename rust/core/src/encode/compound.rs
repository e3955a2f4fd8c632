//! Keys that are made of other keys: records and sequences.

use super::{Encoder, Key};
use crate::Result;
use crate::atom::View;
use crate::error::ensure;
use crate::wire::{Reader, put_bytes};

const MAX_FIELDS: usize = 256;
/// Comparing two sequences takes the product of their lengths.
pub const MAX_ITEMS: usize = 1024;
const MAX_DEPTH: usize = 3;
const MAX_NAME_BYTES: usize = 1024;

pub type Field = (String, Encoder);

impl Encoder {
    /// The order of `fields` does not matter.
    pub fn record(mut fields: Vec<Field>) -> Result<Self> {
        let len = fields.len();
        ensure!(
            (1..=MAX_FIELDS).contains(&len),
            Invalid,
            "a Record has 1 to {MAX_FIELDS} fields, not {len}"
        );
        fields.sort_by(|a, b| a.0.cmp(&b.0));
        for (index, (name, _)) in fields.iter().enumerate() {
            ensure!(
                name.len() <= MAX_NAME_BYTES,
                Invalid,
                "the name '{name:.40}' is over 1,024 bytes"
            );
            ensure!(
                index == 0 || fields[index - 1].0 != *name,
                Invalid,
                "'{name}' names two fields"
            );
        }
        Self::Record(fields.into()).shallow()
    }

    pub fn sequence(item: Self) -> Result<Self> {
        Self::Sequence(item.into()).shallow()
    }

    fn shallow(self) -> Result<Self> {
        ensure!(self.depth() <= MAX_DEPTH, Invalid, "encoders nest at most {MAX_DEPTH} deep");
        Ok(self)
    }

    pub(super) fn children(&self) -> impl Iterator<Item = &Self> {
        let fields = if let Self::Record(fields) = self { &fields[..] } else { &[] };
        let item = if let Self::Sequence(item) = self { Some(&**item) } else { None };
        fields.iter().map(|(_, encoder)| encoder).chain(item)
    }

    /// The levels of records and sequences.
    pub(super) fn depth(&self) -> usize {
        self.children().map(|child| 1 + child.depth()).max().unwrap_or(0)
    }

    /// The key with these members: one for each field, which may be missing, or else the items.
    pub fn compound_key(&self, members: &[Option<Key>]) -> Result<Key> {
        if let Self::Record(fields) = self {
            ensure!(members.len() == fields.len(), Invalid, "a record has the wrong fields");
            ensure!(
                members.iter().any(Option::is_some),
                Invalid,
                "a record needs at least one field"
            );
        } else {
            ensure!(members.len() <= MAX_ITEMS, Invalid, "a sequence has over {MAX_ITEMS} items");
            ensure!(members.iter().all(Option::is_some), Invalid, "a sequence has an empty item");
        }
        let mut bytes = Vec::with_capacity(32 * members.len());
        members.iter().for_each(|key| put_bytes(&mut bytes, key.as_ref().map_or(&[], Key::bytes)));
        Key::of([View::Bytes(&bytes)])
    }

    pub(super) fn compound_from_bytes(&self, mut reader: Reader<'_>) -> Result<Key> {
        let mut members = Vec::new();
        for encoder in self.children().collect::<Vec<_>>().into_iter().cycle().take(MAX_ITEMS + 1) {
            if reader.is_empty() {
                break;
            }
            let member = Some(reader.bytes()?).filter(|bytes| !bytes.is_empty());
            members.push(member.map(|bytes| encoder.key_from_bytes(bytes)).transpose()?);
        }
        self.compound_key(&members)
    }

    pub(super) fn pack_compound(&self) -> Vec<u8> {
        let mut out = Vec::new();
        match self {
            Self::Record(fields) => fields.iter().for_each(|(name, encoder)| {
                put_bytes(&mut out, name.as_bytes());
                put_bytes(&mut out, &encoder.pack());
            }),
            _ => self.children().for_each(|item| put_bytes(&mut out, &item.pack())),
        }
        out
    }

    pub(super) fn unpack_compound(mut reader: Reader<'_>, depth: usize) -> Result<Self> {
        ensure!(depth < MAX_DEPTH, Damaged, "encoders are nested too deep");
        let (mut first, mut fields) = (reader.bytes()?, Vec::<Field>::new());
        if reader.is_empty() {
            return Self::sequence(Self::unpack_at(first, depth + 1)?);
        }
        loop {
            let name = String::from_utf8_lossy(first);
            let is_next =
                name.as_bytes() == first && fields.last().is_none_or(|last| *last.0 < *name);
            ensure!(
                is_next && fields.len() < MAX_FIELDS,
                Damaged,
                "a record's fields are out of order"
            );
            fields.push((name.into(), Self::unpack_at(reader.bytes()?, depth + 1)?));
            if reader.is_empty() {
                return Self::record(fields);
            }
            first = reader.bytes()?;
        }
    }
}

/// The bytes of each member of a compound key's bytes. A missing field has none.
pub fn members(key: &[u8]) -> impl Iterator<Item = &[u8]> + Clone {
    let mut rest = &key[1..];
    std::iter::from_fn(move || {
        let mut reader = Reader(rest);
        let member = (!rest.is_empty()).then(|| reader.bytes().expect("keys are checked"));
        rest = reader.0;
        member
    })
}
