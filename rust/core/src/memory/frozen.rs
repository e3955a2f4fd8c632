//! Holographic memories that can only be read: over a given, a quantized or a solved field.

use std::sync::Arc;

use foldhash::HashMap;

use super::holographic::Sums;
use super::{Holographic, Keys, Settings};
use crate::Result;
use crate::atom::Atom;
use crate::codebook::Codebook;
use crate::decode::solve::solve;
use crate::decode::{Watch, check_size};
use crate::error::ensure;
use crate::field::Field;
use crate::phase::{Levels, Rows, check_same_dim};
use crate::quantized::Quantized;
use crate::spread::Spread;

impl Holographic {
    /// A read-only memory with these settings and values, over another field.
    pub fn with_field(&self, field: Field) -> Result<Self> {
        check_same_dim(field.dim(), self.dim())?;
        Ok(self.frozen_over(Sums::Exact(field)))
    }

    /// The same over this field, rounded to `bits` a component.
    pub fn quantize(&self, bits: usize) -> Result<Self> {
        Ok(self.frozen_over(Sums::Quantized(Arc::new(Quantized::new(&self.field(), bits)?))))
    }

    /// A memory whose field is fitted to these facts, and how many of them it still reads wrongly.
    pub fn solve(
        settings: Settings,
        keys: &Keys,
        values: &[Atom],
        watch: Watch<'_>,
    ) -> Result<(Self, usize)> {
        assert_eq!(keys.count(), values.len());
        ensure!(!values.is_empty(), Invalid, "there are no facts to solve for");
        let (mut firsts, mut distinct) = (HashMap::default(), Vec::new());
        for (index, value) in values.iter().enumerate() {
            let first = *firsts.entry(keys.bytes(index)).or_insert(index);
            ensure!(
                values[first] == *value,
                Invalid,
                "keys[{first}] and keys[{index}] are equal, but have the values {} and {value}; \
                 keep one",
                values[first]
            );
            distinct.extend((first == index).then_some(index));
        }
        let mut counts = HashMap::<_, u64>::default();
        distinct.iter().for_each(|&index| *counts.entry(values[index].clone()).or_default() += 1);
        check_size(distinct.len(), counts.len())?;
        let (labels, embedder) = (counts.keys().cloned().collect::<Vec<_>>(), &settings.embedder);
        let book = Codebook::walsh(&labels, embedder.dim, embedder.seed, Levels::ALL)?;
        let entries: Vec<_> = distinct.iter().filter_map(|&at| book.index(&values[at])).collect();
        let (field, wrong) = keys.with_kept(embedder, &distinct, |keys| {
            check_same_dim(keys.dim(), book.dim())?;
            solve(&book, keys, &entries, watch)
        })?;
        let mut memory = Self::new(settings, Some(Arc::new(book)), Spread::FLAT)?;
        memory
            .add(&super::Change { bundle: field.into(), counts: counts.into_iter().collect() })?;
        (memory.frozen, memory.solved) = (true, true);
        Ok((memory, wrong))
    }
}
