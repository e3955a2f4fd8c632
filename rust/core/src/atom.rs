//! Values and labels: a bool, int, float, str or bytes, held as its one canonical encoding.
//!
//! Encodings sort bytewise in the documented order of values: by kind as listed above, then
//! numerically or by code point. So equality, order, hashing and storage all use the same bytes.

use std::fmt;

use smallvec::SmallVec;

use crate::Result;
use crate::error::ensure;
use crate::wire::Reader;

/// Bytes that are nearly always short enough to need no allocation.
pub type ShortBytes = SmallVec<[u8; 24]>;

pub const MAX_BYTES: usize = 1 << 26;
pub const MAX_INT_BYTES: usize = 0x7FFF;

const BOOL: u8 = 0;
const INT: u8 = 1;
const FLOAT: u8 = 2;
const STR: u8 = 3;
pub(crate) const BYTES: u8 = 4;

#[derive(PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct Atom(ShortBytes);

/// What an atom holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum View<'a> {
    Bool(bool),
    Int(i128),
    /// Big-endian two's complement, less the leading bytes that only repeat the sign.
    BigInt {
        negative: bool,
        digits: &'a [u8],
    },
    Float(f64),
    Str(&'a str),
    Bytes(&'a [u8]),
}

impl Clone for Atom {
    /// One `memcpy`, where the derived clone would copy byte by byte.
    fn clone(&self) -> Self {
        Self(ShortBytes::from_slice(&self.0))
    }
}

impl Atom {
    pub fn new(view: View<'_>) -> Result<Self> {
        let mut bytes = ShortBytes::new();
        view.write(&mut bytes)?;
        Ok(Self(bytes))
    }

    /// Accepts only what [`Atom::bytes`] could have given.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let atom = Self::new(View::read(&mut Reader(bytes))?)?;
        ensure!(atom.bytes() == bytes, Damaged, "the value {atom} is not in canonical form");
        Ok(atom)
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn view(&self) -> View<'_> {
        View::read(&mut Reader(&self.0)).expect("atoms are checked when they are made")
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        heap_bytes(&self.0)
    }
}

pub(crate) fn heap_bytes<A: smallvec::Array>(items: &SmallVec<A>) -> usize {
    if items.spilled() { items.capacity() * size_of::<A::Item>() } else { 0 }
}

impl<'a> View<'a> {
    pub(crate) fn write(self, out: &mut ShortBytes) -> Result<()> {
        match self {
            Self::Bool(value) => out.extend_from_slice(&[BOOL, value.into()]),
            Self::Int(value) => {
                let spare = (value ^ (value >> 127)).leading_zeros() as usize / 8;
                write_int(value < 0, &value.to_be_bytes()[spare..], out)?;
            }
            Self::BigInt { negative, digits } => {
                let spare = digits.iter().take_while(|&&byte| byte == sign_byte(negative)).count();
                write_int(negative, &digits[spare..], out)?;
            }
            Self::Float(value) => {
                ensure!(!value.is_nan(), Invalid, "NaN cannot be stored, as it equals nothing");
                // Adding zero turns -0.0 into 0.0. Flipping bits makes floats sort as bytes.
                let bits = (value + 0.0).to_bits();
                let sortable = if bits >> 63 == 1 { !bits } else { bits | 1 << 63 };
                out.push(FLOAT);
                out.extend_from_slice(&sortable.to_be_bytes());
            }
            Self::Str(text) => write_blob(STR, text.as_bytes(), out)?,
            Self::Bytes(bytes) => write_blob(BYTES, bytes, out)?,
        }
        Ok(())
    }

    /// Numbers end by themselves; a str or bytes takes all that is left.
    #[inline]
    pub(crate) fn read(reader: &mut Reader<'a>) -> Result<Self> {
        Ok(match reader.byte()? {
            BOOL => Self::Bool(reader.byte()? != 0),
            INT => {
                let header = u16::from_be_bytes([reader.byte()?, reader.byte()?]);
                let negative = header < 0x8000;
                let len = if negative { 0x7FFF - header } else { header - 0x8000 };
                let digits = reader.take(len.into())?;
                let value = digits.iter().fold(-i128::from(negative), |n, &d| n << 8 | d as i128);
                if len <= 16 && (value < 0) == negative {
                    Self::Int(value)
                } else {
                    Self::BigInt { negative, digits }
                }
            }
            FLOAT => {
                let sortable = reader.word()?.swap_bytes();
                let bits = if sortable >> 63 == 1 { sortable ^ 1 << 63 } else { !sortable };
                Self::Float(f64::from_bits(bits))
            }
            STR => match std::str::from_utf8(std::mem::take(&mut reader.0)) {
                Ok(text) => Self::Str(text),
                Err(error) => return Err(crate::Error::Damaged(format!("a str holds {error}"))),
            },
            kind => {
                ensure!(kind == BYTES, Damaged, "{kind} is not a kind of value");
                Self::Bytes(std::mem::take(&mut reader.0))
            }
        })
    }
}

fn sign_byte(negative: bool) -> u8 {
    if negative { 0xFF } else { 0 }
}

fn write_int(negative: bool, digits: &[u8], out: &mut ShortBytes) -> Result<()> {
    let len = digits.len();
    ensure!(len <= MAX_INT_BYTES, Invalid, "an int of {len} bytes is over {MAX_INT_BYTES}");
    let [high, low] = (if negative { 0x7FFF - len } else { 0x8000 + len } as u16).to_be_bytes();
    out.extend([INT, high, low].into_iter().chain(digits.iter().copied()));
    Ok(())
}

fn write_blob(kind: u8, bytes: &[u8], out: &mut ShortBytes) -> Result<()> {
    let len = bytes.len();
    ensure!(len <= MAX_BYTES, Invalid, "a str or bytes of {len} bytes is over {MAX_BYTES}");
    out.reserve_exact(1 + len);
    out.push(kind);
    out.extend_from_slice(bytes);
    Ok(())
}

/// As Python would show it, cut short enough for an error message.
impl fmt::Display for View<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 60;
        let more = |len| if len > SHOWN { "..." } else { "" };
        match *self {
            Self::Bool(value) => f.write_str(if value { "True" } else { "False" }),
            Self::Int(value) => write!(f, "{value}"),
            Self::BigInt { digits, .. } => write!(f, "an int of {} bytes", digits.len()),
            Self::Float(value) => write!(f, "{value:?}"),
            Self::Str(text) => write!(f, "'{text:.SHOWN$}{}'", more(text.chars().count())),
            Self::Bytes(bytes) => {
                let shown = bytes[..bytes.len().min(SHOWN)].escape_ascii();
                write!(f, "b'{shown}{}'", more(bytes.len()))
            }
        }
    }
}

impl fmt::Display for Atom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.view().fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn encodings_round_trip_and_sort_in_the_documented_order() {
        let huge = [0x80; 16];
        let mut views = vec![View::Bool(false), View::Bool(true)];
        views.push(View::BigInt { negative: true, digits: &[0x7F; 16] });
        views.extend([i128::MIN, -257, -256, -2, -1, 0, 1, 255, 256, i128::MAX].map(View::Int));
        views.push(View::BigInt { negative: false, digits: &huge });
        views.extend([f64::NEG_INFINITY, -1.5, -5e-324, 0.0, 1.0, f64::MAX].map(View::Float));
        views.extend(["", "a", "ab", "é", "東"].map(View::Str));
        views.extend([View::Bytes(b""), View::Bytes(b"\0")]);
        let atoms: Vec<_> = views.iter().map(|&view| Atom::new(view).unwrap()).collect();
        assert!(atoms.is_sorted_by(|a, b| a < b));
        for (atom, view) in atoms.iter().zip(views) {
            assert_eq!(Atom::from_bytes(atom.bytes()).unwrap().view(), view);
        }
    }

    #[test]
    fn only_canonical_encodings_are_read() {
        let padded_one = [INT, 0x80, 2, 0, 1];
        for bytes in [&[][..], &[BOOL, 2], &[BOOL, 1, 0], &padded_one, &[STR, 0xFF], &[9]] {
            assert!(Atom::from_bytes(bytes).is_err(), "{bytes:?}");
        }
    }
}
