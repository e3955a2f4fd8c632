//! Properties of the trie and its pages, with overflow checks on.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::atom::{Atom, View};
use crate::encode::Real;
use crate::hash::Hash;

/// The pages of a file, and which is the root.
#[derive(Clone, Default)]
struct File(Arc<Mutex<HashMap<Hash, Vec<u8>>>>, Hash);

impl File {
    fn checkpoint(&mut self, memory: &mut Memory) {
        let outdated = memory.take_outdated().unwrap();
        let mut pages = self.0.lock().unwrap();
        outdated.iter().chain([&self.1]).for_each(|hash| _ = pages.remove(hash));
        let written = memory.pages(true, &mut |page| {
            assert!(pages.insert(page.hash, page.body.into()).is_none());
            Ok(())
        });
        self.1 = written.as_ref().unwrap().root;
        memory.note_filed(written.unwrap());
    }

    fn reopen(&self, memory: &mut Memory) {
        let file = self.clone();
        let source = Source(Arc::new(move |hash| Ok(file.0.lock().unwrap()[hash].clone())));
        memory.attach(&source.0(&self.1).unwrap(), source).unwrap();
    }
}

fn encoders() -> impl Strategy<Value = Encoder> {
    let (one, three) = (Real::Int(1), Real::Int(3));
    let recipes =
        [("Number", vec![one]), ("Point", vec![one, three]), ("Text", vec![]), ("Symbol", vec![])];
    proptest::sample::select(
        recipes.map(|(name, numbers)| Encoder::new(name, &numbers).unwrap()).to_vec(),
    )
}

fn holding(encoder: &Encoder, facts: &[Fact]) -> Memory {
    let settings = Settings::new(encoder.clone(), 512, 7, 0.001, None).unwrap();
    let mut memory = Growing::new(settings).unwrap();
    memory.insert(facts).unwrap();
    Memory::Growing(memory)
}

/// Keys are close enough to share cells, and lie on both sides of zero.
fn fact(encoder: &Encoder, (key, value): (i16, u8)) -> Fact {
    let text = key.to_string();
    let part = |axis: usize| match encoder.axes() {
        0 => View::Str(&text),
        _ => View::Float(f64::from(key / (1 + 6 * axis as i16)) / 8.0),
    };
    let key = encoder.key(&(0..encoder.arity()).map(part).collect::<Vec<_>>()).unwrap();
    Fact { key, value: Atom::new(View::Int(value.into())).unwrap(), count: 1 }
}

fn batches() -> impl Strategy<Value = Vec<Vec<(i16, u8)>>> {
    vec(vec((-2000..2000i16, 0..3u8), 0..600), 1..5)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 24,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn a_file_written_in_steps_is_the_file_written_at_once(encoder in encoders(), batches in batches()) {
        let (mut memory, mut file, mut held) = (holding(&encoder, &[]), File::default(), Vec::new());
        for (round, batch) in batches.into_iter().enumerate() {
            let facts: Vec<_> = batch.into_iter().map(|numbers| fact(&encoder, numbers)).collect();
            // Removing in the order of keys empties whole branches, which the trie must undo.
            for old in held.drain(..held.len() * (round % 3) / 2) {
                memory.growing_mut().unwrap().remove(&old).unwrap();
            }
            memory.growing_mut().unwrap().insert(&facts).unwrap();
            held.extend(facts);
            held.sort_by(|a: &Fact, b| a.key.cmp(&b.key));
            file.checkpoint(&mut memory);
            if round % 2 == 0 {
                file.reopen(&mut memory);
            }

            let (mut fresh, mut expected) = (holding(&encoder, &held), File::default());
            prop_assert_eq!((memory.total(), memory.digest().unwrap()), (fresh.total(), fresh.digest().unwrap()));
            expected.checkpoint(&mut fresh);
            prop_assert!(*file.0.lock().unwrap() == *expected.0.lock().unwrap());
        }
    }

    #[test]
    fn ranges_folded_apart_join_into_the_whole(encoder in encoders(), batches in batches(), step in 1..500usize) {
        let facts: Vec<_> = batches.concat().into_iter().map(|numbers| fact(&encoder, numbers)).collect();
        let whole = holding(&encoder, &facts);
        let (bounds, mut edges) = (whole.growing().unwrap().landmarks(step), Vec::new());
        for entries in whole.growing().unwrap().split(&bounds).unwrap() {
            let mut range = holding(&encoder, &[]);
            range.replay(&entries.concat(), "a range").unwrap();
            edges.extend(range.growing().unwrap().inner_pages(&mut |_| Ok(())).unwrap());
        }
        let mut joined = holding(&encoder, &[]);
        joined.attach(&edges, Source(Arc::new(|_| panic!("joining needs no inner page")))).unwrap();
        prop_assert_eq!(joined.digest().unwrap(), whole.digest().unwrap());
    }
}
