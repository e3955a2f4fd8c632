//! The digests and answers of `tests/pinned.json`, on every kernel. It needs no Python, so it also
//! runs on an emulated CPU.

use std::sync::Arc;

use serde_json::{Value, json};
use warm_core::atom::{Atom, View};
use warm_core::codebook::Codebook;
use warm_core::encode::{Encoder, Key, Real};
use warm_core::evidence::{Ask, DEFAULT_ERROR_RATE};
use warm_core::hash::hex;
use warm_core::kernels;
use warm_core::memory::{Fact, Growing, Holographic, Keys, Memory, Settings};
use warm_core::phase::Levels;
use warm_core::spread::Spread;

fn view(value: &Value) -> View<'_> {
    match (value.as_str(), value.as_i64()) {
        (Some(text), _) => View::Str(text),
        (_, Some(int)) => View::Int(int.into()),
        _ => View::Float(value.as_f64().unwrap()),
    }
}

fn views(list: &Value) -> impl Iterator<Item = View<'_>> {
    list.as_array().unwrap().iter().map(view)
}

fn keys(encoder: &Encoder, list: &Value) -> Vec<Key> {
    let key = |parts| encoder.key(&views(parts).collect::<Vec<_>>()).unwrap();
    list.as_array().unwrap().iter().map(key).collect()
}

fn build(case: &Value) -> Memory {
    let arguments: Vec<_> =
        views(&case["arguments"]).map(|n| Real::from_view(n).unwrap()).collect();
    let encoder = Encoder::new(case["encoder"].as_str().unwrap(), &arguments).unwrap();
    let (dim, seed) = (case["dim"].as_u64().unwrap() as usize, case["seed"].as_u64().unwrap());
    let keys = keys(&encoder, &case["keys"]);
    let values: Vec<_> = views(&case["values"]).map(|value| Atom::new(value).unwrap()).collect();
    let settings = Settings::new(encoder, dim, seed, DEFAULT_ERROR_RATE, None).unwrap();
    if case["holographic"] == false {
        let facts = keys.into_iter().zip(values).map(|(key, value)| Fact { key, value, count: 1 });
        let mut memory = Growing::new(settings).unwrap();
        memory.insert(&facts.collect::<Vec<_>>()).unwrap();
        return Memory::Growing(memory);
    }
    let mut labels = values.clone();
    labels.sort();
    labels.dedup();
    let book = || Arc::new(Codebook::walsh(&labels, dim, seed, Levels::ALL).unwrap());
    let mut memory =
        Holographic::new(settings, (case["walsh"] == true).then(book), Spread::FLAT).unwrap();
    let keys = Keys::Plain(keys);
    memory.insert(&keys, &memory.prepare(&keys, &values, 0..values.len()).unwrap()).unwrap();
    Memory::Holographic(memory)
}

#[test]
fn every_kernel_gives_the_pinned_digests_and_answers() {
    let pinned: Value = serde_json::from_str(include_str!("../../../tests/pinned.json")).unwrap();
    let cases = pinned["digests"].as_array().unwrap();
    assert!(!cases.is_empty());
    for kernel in kernels::available() {
        kernels::choose(kernel).unwrap();
        for case in cases {
            let (memory, name) = (build(case), &case["encoder"]);
            assert_eq!(hex(&memory.digest().unwrap()), case["digest"], "{name} on {kernel}");
            let cues = Keys::Plain(keys(memory.settings().unwrap().encoder(), &case["cues"]));
            let rankings = memory.rank(&cues, 0..cues.count(), Ask::BEST).unwrap();
            let answers = rankings.iter().map(|ranking| {
                let value = |atom: &Atom| atom.to_string().parse::<i64>().unwrap();
                ranking.first().map(|found| json!([value(&found.value), found.score]))
            });
            assert_eq!(Value::from_iter(answers), case["answers"], "{name} on {kernel}");
        }
        println!("checked {kernel}");
    }
}
