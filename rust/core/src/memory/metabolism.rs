//! Reinforcing the facts that are recalled, and forgetting the weakest.

use super::facts::Fact;
use super::fetching::Need;
use super::upkeep::{Step, UNIT, Upkeep};
use super::{Growing, alike, nearby};
use crate::atom::Atom;
use crate::encode::{Encoder, Key};
use crate::error::{damage_in, ensure};
use crate::evidence::{Ask, Ranking};
use crate::journal::{Record, RecordSink};
use crate::{Error, Result};

impl Growing {
    /// The answer to each cue, and the key of the fact that gives it. A guess is no sign that a
    /// fact is of use, so it has none.
    pub fn trace(&self, cues: &[Key], force: bool) -> Vec<(Ranking, Option<Key>)> {
        let (rankings, sources) = self.rank_with_sources(cues);
        let guess = |cue| self.rank(std::slice::from_ref(cue), Ask { limit: 1, force }).remove(0);
        let answers =
            cues.iter().zip(rankings).map(|(cue, ranking)| match ranking.is_empty() && force {
                true => guess(cue),
                false => ranking,
            });
        answers.zip(sources).collect()
    }

    /// Takes a tick for each of so many `cues`, and reinforces those of `facts` that it still holds.
    pub fn reinforce(&mut self, cues: usize, facts: Vec<(Key, Atom)>) -> Result<()> {
        self.upkeep()?;
        for fact in facts {
            if self.holds(&fact.0, Some(&fact.1)) {
                let old = self.upkeep()?.strengths.get(&fact).copied().unwrap_or(UNIT);
                self.take_step(Step::Strength(fact.0, fact.1, old.saturating_add(UNIT)));
            }
        }
        if cues > 0 {
            self.take_step(Step::Ticks(cues as u64));
        }
        Ok(())
    }

    /// The best answer to each cue, and the stored key that is most like the cue and has it.
    fn rank_with_sources(&self, cues: &[Key]) -> (Vec<Ranking>, Vec<Option<Key>>) {
        if self.settings.encoder().is_scanned() {
            let sourced = |(ranking, key): alike::Answer<'_>| (ranking, key.cloned());
            return self.scan(cues, Ask::BEST).into_iter().map(sourced).unzip();
        }
        let rankings = self.rank(cues, Ask::BEST);
        let source = |(cue, ranking): (&Key, &Ranking)| match ranking.first()? {
            found if found.exact => Some(cue.clone()),
            found => nearby::nearest_key(&self.settings, &self.trie, cue, &found.value).cloned(),
        };
        let sources = cues.iter().zip(&rankings).map(source).collect();
        (rankings, sources)
    }

    /// Decays all strengths, and removes the weakest unpinned facts beyond `capacity`.
    pub fn cycle(&mut self, capacity: u64, half_life: f64) -> Result<Vec<Fact>> {
        let decay = Step::decay(half_life)?;
        self.upkeep()?;
        self.fetch(Need::All)?;
        self.take_step(Step::Ticks(1));
        self.take_step(decay);
        self.take_census()?;
        let forgotten = self.weakest(self.total().saturating_sub(capacity))?;
        for fact in &forgotten {
            self.remove(fact)?;
            if !self.holds(&fact.key, Some(&fact.value)) {
                self.take_step(Step::Forget(fact.key.clone(), fact.value.clone()));
            }
        }
        Ok(forgotten)
    }

    /// Gives new facts a strength, and drops the strengths and pins of those that have gone.
    fn take_census(&mut self) -> Result<()> {
        let Upkeep { strengths, pins, .. } = self.upkeep()?;
        let (mut steps, mut known) = (Vec::new(), 0);
        for (key, values) in self.facts.iter() {
            for fact in values.iter().map(|(value, _)| (key.clone(), value.clone())) {
                match strengths.contains_key(&fact) {
                    true => known += 1,
                    false => steps.push(Step::Strength(fact.0, fact.1, UNIT)),
                }
            }
        }
        if known < strengths.len() {
            let gone = strengths.keys().filter(|(key, value)| !self.holds(key, Some(value)));
            steps.extend(gone.map(|(key, value)| Step::Forget(key.clone(), value.clone())));
        }
        let loose = pins.iter().filter(|(key, value)| !self.holds(key, value.as_ref()));
        steps.extend(loose.map(|(key, value)| Step::Unpin(key.clone(), value.clone())));
        // The order of a hash table would make the journal's head differ between runs.
        steps.sort_unstable_by(|a, b| a.record().cmp(&b.record()));
        steps.into_iter().for_each(|step| self.take_step(step));
        Ok(())
    }

    /// So many copies of unpinned facts, or all that there are. Ties go by key, then by value.
    fn weakest(&self, mut copies: u64) -> Result<Vec<Fact>> {
        let upkeep = self.upkeep()?;
        let all = upkeep.strengths.iter().take_while(|_| copies > 0);
        let unpinned = all.filter(|((key, value), _)| !upkeep.is_pinned(key, value));
        let mut weakest: Vec<_> = unpinned.map(|(fact, &strength)| (strength, fact)).collect();
        if copies < weakest.len() as u64 {
            weakest.select_nth_unstable(copies as usize);
            weakest.truncate(copies as usize);
        }
        weakest.sort_unstable();
        let facts = weakest.into_iter().map_while(|(_, (key, value))| {
            let count = self.facts.get(key)?.count(value).min(copies);
            copies -= count;
            (count > 0).then(|| Fact { key: key.clone(), value: value.clone(), count })
        });
        Ok(facts.collect())
    }

    /// Pins or unpins one fact, or with no `value` whatever the key has, now or later.
    pub fn set_pin(&mut self, key: Key, value: Option<Atom>, is_pinned: bool) -> Result<()> {
        self.check_held(&key, value.as_ref())?;
        let pins = &self.upkeep()?.pins;
        let mut values = vec![value.clone()];
        if !is_pinned && value.is_none() {
            let own = self.facts.get(&key).into_iter().flat_map(|values| values.iter());
            values.extend(own.map(|(value, _)| Some(value.clone())));
        }
        ensure!(
            is_pinned || value.is_none() || !pins.contains(&(key.clone(), None)),
            Invalid,
            "the whole key is pinned; unpin it without a value"
        );
        values.retain(|value| pins.contains(&(key.clone(), value.clone())) != is_pinned);
        let step = if is_pinned { Step::Pin } else { Step::Unpin };
        values.into_iter().for_each(|value| self.take_step(step(key.clone(), value)));
        Ok(())
    }

    /// The strength of a fact, or of the key's heaviest, and whether it is pinned.
    pub fn standing(&mut self, key: Key, value: Option<Atom>) -> Result<(f64, bool)> {
        self.check_held(&key, value.as_ref())?;
        let value = value.or_else(|| self.get(&key).cloned()).expect("the key is held");
        let (upkeep, fact) = (self.upkeep()?, (key, value));
        let strength = upkeep.strengths.get(&fact).copied().unwrap_or(UNIT);
        Ok((strength as f64 / UNIT as f64, upkeep.is_pinned(&fact.0, &fact.1)))
    }

    pub fn clock(&self) -> Result<u64> {
        self.upkeep().map(|upkeep| upkeep.clock)
    }

    /// Whether the strengths are there. Pages do not have them, so they go when a file is attached.
    pub fn has_upkeep(&self) -> bool {
        self.upkeep.is_some()
    }

    /// The strengths that `next_entry` gives, when it goes through a whole journal.
    pub fn read_upkeep(
        encoder: &Encoder,
        next_entry: &mut dyn FnMut() -> Result<Option<Vec<u8>>>,
    ) -> Result<Upkeep> {
        let mut upkeep = Upkeep::default();
        while let Some(entry) = next_entry()? {
            let mut replay = || {
                let records = Record::read_all(&entry)?.into_iter();
                let mut steps = records.filter(|record| record.action.is_upkeep());
                steps.try_for_each(|record| {
                    Step::read(record, encoder).map(|step| upkeep.apply(step))
                })
            };
            replay().map_err(|error| damage_in("the journal", error))?;
        }
        Ok(upkeep)
    }

    pub fn restore_upkeep(&mut self, upkeep: Upkeep) {
        self.upkeep = Some(upkeep);
    }

    pub(super) fn replay_upkeep(&mut self, run: &[Record<'_>]) -> Result<()> {
        run.iter().try_for_each(|&record| {
            Step::read(record, self.settings.encoder()).map(|step| self.take_step(step))
        })
    }

    pub(super) fn upkeep_records(&self, emit: RecordSink<'_>) -> Result<()> {
        self.upkeep()?.records(|key, value| self.holds(key, value), emit)
    }

    pub fn upkeep(&self) -> Result<&Upkeep> {
        self.upkeep.as_ref().ok_or_else(|| Error::Invalid("the strengths are not read yet".into()))
    }

    fn take_step(&mut self, step: Step) {
        self.log.iter_mut().for_each(|log| log.push(step.record()));
        if let Some(upkeep) = &mut self.upkeep {
            upkeep.apply(step);
        }
    }

    fn holds(&self, key: &Key, value: Option<&Atom>) -> bool {
        self.facts.get(key).is_some_and(|all| value.is_none_or(|value| all.count(value) > 0))
    }

    fn check_held(&mut self, key: &Key, value: Option<&Atom>) -> Result<()> {
        self.fetch(Need::Key(key))?;
        let value_shown = || value.map_or(String::new(), |value| format!(" -> {value}"));
        let shown = || self.settings.encoder().show(key) + &value_shown();
        ensure!(self.holds(key, value), Missing, "the memory holds no fact {}", shown());
        Ok(())
    }
}
