//! Every backend that this CPU has, against the definitions written as simply as possible.

use std::sync::Mutex;

use super::*;
use crate::hash::draw;

/// Lengths on both sides of each register width.
const LENGTHS: [usize; 14] = [0, 1, 15, 16, 17, 31, 32, 33, 63, 64, 65, 127, 256, 1000];

fn on_every_backend(check: impl Fn()) {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _guard = ONE_AT_A_TIME.lock();
    for name in available() {
        println!("checking {name}");
        choose(name).unwrap();
        check();
    }
}

fn random<T: bytemuck::Pod>(seed: u64, len: usize) -> Vec<T> {
    let mut items = vec![T::zeroed(); len];
    draw("test", seed, b"", bytemuck::cast_slice_mut(&mut items));
    items
}

fn phasor(phase: u8) -> [i32; 2] {
    let (sin, cos) = (f64::from(phase) / 256.0 * std::f64::consts::TAU).sin_cos();
    [cos, sin].map(|part| (127.0 * part).round() as i32)
}

fn sign(row: usize, column: usize) -> i32 {
    if (row & column).count_ones().is_multiple_of(2) { 1 } else { -1 }
}

#[test]
fn every_phase_has_its_rounded_cosine_and_sine() {
    on_every_backend(|| {
        for len in [256, 256 + 63] {
            let phases: Vec<u8> = (0..len).map(|d| d as u8).collect();
            let mut planes = vec![0; 2 * len];
            phasor_planes(&mut planes, &phases);
            for d in 0..len {
                assert_eq!([planes[d], planes[len + d]].map(i32::from), phasor(phases[d]));
            }
        }
    });
}

#[test]
fn generators_are_sfc64() {
    let seeds: [[u8; BLOCK]; 3] =
        [0, 1, 2].map(|word| std::array::from_fn(|i| (i * 37 + word * 101) as u8));
    let mut expected = [[0u64; 8]; 16];
    for lane in 0..8 {
        let [mut a, mut b, mut c] =
            bytemuck::cast::<_, [[u64; 8]; 3]>(seeds).map(|words| words[lane]);
        for (counter, words) in (0..).zip(&mut expected) {
            words[lane] = a.wrapping_add(b).wrapping_add(counter);
            (a, b, c) =
                (b ^ (b >> 11), c.wrapping_mul(9), c.rotate_left(24).wrapping_add(words[lane]));
        }
    }
    on_every_backend(|| {
        for len in LENGTHS {
            let mut out = vec![0; len];
            generate(&mut out, &seeds);
            assert_eq!(out, bytemuck::bytes_of(&expected)[..len]);
        }
    });
}

#[test]
fn cosine_sums() {
    on_every_backend(|| {
        for len in LENGTHS {
            let (a, b) = (random::<u8>(1, len), random::<u8>(2, len));
            let expected: i32 = (0..len).map(|d| phasor(a[d].wrapping_sub(b[d]))[0]).sum();
            assert_eq!(cosine_sum(&a, &b), expected);
        }
        assert_eq!(cosine_sum(&[128; 1 << 16], &[0; 1 << 16]), -127 << 16);
    });
}

#[test]
fn phasors_add_up_to_the_stated_headroom() {
    on_every_backend(|| {
        for len in LENGTHS {
            let (a, b) = (random::<u8>(3, len), random::<u8>(4, len));
            let mut sums = vec![0; 2 * len];
            (0..258).for_each(|_| add_phasors(&mut sums, &a, &b));
            let expected = (0..len).flat_map(|d| phasor(a[d].wrapping_add(b[d])));
            assert!(sums.into_iter().map(i32::from).eq(expected.map(|part| 258 * part)));
        }
    });
}

#[test]
fn turns_of_signed_digits() {
    on_every_backend(|| {
        let limbs = random::<u16>(13, 4096);
        let rows: Vec<_> = limbs.chunks(1024).collect();
        let terms = [(0, u16::MAX, false), (1, 1, true), (2, 40_000, true)].map(
            |(row, digit, negative)| Term { high: rows[row], low: rows[row + 1], digit, negative },
        );
        for len in LENGTHS {
            let product = |term: &Term<'_>, d: usize| {
                let limb = |row: &[u16]| i64::from(row[d]);
                let size = ((limb(term.high) << 16 | limb(term.low)) * i64::from(term.digit)) >> 16;
                if term.negative { -size } else { size }
            };
            let phase = |d| ((terms.iter().map(|t| product(t, d)).sum::<i64>() + 128) >> 8) as u8;
            let mut phases = vec![9; len];
            turns(&mut phases, &terms);
            assert_eq!(phases, (0..len).map(phase).collect::<Vec<_>>());
        }
    });
}

#[test]
fn folds() {
    on_every_backend(|| {
        for (len, bin_count) in LENGTHS.into_iter().flat_map(|len| [(len, 64), (len, 256)]) {
            let (a, b) = (random::<u8>(5, len), random::<u8>(6, len));
            for field in [random(7, 2 * len), vec![i16::MIN; 2 * len], vec![i16::MAX; 2 * len]] {
                let mut expected = vec![0; bin_count];
                for d in 0..len {
                    let [cos, sin] = phasor(a[d].wrapping_add(b[d]));
                    expected[d % bin_count] +=
                        cos * i32::from(field[2 * d]) + sin * i32::from(field[2 * d + 1]);
                }
                let mut bins = vec![9; bin_count];
                fold_phasors(&mut bins, &field, &a, &b);
                assert_eq!(bins, expected);
            }
        }
    });
}

#[test]
fn walsh_transforms() {
    on_every_backend(|| {
        for len in [16, 32, 64, 128, 256, 512] {
            let mut values: Vec<i32> = random::<i32>(8, len).iter().map(|x| x >> 10).collect();
            let row = |row| (0..len).map(|column| sign(row, column) * values[column]).sum();
            let expected: Vec<i32> = (0..len).map(row).collect();
            walsh(&mut values);
            assert_eq!(values, expected);
        }
    });
}

#[test]
fn walsh_products_do_not_saturate() {
    on_every_backend(|| {
        for len in [128, 384, 4096] {
            let small = random::<u8>(9, len).iter().map(|byte| byte & 127).collect();
            let extreme = |cue| (vec![127u8; len], vec![cue; len]);
            for (field, cue) in [(small, random::<i8>(10, len)), extreme(127), extreme(-127)] {
                let term = |row, i| sign(row, i / 4) * i32::from(field[i]) * i32::from(cue[i]);
                let expected = std::array::from_fn(|row| (0..len).map(|i| term(row, i)).sum());
                assert_eq!(walsh_products(&field, [&cue]), [expected]);
                let (zeros, none) = (vec![0; len], [0; 16]);
                let together = walsh_products(&field, [&zeros, &cue, &zeros, &cue]);
                assert_eq!(together, [none, expected, none, expected]);
            }
        }
    });
}

#[test]
fn small_products_of_every_tile_shape() {
    on_every_backend(|| {
        for (probe_count, row_count, width) in [(1, 1, 64), (2, 7, 192), (5, 6, 2816), (53, 11, 64)]
        {
            let probes: Vec<_> =
                random::<u8>(11, probe_count * width).iter().map(|x| x % 31).collect();
            let rows: Vec<_> = random::<i8>(12, row_count * width).iter().map(|x| x % 16).collect();
            let dot = |probe: &[u8], row: &[i8]| -> i32 {
                probe.iter().zip(row).map(|(&p, &r)| i32::from(p) * i32::from(r)).sum()
            };
            let expected = probes.chunks(width).flat_map(|p| rows.chunks(width).map(|r| dot(p, r)));
            let mut out = vec![9; probe_count * row_count];
            small_products(&mut out, &probes, &rows, width);
            assert_eq!(out, expected.collect::<Vec<_>>());
        }
        for extreme in [-15, 15] {
            let mut out = [0; 16];
            small_products(&mut out, &[30; 4 * 8192], &[extreme; 4 * 8192], 8192);
            assert_eq!(out, [30 * i32::from(extreme) * 8192; 16]);
        }
    });
}

#[test]
fn inner_products_at_every_length() {
    on_every_backend(|| {
        for len in LENGTHS {
            let parts = |seed| random::<i8>(seed, len).into_iter().map(i16::from).collect();
            let (a, b): (Vec<_>, Vec<_>) = (parts(15), parts(16));
            let products = a.iter().zip(&b).map(|(&a, &b)| i32::from(a) * i32::from(b));
            assert_eq!(inner_product(&a, &b), products.sum::<i32>());
        }
    });
}

#[test]
fn panel_products_of_every_tile_shape() {
    on_every_backend(|| {
        for (count, steps) in [(1, 1), (2, 3), (5, 96), (6, 2), (15, 41)] {
            let mut panel = random::<Step>(13, steps);
            panel.as_flattened_mut().as_flattened_mut().iter_mut().for_each(|entry| *entry &= 127);
            let (keys, mut out) = (random::<[i8; 4]>(14, count * steps), vec![[9; PANEL]; count]);
            panel_products(&mut out, &panel, &keys);
            for (out, key) in out.iter().zip(keys.chunks(steps)) {
                for (row, &product) in out.iter().enumerate() {
                    let pairs = panel.iter().flat_map(|step| step[row]).zip(key.as_flattened());
                    assert_eq!(
                        product,
                        pairs.map(|(a, &b)| i32::from(a) * i32::from(b)).sum::<i32>()
                    );
                }
            }
        }
    });
}

#[test]
fn an_unknown_backend_is_refused_with_the_choices() {
    assert!(choose("mmx").unwrap_err().to_string().contains("scalar"));
}

#[test]
fn look_ups_are_plain_indexing() {
    let table: [u8; BIT_TABLE] = random(1, BIT_TABLE).try_into().unwrap();
    on_every_backend(|| {
        for len in LENGTHS {
            let indices: Vec<_> =
                random::<u16>(2, 3 * len).iter().map(|index| index >> 2).collect();
            let mut bits = vec![0; indices.len().div_ceil(64)];
            for (at, &index) in indices.iter().enumerate() {
                bits[at / 64] |=
                    u64::from(table[index as usize / 8] >> (index % 8) & 1) << (at % 64);
            }
            assert_eq!(test_bits(&table, &indices), (chosen() == "avx512").then_some(bits));
            let (weights, width) = (random::<i16>(3, 1 << 14), len.max(1));
            let sum = |row: &[u16]| row.iter().map(|&at| i64::from(weights[at as usize])).sum();
            let sums: Vec<i64> = indices.chunks(width).map(sum).collect();
            assert_eq!(row_sums(&weights, &indices, width, i64::from), sums);
        }
    });
}

#[test]
fn only_the_indices_over_a_bound_are_changed() {
    on_every_backend(|| {
        for (len, last) in LENGTHS.into_iter().flat_map(|len| [0, 40_000, 65_535].map(|x| (len, x)))
        {
            let given = random::<u16>(4, len);
            let mut indices = given.clone();
            let is_done = change_over(&mut indices, last, &|packed| {
                assert!(packed.iter().all(|&index| index > last || index == 0));
                packed.iter_mut().for_each(|index| *index /= 3);
            });
            assert_eq!(is_done, chosen() == "avx512");
            let changed = |&index: &u16| if is_done && index > last { index / 3 } else { index };
            assert_eq!(indices, given.iter().map(changed).collect::<Vec<_>>());
        }
    });
}

#[test]
#[should_panic = "table.len()"]
fn an_index_past_the_table_is_never_read() {
    row_sums(&[1u8; 100], &[0, 100], 2, i64::from);
}
