//! The vectors, fields, digests and answers of `tests/pinned.json`, on every kernel. It needs no
//! Python, so it also runs on an emulated CPU.

use std::sync::Arc;

use serde_json::{Value, json};
use warm_core::atom::{Atom, View};
use warm_core::codebook::Codebook;
use warm_core::encode::{Embedder, Encoder, Key, Real};
use warm_core::evidence::{Ask, DEFAULT_ERROR_RATE};
use warm_core::field::{Bundle, Field};
use warm_core::hash::hex;
use warm_core::kernels;
use warm_core::memory::{Fact, Growing, Holographic, Keys, Memory, Settings};
use warm_core::phase::{Levels, Phases};
use warm_core::spread::Spread;

fn cases<'a>(pinned: &'a Value, section: &str) -> impl Iterator<Item = &'a Value> {
    let cases = pinned[section].as_array().unwrap();
    assert!(!cases.is_empty());
    cases.iter()
}

/// The parser rounds an integer of over 64 bits to a float, so those cases are left to Python.
fn is_exact(value: &Value) -> bool {
    value.as_f64().is_none_or(|number| number.abs() < i64::MAX as f64)
}

fn size(value: &Value) -> usize {
    value.as_u64().unwrap() as usize
}

fn seed(case: &Value) -> u64 {
    case["seed"].as_u64().unwrap()
}

/// Short bytes in hex, and the hash of long ones.
fn shown(bytes: &[u8]) -> String {
    match bytes.len() {
        ..=40 => bytes.iter().map(|byte| format!("{byte:02x}")).collect(),
        _ => format!("blake3:{}", blake3::hash(bytes)),
    }
}

fn view(value: &Value) -> View<'_> {
    match (value, value.as_i64()) {
        (Value::String(text), _) => View::Str(text),
        (Value::Bool(truth), _) => View::Bool(*truth),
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

fn encoder(case: &Value) -> Encoder {
    let arguments: Vec<_> =
        views(&case["arguments"]).map(|n| Real::from_view(n).unwrap()).collect();
    Encoder::new(case["encoder"].as_str().unwrap(), &arguments).unwrap()
}

fn build(case: &Value) -> Memory {
    let (encoder, dim, seed) = (encoder(case), size(&case["dim"]), seed(case));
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

fn check_vectors(pinned: &Value) {
    for case in cases(pinned, "random") {
        let levels = Levels::new(size(&case["levels"])).unwrap();
        let batch = Phases::random(2, size(&case["dim"]), seed(case), levels).unwrap();
        assert_eq!(json!([shown(batch.get(0)), shown(batch.get(1))]), case["phases"], "{case}");
    }
    for case in cases(pinned, "symbols").filter(|case| is_exact(&case["label"])) {
        let label = Atom::new(view(&case["label"])).unwrap();
        let vector = Phases::symbol(&label, size(&case["dim"]), seed(case), Levels::ALL).unwrap();
        assert_eq!(shown(vector.bytes()), case["phases"], "{case}");
    }
    for case in cases(pinned, "keys").filter(|case| is_exact(&case["key"][0])) {
        let encoder = encoder(case);
        let keys = keys(&encoder, &json!([case["key"]]));
        let embedder = Embedder::new(encoder, size(&case["dim"]), seed(case)).unwrap();
        assert_eq!(shown(embedder.encode(&keys).unwrap().bytes()), case["phases"], "{case}");
    }
}

fn check_fields(pinned: &Value) {
    for case in cases(pinned, "fields") {
        let dim = size(&case["dim"]);
        let vectors = Phases::random(size(&case["count"]), dim, seed(case), Levels::ALL).unwrap();
        let mut field = Field::zeros(dim);
        field.add_bundle(&Bundle::of(&vectors).unwrap(), 1).unwrap();
        assert_eq!(shown(&field.pack()), case["packed"]);
        assert_eq!(shown(&field.rotate(vectors.get(0), true).unwrap().pack()), case["unbound"]);
        assert_eq!(shown(field.normalize(Levels::ALL).unwrap().bytes()), case["normalized"]);
    }
}

fn check_memories(pinned: &Value) {
    for case in cases(pinned, "digests") {
        let (memory, name) = (build(case), &case["encoder"]);
        assert_eq!(hex(&memory.digest().unwrap()), case["digest"], "{name}");
        let cues = Keys::Plain(keys(memory.settings().unwrap().encoder(), &case["cues"]));
        let rankings = memory.rank(&cues, 0..cues.count(), Ask::BEST).unwrap();
        let answers = rankings.iter().map(|ranking| {
            let value = |atom: &Atom| atom.to_string().parse::<i64>().unwrap();
            ranking.first().map(|found| json!([value(&found.value), found.score]))
        });
        assert_eq!(Value::from_iter(answers), case["answers"], "{name}");
    }
}

// One test, since the choice of kernels holds for the whole process.
#[test]
fn every_kernel_gives_the_pinned_results() {
    let pinned: Value = serde_json::from_str(include_str!("../../../tests/pinned.json")).unwrap();
    for kernel in kernels::available() {
        println!("checking {kernel}");
        kernels::choose(kernel).unwrap();
        check_vectors(&pinned);
        check_fields(&pinned);
        check_memories(&pinned);
    }
}
