//! Reading a holographic memory: one cue at a time, or all its keys together.

use std::borrow::Cow;
use std::cell::RefCell;
use std::iter::zip;
use std::ops::Range;
use std::sync::{Arc, Weak};

use foldhash::HashMap;

use super::{Holographic, Keys, Settings, ShardLoad};
use crate::Result;
use crate::codebook::Codebook;
use crate::decode::{Decoded, MAX_LISTINGS, Problem, Watch, check_size};
use crate::encode::Encoder;
use crate::encode::embedding::beats_chance;
use crate::error::ensure;
use crate::evidence::{Ask, Match, Ranking, Standard, crosstalk};
use crate::phase::{Rows, Selected, check_same_dim};
use crate::probe::Probe;
use crate::quantized::Quantized;
use crate::spread::{Spread, by_band};

/// A field as it is read, with one probe for each band.
pub(super) type Probes = Arc<[Probe]>;

thread_local! {
    /// The quantized field that was read last. Probes kept with each would undo the packing.
    static UNPACKED: RefCell<Option<(Weak<Quantized>, Probes)>> = const { RefCell::new(None) };
}

impl Holographic {
    /// The answers to each of `cues[range]`.
    pub fn rank(&self, cues: &Keys, range: Range<usize>, ask: Ask) -> Result<Vec<Ranking>> {
        ensure!(
            ask.force || !self.solved,
            Invalid,
            "a solved field gives strangers as strong an answer as its own keys, so it cannot say \
             when it does not know; pass force=True for keys that you know it holds"
        );
        let (book, Settings { embedder, standard }) = (self.book()?, &**self.settings());
        let probes = self.probes(book);
        let mut rankings = cues.with_rows(embedder, |cues| match self.spread {
            Spread::FLAT => book.read(&probes[0], cues, range, *standard, ask),
            _ => self.read_in_place(&probes, cues, range, ask),
        })?;
        if embedder.encoder.is_scanned() && !ask.force {
            let (chance, deviations) =
                (self.chance_overlap(&probes[0]), standard.deviations(book.count()));
            let stands_out = |found: &Match| {
                let others = self.counts.get(&found.value).map_or(0, |count| count - 1);
                let bar = standard.min_score().max(found.noise * (deviations as f64 / 65536.0));
                let own = found.score - others as f64 * chance;
                // Embeddings that share a direction lift all values alike.
                let is_singled_out = |size| {
                    let bits = standard.bits_for(self.counts.len().next_power_of_two().ilog2());
                    // The keys of one value sum to one direction, that much longer.
                    let cosine = (own / (others as f64 + 1.0).sqrt()).min(1.0);
                    found.margin >= standard.min_score() / 3.0 && beats_chance(cosine, size, bits)
                };
                own >= bar && embedder.encoder.least_embedding().is_none_or(is_singled_out)
            };
            rankings.iter_mut().for_each(|ranking| keep_while(ranking, stands_out));
        }
        Ok(rankings)
    }

    /// Reads each cue in the band that it would be stored in, and on the scale of its weight.
    fn read_in_place(
        &self,
        probes: &[Probe],
        cues: &dyn Rows,
        range: Range<usize>,
        ask: Ask,
    ) -> Result<Vec<Ranking>> {
        let (book, standard) = (self.book()?, self.settings().standard);
        let unscaled = Standard::new(standard.error_rate(), 0.0)?;
        let places = self.spread.places(cues, range.clone());
        let mut rankings = vec![Ranking::new(); range.len()];
        for (band, members) in by_band(&places) {
            let indices: Vec<_> = members.iter().map(|member| range.start + member).collect();
            let cues = Selected(cues, &indices);
            let found = book.read(&probes[band], &cues, 0..indices.len(), unscaled, ask)?;
            for (member, mut ranking) in zip(members, found) {
                for Match { score, margin, noise, .. } in &mut ranking {
                    let weight = f64::from(places[member].weight);
                    (*score, *margin, *noise) =
                        (*score / weight, *margin / weight, *noise / weight);
                }
                keep_while(&mut ranking, |found| ask.force || found.score >= standard.min_score());
                rankings[member] = ranking;
            }
        }
        Ok(rankings)
    }

    /// What to allow for a cue's likeness to each key that it is not meant for.
    ///
    /// Texts share runs of letters, records share fields and embeddings a direction. Over the keys of
    /// one value that adds up to a false match. It also adds energy to the field, which measures them. This is twice that.
    fn chance_overlap(&self, probe: &Probe) -> f64 {
        let pairs: u128 = self.counts.values().map(|&n| u128::from(n) * u128::from(n - 1)).sum();
        let energy = probe.score(probe.energy as i64) * (1u64 << probe.shift) as f64;
        let most = if *self.settings().encoder() == Encoder::Text { 0.25 } else { 1.0 };
        // With few pairs the excess is mostly noise, and must not be pinned on them.
        let pairs = pairs.max(2 * u128::from(self.total())).max(1);
        (2.0 * (energy - self.total() as f64) / pairs as f64).clamp(0.0, most)
    }

    /// The values of all `keys`, found together. A key that is listed twice may have two.
    pub fn decode(
        &self,
        keys: &Keys,
        erased: Option<&[bool]>,
        force: bool,
        watch: Watch<'_>,
    ) -> Result<Decoded> {
        ensure!(
            !self.solved,
            Invalid,
            "a solved field is not a sum of facts, so it cannot be decoded; use \
             recall_many(keys, force=True)"
        );
        let (book, field, settings) = (self.book()?, self.field(), self.settings());
        let (dim, none_erased) = (field.dim(), vec![false; field.dim()]);
        let erased = erased.unwrap_or(&none_erased);
        ensure!(
            erased.len() == dim,
            Invalid,
            "erased has {} entries, for {dim} dimensions",
            erased.len()
        );
        keys.with_rows(&settings.embedder, |keys| check_same_dim(keys.dim(), dim))?;
        if book.count() == 0 || keys.count() == 0 {
            let answers = vec![None; keys.count()];
            return Ok(Decoded { answers, certified: field.is_zero(), rounds: 0 });
        }
        let (mut numbers, mut firsts, mut listings) = (HashMap::default(), Vec::new(), Vec::new());
        let turns = (0..keys.count()).map(|index| {
            let number = *numbers.entry(keys.bytes(index)).or_insert(firsts.len());
            if number == firsts.len() {
                firsts.push(index);
                listings.push(0);
            }
            let turn = listings[number];
            listings[number] = MAX_LISTINGS.min(turn + 1);
            (number, turn as usize)
        });
        let turns: Vec<_> = turns.collect();
        check_size(firsts.len(), book.count())?;
        let count = |label| self.counts.get(label).copied().unwrap_or(0);
        let counts: Vec<_> = book.labels().iter().map(count).collect();
        let are_unrelated =
            matches!(keys, Keys::Plain(_)) && *settings.encoder() == Encoder::Symbol;
        let (facts, certified, rounds) = keys.with_kept(&settings.embedder, &firsts, |keys| {
            let (field, spread, standard) = (&*field, self.spread, settings.standard);
            let (counts, listings) = (&counts[..], &listings[..]);
            Problem { field, book, counts, spread, standard, keys, listings, are_unrelated, erased }
                .decode(force, watch)
        })?;
        let answer =
            |(key, turn): (usize, usize)| facts[key].get(turn).or(facts[key].first()).cloned();
        Ok(Decoded { answers: turns.into_iter().map(answer).collect(), certified, rounds })
    }

    fn probes(&self, book: &Codebook) -> Cow<'_, Probes> {
        let make = || {
            let field = self.field();
            let probe = |band| field.probe_over(self.spread.dims(band, book.span()));
            (0..self.spread.bands()).map(probe).collect::<Probes>()
        };
        let Some(quantized) = self.quantized() else {
            return Cow::Borrowed(self.probes.get_or_init(make));
        };
        Cow::Owned(UNPACKED.with_borrow_mut(|last| match last {
            Some((field, probes)) if field.as_ptr() == Arc::as_ptr(quantized) => probes.clone(),
            _ => last.insert((Arc::downgrade(quantized), make())).1.clone(),
        }))
    }

    /// The noise is that of the weakest fact in the fullest band.
    pub fn load(&self) -> Result<ShardLoad> {
        let book = self.book()?;
        let noise = |probe: &Probe| probe.score(crosstalk(probe.energy, book.two_level()));
        let noise = self.probes(book).iter().map(noise).fold(0.0, f64::max);
        let noise = noise / f64::from(self.spread.weight(0));
        Ok(ShardLoad { rows: self.counts.len() as u64, facts: self.total(), noise })
    }
}

fn keep_while(ranking: &mut Ranking, is_good: impl Fn(&Match) -> bool) {
    ranking.truncate(ranking.iter().take_while(|found| is_good(found)).count());
}
