//! A sorted multiset that allocates nothing while it has one distinct member, the usual case.

use std::collections::BTreeMap;

#[derive(Clone, Debug)]
pub enum Tally<T> {
    One(T, u64),
    Many(BTreeMap<T, u64>),
}

impl<T: Ord + Clone> Tally<T> {
    pub fn add(&mut self, member: T, copies: u64) {
        match self {
            Self::One(only, count) if *only == member => *count += copies,
            Self::One(only, count) => {
                *self = Self::Many(BTreeMap::from([(only.clone(), *count), (member, copies)]));
            }
            Self::Many(counts) => *counts.entry(member).or_default() += copies,
        }
    }

    /// Takes away copies that are there. Returns true if that was all, and the tally must go.
    #[must_use]
    pub fn subtract(&mut self, member: &T, copies: u64) -> bool {
        match self {
            Self::One(_, count) => {
                *count -= copies;
                return *count == 0;
            }
            Self::Many(counts) => {
                let count = counts.get_mut(member).expect("callers check the count first");
                *count -= copies;
                if *count == 0 {
                    counts.remove(member);
                }
                if counts.len() == 1
                    && let Some((only, count)) = counts.pop_first()
                {
                    *self = Self::One(only, count);
                }
            }
        }
        false
    }

    pub fn count(&self, member: &T) -> u64 {
        match self {
            Self::One(only, count) if only == member => *count,
            Self::One(..) => 0,
            Self::Many(counts) => counts.get(member).copied().unwrap_or(0),
        }
    }

    pub fn total(&self) -> u64 {
        self.iter().map(|(_, count)| count).sum()
    }

    pub fn distinct(&self) -> usize {
        match self {
            Self::One(..) => 1,
            Self::Many(counts) => counts.len(),
        }
    }

    /// Members in ascending order, with their counts.
    pub fn iter(&self) -> impl Iterator<Item = (&T, u64)> {
        let (one, many) = match self {
            Self::One(only, count) => (Some((only, count)), None),
            Self::Many(counts) => (None, Some(counts)),
        };
        one.into_iter().chain(many.into_iter().flatten()).map(|(member, &count)| (member, count))
    }

    pub fn heap_bytes(&self, of_member: impl Fn(&T) -> usize) -> usize {
        // The standard B-tree has 11 slots a node, of which about 6 are in use.
        let slots = if let Self::Many(counts) = self { counts.len().div_ceil(6) * 11 } else { 0 };
        slots * size_of::<(T, u64)>() + self.iter().map(|(m, _)| of_member(m)).sum::<usize>()
    }
}
