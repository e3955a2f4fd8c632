//! With overflow checks on, and the same results on every CPU.

use super::*;
use crate::atom::View;
use crate::direction::{quick_phases, write_nearest};
use crate::field::Bundle;
use crate::phase::Levels;
use crate::phase::identity;

fn factorizer(sizes: &[i128], dim: usize, levels: usize) -> Factorizer {
    let book = |(&size, seed)| {
        let labels: Vec<_> = (0..size).map(|n| Atom::new(View::Int(n)).unwrap()).collect();
        Arc::new(Codebook::hashed(&labels, dim, seed, Levels::new(levels).unwrap()).unwrap())
    };
    Factorizer::new(zip(sizes, 0..).map(book).collect(), 0.001, 0, Some(500)).unwrap()
}

fn field_of(factorizer: &Factorizer, choices: &[[usize; 3]], times: i64) -> Field {
    let dim = factorizer.dim;
    let (mut sum, mut field, mut key) = (Bundle::new(dim), Field::zeros(dim), vec![0; dim]);
    for choice in choices {
        factorizer.bind(choice, None, &mut key, &mut vec![0; dim]);
        sum.add(&key, identity(dim)).unwrap();
    }
    field.add_bundle(&sum, times).unwrap();
    field
}

fn labels(found: &Factors) -> Vec<String> {
    found.labels.iter().map(Atom::to_string).collect()
}

#[test]
fn quick_phases_are_within_two_steps() {
    for radius in [300.0, 14_000.0] {
        for step in 0..2048 {
            let (sin, cos) = (f64::from(step) / 2048.0 * std::f64::consts::TAU).sin_cos();
            let scale = radius / cos.abs().max(sin.abs());
            let (pair, mut phase) = ([cos, sin].map(|part| (part * scale) as i16), [0]);
            quick_phases(&pair, &mut phase);
            let mut exact = [0];
            write_nearest(&[pair], Levels::ALL, &mut exact);
            assert!((phase[0].wrapping_sub(exact[0]) as i8).abs() <= 2, "{pair:?}");
        }
    }
}

/// The counts were recorded on x86. They tie the whole path of a search to it.
#[test]
fn searches_take_the_same_sweeps_everywhere() {
    let factorizer = factorizer(&[60, 70, 50], 1000, 256);
    let field = field_of(&factorizer, &[[3, 41, 7]], 1);
    let sweeps = [Method::Auto, Method::Resonator, Method::Classic].map(|method| {
        let found = factorizer.factorize(&[Input::Field(&field)], method, &mut |_, _| Ok(()));
        let found = found.unwrap().remove(0).unwrap();
        assert_eq!(labels(&found), ["3", "41", "7"]);
        found.sweeps
    });
    assert_eq!(sweeps, [0, 8, 4]);
}

#[test]
fn extreme_fields_overflow_nothing() {
    for (dim, levels) in [(3, 256), (7, 256), (300, 2), (70_000, 256)] {
        let factorizer = factorizer(&[3, 4, 2], dim, levels);
        let mut spike = vec![0; 2 * dim];
        spike[0] = -i64::MAX;
        let others = [vec![i64::MAX; 2 * dim], vec![1; 2 * dim], spike]
            .map(|sums| Field::from_sums(&sums).unwrap());
        let heavy = field_of(&factorizer, &[[0, 1, 1], [2, 3, 0]], 1 << 54);
        let inputs: Vec<_> = others.iter().chain([&heavy]).map(Input::Field).collect();
        for method in [Method::Auto, Method::Classic] {
            let found = Factorizer { max_sweeps: 5, books: factorizer.books.clone(), ..factorizer }
                .factorize(&inputs, method, &mut |_, _| Ok(()));
            assert_eq!(found.unwrap()[..3], [None, None, None]);
        }
        let found = factorizer.unbundle(&inputs, &mut |_, _| Ok(())).unwrap();
        if dim >= 300 {
            assert_eq!(found.iter().map(Vec::len).collect::<Vec<_>>(), [0, 0, 0, 2]);
        }
    }
}
