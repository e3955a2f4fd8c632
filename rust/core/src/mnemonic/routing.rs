//! Which family a situation belongs to, judged by the situations that each has seen.

use std::collections::BTreeMap;

use super::example::Situation;
use super::family::Family;
use super::vocabulary::Vocabulary;
use crate::atom::Atom;

/// How a family's examples used each role.
#[derive(Clone, Debug)]
pub(super) struct Profile(BTreeMap<Atom, Usage>);

#[derive(Clone, Copy, Debug)]
struct Usage {
    is_required: bool,
    /// Every example had the same filler, and there were several.
    is_fixed: bool,
    /// Its fillers repeat, so they say something about the family. Names of files do not.
    is_category: bool,
}

impl Profile {
    pub fn of(vocabulary: &Vocabulary) -> Self {
        let usages = vocabulary.roles().map(|(role, tally)| {
            let different = vocabulary.fillers(role).count() as u64;
            let is_required = tally.count == vocabulary.examples;
            let is_fixed = is_required && different == 1 && tally.count > 1;
            let is_category = vocabulary.examples == 1 || 2 * different <= tally.count;
            (role.clone(), Usage { is_required, is_fixed, is_category })
        });
        Self(usages.collect())
    }
}

/// The family that fits the situation and beats each other one that does.
pub(super) fn route<'a, L>(
    families: impl Iterator<Item = (L, &'a Family)>,
    situation: &Situation,
) -> Option<(L, &'a Family)> {
    let mut fitting: Vec<_> = families.filter(|(_, family)| fits(family, situation)).collect();
    let beats = |a: usize, b: usize| {
        let (a, b) = (fitting[a].1, fitting[b].1);
        has_sign(a, b, situation) && !has_sign(b, a, situation)
    };
    let best =
        (0..fitting.len()).reduce(|best, next| if beats(next, best) { next } else { best })?;
    let is_clear = (0..fitting.len()).all(|other| other == best || beats(best, other));
    is_clear.then(|| fitting.swap_remove(best))
}

fn fits(family: &Family, situation: &Situation) -> bool {
    family.profile().0.iter().all(|(role, usage)| match situation.get(role) {
        Some(filler) => !usage.is_fixed || has_seen(family, role, filler),
        None => !usage.is_required,
    })
}

/// Whether the situation has a role, or a filler of a category, that only `family` has seen.
fn has_sign(family: &Family, rival: &Family, situation: &Situation) -> bool {
    situation.iter().any(|(role, filler)| {
        family.profile().0.get(role).is_some_and(|usage| {
            let is_typical = usage.is_category && has_seen(family, role, filler);
            !rival.profile().0.contains_key(role) || is_typical && !has_seen(rival, role, filler)
        })
    })
}

fn has_seen(family: &Family, role: &Atom, filler: &Option<Atom>) -> bool {
    filler.as_ref().is_some_and(|filler| family.vocabulary.has_filler(role, filler))
}
