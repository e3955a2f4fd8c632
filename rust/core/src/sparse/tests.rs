//! The laws of the sparse substrate, with overflow checks on.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::filter::{Change, Filter, Layout};
use super::*;
use crate::atom::View;

fn seeded() -> Config {
    Config {
        cases: 64,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}

/// Both sides of each width of index, and of a power of two.
fn dims() -> impl Strategy<Value = usize> {
    prop_oneof![2..70usize, 65_534..65_539usize, MAX_DIM - 2..=MAX_DIM]
}

fn cells(filter: &Filter) -> Vec<u64> {
    (0..filter.layout().dim()).map(|index| filter.cell(index)).collect()
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_role_moves_indices_one_to_one_and_back(dim in dims(), seed: u64) {
        let (space, active) = (Space::sparse(dim).unwrap(), (dim / 2).min(70));
        let roles = Vectors::random(space, 3, active, seed).unwrap();
        let fillers = Vectors::random(space, 3, active, !seed).unwrap();
        let bound = fillers.turned(&roles, None, false).unwrap();
        for row in 0..3 {
            let indices = bound.sorted(row);
            prop_assert!(indices.is_sorted_by(|a, b| a < b) && (indices[active - 1] as usize) < dim);
        }
        prop_assert_eq!(bound.turned(&roles, None, true).unwrap(), fillers);
    }

    #[test]
    fn block_codes_add_positions(
        (blocks, len) in prop_oneof![(1..9usize, 2..9usize), Just((1, 65_536)), Just((3, 65_537))],
        seed: u64,
    ) {
        let space = Space::blocked(blocks * len, blocks).unwrap();
        let [a, b] = [seed, !seed].map(|seed| Vectors::random(space, 1, blocks, seed).unwrap());
        let sums = std::iter::zip(a.sorted(0), b.sorted(0)).map(|(a, b)| i64::from(a + b) % len as i64);
        let bound = a.turned(&b, None, false).unwrap();
        let sums = Vectors::from_positions(space.dim, blocks, &sums.collect::<Vec<_>>()).unwrap();
        prop_assert_eq!(&bound, &sums);
        prop_assert_eq!(bound.turned(&b, None, true).unwrap(), a);
    }

    #[test]
    fn counters_match_plain_counts_however_they_are_batched(
        dim in 2..40usize,
        batches in prop::collection::vec((0..5i128, 1..3000usize), 1..6),
    ) {
        let layout = Layout::new(dim, dim.div_ceil(6), 0, 1.0, true).unwrap();
        let (mut filter, mut counts) = (Filter::new(layout).unwrap(), vec![0u64; dim]);
        for adds in [true, false] {
            for &(label, copies) in &batches {
                let mut change = Change::new(&layout, adds, false);
                (0..copies).for_each(|_| change.push_label(View::Int(label)).unwrap());
                filter.apply(&mut change).unwrap();
                for index in layout.symbols.indices(layout.hash(View::Int(label)).unwrap()) {
                    let count = &mut counts[index as usize];
                    *count = if adds { *count + copies as u64 } else { *count - copies as u64 };
                }
                let filled = counts.iter().filter(|&&count| count > 0).count();
                prop_assert_eq!(&cells(&filter), &counts);
                prop_assert_eq!(filter.density(), filled as f64 / dim as f64);
            }
        }
        prop_assert_eq!(filter.total(), 0);
    }
}

#[test]
fn counters_pass_every_width_and_then_refuse() {
    let layout = Layout::new(4, 1, 0, 1.0, true).unwrap();
    let (mut filter, mut change) =
        (Filter::new(layout).unwrap(), Change::new(&layout, true, false));
    change.push_vectors(&Vectors::from_indices(4, 1, 1, &[2]).unwrap()).unwrap();
    filter.apply(&mut change).unwrap();
    for doublings in 1..=40 {
        filter.merge(&filter.clone()).unwrap();
        assert_eq!(cells(&filter), [0, 0, 1 << doublings, 0]);
    }
    assert!(matches!(filter.merge(&filter.clone()), Err(crate::Error::Overflow(_))));
    assert_eq!((filter.total(), filter.cell(2)), (1 << 40, 1 << 40));
}
