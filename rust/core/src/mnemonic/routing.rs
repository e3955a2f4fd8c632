//! Which family a situation belongs to, judged by the situations that each has seen.

use std::collections::{BTreeMap, BTreeSet};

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
    let mut fitting: Vec<_> = families.collect();
    // One example cannot show that a role never varies, but another family's examples can.
    let usages = fitting.iter().flat_map(|(_, family)| &family.profile().0);
    let selectors: BTreeSet<_> =
        usages.filter(|(_, usage)| usage.is_fixed).map(|(role, _)| role).collect();
    fitting.retain(|(_, family)| fits(family, situation, &selectors));
    let beats = |a: usize, b: usize| {
        let (a, b) = (fitting[a].1, fitting[b].1);
        let theirs = evidence(b, a, situation);
        match evidence(a, b, situation) {
            Evidence::Role => theirs < Evidence::Category,
            Evidence::Category => theirs == Evidence::Nothing,
            _ => false,
        }
    };
    let best =
        (0..fitting.len()).reduce(|best, next| if beats(next, best) { next } else { best })?;
    let is_clear = (0..fitting.len()).all(|other| other == best || beats(best, other));
    is_clear.then(|| fitting.swap_remove(best))
}

fn fits(family: &Family, situation: &Situation, selectors: &BTreeSet<&Atom>) -> bool {
    family.profile().0.iter().all(|(role, usage)| {
        let is_fixed = usage.is_fixed || family.examples() == 1 && selectors.contains(role);
        match situation.get(role) {
            Some(filler) => !is_fixed || has_seen(family, role, filler),
            None => !usage.is_required,
        }
    })
}

/// What a situation has that one family has seen and its rival has not.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Evidence {
    Nothing,
    /// A filler of a role whose fillers do not repeat. It raises doubt, and decides nothing.
    Filler,
    Category,
    Role,
}

fn evidence(family: &Family, rival: &Family, situation: &Situation) -> Evidence {
    let each = situation.iter().filter_map(|(role, filler)| {
        let usage = family.profile().0.get(role)?;
        if !rival.profile().0.contains_key(role) {
            return Some(Evidence::Role);
        }
        let is_own = has_seen(family, role, filler) && !has_seen(rival, role, filler);
        is_own.then_some(if usage.is_category { Evidence::Category } else { Evidence::Filler })
    });
    each.max().unwrap_or(Evidence::Nothing)
}

pub(super) fn has_seen(family: &Family, role: &Atom, filler: &Option<Atom>) -> bool {
    filler.as_ref().is_some_and(|filler| family.vocabulary.has_filler(role, filler))
}
