//! Sums of many vectors.

use std::ops::Range;

use super::Field;
use crate::buffer::Buffer;
use crate::kernels::{self, AMPLITUDE};
use crate::phase::{Rows, identity};
use crate::spread::{Place, Spread};
use crate::{Result, parallel};

/// A sum in the making. Phasors go into 16-bit lanes, which are emptied before they could wrap.
pub struct Bundle {
    /// It has any contents while `recent_count` is zero.
    recent: Buffer<i16>,
    recent_count: u64,
    earlier: Option<Field>,
}

impl Bundle {
    const ROOM: u64 = (i16::MAX as i64 / AMPLITUDE) as u64;

    pub fn new(dim: usize) -> Self {
        Self { recent: Buffer::scratch(2 * dim), recent_count: 0, earlier: None }
    }

    pub fn of(vectors: &dyn Rows) -> Result<Self> {
        Self::of_bindings(vectors, 0..vectors.count(), None, Spread::FLAT)
    }

    /// The sum of `keys[range]`, bound in turn to each of `values` if there are any.
    pub fn of_bindings(
        keys: &dyn Rows,
        range: Range<usize>,
        values: Option<&dyn Rows>,
        spread: Spread,
    ) -> Result<Self> {
        let dim = keys.dim();
        let mut parts = parallel::parts(0..range.len(), keys.work_each(), |part| {
            let mut bundle = Self::new(dim);
            let (mut key, mut value) = (Buffer::scratch(dim), Buffer::scratch(dim));
            for at in part {
                let value = values.map_or(identity(dim), |values| values.row(at, &mut value));
                let key = keys.row(range.start + at, &mut key);
                if spread == Spread::FLAT {
                    bundle.add(key, value)?;
                } else {
                    bundle.add_in_place([key, value], spread)?;
                }
            }
            Ok(bundle)
        });
        let mut whole: Self = parts.pop().expect("there is always one part")?;
        for part in parts {
            whole.absorb(&part?, 1)?;
        }
        Ok(whole)
    }

    /// Adds the binding of `a` and `b`.
    pub fn add(&mut self, a: &[u8], b: &[u8]) -> Result<()> {
        if self.recent_count == Self::ROOM {
            let bound = self.recent_bound();
            let earlier = self.earlier.get_or_insert_with(|| Field::zeros(a.len()));
            earlier.add_terms(0, &self.recent, bound, 1)?;
            self.recent_count = 0;
        }
        let put =
            if self.recent_count == 0 { kernels::write_phasors } else { kernels::add_phasors };
        put(&mut self.recent, a, b);
        self.recent_count += 1;
        Ok(())
    }

    /// Adds a key bound to a value, where `spread` puts it.
    fn add_in_place(&mut self, binding: [&[u8]; 2], spread: Spread) -> Result<()> {
        let (dim, Place { weight, band }) = (binding[0].len(), spread.place(binding[0]));
        let earlier = self.earlier.get_or_insert_with(|| Field::zeros(dim));
        earlier.add_binding(binding, spread.dims(band, dim), weight.into())
    }

    /// Adds `times` copies of `other`.
    pub fn absorb(&mut self, other: &Self, times: i64) -> Result<()> {
        let dim = self.recent.len() / 2;
        self.earlier.get_or_insert_with(|| Field::zeros(dim)).add_bundle(other, times)
    }

    fn recent_bound(&self) -> u64 {
        self.recent_count * AMPLITUDE as u64
    }
}

impl From<Field> for Bundle {
    fn from(field: Field) -> Self {
        let empty = Self::new(field.dim());
        Self { earlier: Some(field), ..empty }
    }
}

impl Field {
    /// Adds `times` copies of `bundle`, or fails and changes nothing.
    pub fn add_bundle(&mut self, bundle: &Bundle, times: i64) -> Result<()> {
        match &bundle.earlier {
            None if bundle.recent_count == 0 => Ok(()),
            Some(earlier) if bundle.recent_count == 0 => self.add(earlier, times),
            None => self.add_terms(0, &bundle.recent, bundle.recent_bound(), times),
            Some(earlier) => {
                let mut whole = earlier.clone();
                whole.add_terms(0, &bundle.recent, bundle.recent_bound(), 1)?;
                self.add(&whole, times)
            }
        }
    }
}
