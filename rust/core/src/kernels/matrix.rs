//! The matrix product of small integers, in tiles that stay in registers.

use std::iter::zip;

use super::lanes::Lanes;
use super::loops::BLOCK;

/// The magnitude of the operands of `small_products`.
pub const SMALL_LIMIT: u8 = 15;
/// Probes that pass each strip: a whole number of tiles on every backend.
const BAND: usize = 48;

#[inline(always)]
pub fn small_products<L: Lanes>(
    lanes: L,
    out: &mut [i32],
    probes: &[u8],
    rows: &[i8],
    width: usize,
) {
    assert!(width.is_multiple_of(BLOCK));
    assert_eq!(out.len(), probes.len() / width * (rows.len() / width));
    // Clearing the sums of a whole band would be much of the work for one probe.
    if probes.len() == width {
        return band::<L, 1>(lanes, out, probes, rows, width);
    }
    let outs = out.chunks_mut(BAND * (rows.len() / width).max(1));
    for (out, probes) in zip(outs, probes.chunks(BAND * width)) {
        band::<L, BAND>(lanes, out, probes, rows, width);
    }
}

/// The products of up to `B` probes.
#[inline(always)]
fn band<L: Lanes, const B: usize>(
    lanes: L,
    out: &mut [i32],
    probes: &[u8],
    rows: &[i8],
    width: usize,
) {
    // A tile's sums and operands must stay in registers. AVX2 has 16 of them, the others 32.
    let done = if L::WIDTH == 32 {
        tiles::<L, B, 3, 3>(lanes, out, probes, rows, width, 0)
    } else {
        tiles::<L, B, 4, 5>(lanes, out, probes, rows, width, 0)
    };
    tiles::<L, B, 4, 1>(lanes, out, probes, rows, width, done);
}

/// Multiplies a band of probes by rows from `first` on, `R` at a time. Returns where it stopped.
#[inline(always)]
fn tiles<L: Lanes, const B: usize, const P: usize, const R: usize>(
    lanes: L,
    out: &mut [i32],
    probes: &[u8],
    rows: &[i8],
    width: usize,
    mut first: usize,
) -> usize {
    let (row_count, zeros) = (rows.len() / width, [lanes.splat8(0); R]);
    // A tile's strips of rows stay in the nearest cache while probes pass by. Without VNNI, a
    // 16-bit lane takes two products of up to 30 * 15 a step, so it has room for only 36 steps.
    let strip = L::WIDTH * if L::WIDTH == 64 { 43 } else { 36 };
    let sums = &mut [zeros; B][..probes.len() / width];
    while first + R <= row_count {
        for start in (0..width).step_by(strip) {
            let (len, mut at) = ((strip).min(width - start), start);
            let strips = &rows[first * width + start..];
            let (whole, rest) = sums.as_chunks_mut::<P>();
            for sums in whole {
                tile(lanes, sums, &probes[at..], strips, width, len);
                at += P * width;
            }
            for sums in rest {
                tile(lanes, std::array::from_mut(sums), &probes[at..], strips, width, len);
                at += width;
            }
        }
        for (sums, out) in zip(&mut *sums, out.chunks_mut(row_count)) {
            let (out, together) = (&mut out[first..][..R], if R > 1 { R.min(4) } else { 0 });
            let four = std::array::from_fn(|r| if r < together { sums[r] } else { zeros[0] });
            out[..together].copy_from_slice(&lanes.sums32(four)[..together]);
            for r in together..R {
                out[r] = lanes.sum32(sums[r]);
            }
            *sums = zeros;
        }
        first += R;
    }
    first
}

/// Adds the inner products of `P` probes with `R` rows, which are `len` long and `width` apart.
#[inline(always)]
fn tile<L: Lanes, const P: usize, const R: usize>(
    lanes: L,
    sums: &mut [[L::Vector; R]; P],
    probes: &[u8],
    rows: &[i8],
    width: usize,
    len: usize,
) {
    assert!(probes.len() >= (P - 1) * width + len && rows.len() >= (R - 1) * width + len);
    let mut partial = [[lanes.splat8(0); R]; P];
    for step in 0..len / L::WIDTH {
        let at = step * L::WIDTH;
        for (p, partial) in partial.iter_mut().enumerate() {
            // SAFETY: a whole register follows `at` within `len`, and by the assert above each
            // probe and row is that long.
            let probe = unsafe { load_unchecked::<L, _>(probes, p * width + at) };
            for (r, partial) in partial.iter_mut().enumerate() {
                // SAFETY: as above.
                let row = unsafe { load_unchecked::<L, _>(rows, r * width + at) };
                *partial = lanes.dot_partial(*partial, probe, row);
            }
        }
    }
    for p in 0..P {
        for r in 0..R {
            sums[p][r] = lanes.add_partial(sums[p][r], partial[p][r]);
        }
    }
}

/// Bounds checks in the matrix product's inner loop would cost as much as its arithmetic.
///
/// # Safety
/// `bytes` must hold `L::WIDTH` items from `at` on.
#[inline(always)]
unsafe fn load_unchecked<L: Lanes, T: bytemuck::Pod>(bytes: &[T], at: usize) -> L::Vector {
    // SAFETY: the caller's promise, and any bytes are a valid vector.
    unsafe { bytes.as_ptr().add(at).cast::<L::Vector>().read_unaligned() }
}
