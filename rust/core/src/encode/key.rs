//! Keys in their canonical bytes.

use std::fmt;

use crate::Result;
use crate::atom::{ShortBytes, View, heap_bytes};
use crate::wire::Reader;

/// A key that an encoder has checked and made canonical: equal keys have equal bytes.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key(pub(super) ShortBytes);

impl Clone for Key {
    /// One `memcpy`, where the derived clone would copy byte by byte.
    fn clone(&self) -> Self {
        Self::from_checked(&self.0)
    }
}

impl Key {
    pub(super) fn of<'a>(parts: impl IntoIterator<Item = View<'a>>) -> Result<Self> {
        let mut bytes = ShortBytes::new();
        parts.into_iter().try_for_each(|part| part.write(&mut bytes))?;
        Ok(Self(bytes))
    }

    /// From the bytes of a key, such as a member of another.
    pub fn from_checked(bytes: &[u8]) -> Self {
        Self(ShortBytes::from_slice(bytes))
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    /// One part for each coordinate, or the one label.
    pub fn parts(&self) -> impl Iterator<Item = View<'_>> {
        let mut reader = Reader(&self.0);
        std::iter::from_fn(move || {
            (!reader.is_empty()).then(|| View::read(&mut reader).expect("keys are checked"))
        })
    }

    pub(crate) fn text(&self) -> &str {
        let Some(View::Str(text)) = self.parts().next() else { unreachable!("a key of Text") };
        text
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        heap_bytes(&self.0)
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts: Vec<_> = self.parts().map(|part| part.to_string()).collect();
        if let [only] = &parts[..] {
            f.write_str(only)
        } else {
            write!(f, "({})", parts.join(", "))
        }
    }
}
