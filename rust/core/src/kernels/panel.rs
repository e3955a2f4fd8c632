//! Products of keys with a matrix that is stored so that each output has a lane of its own.

use std::iter::zip;

use super::lanes::Lanes;

/// The rows of a matrix that are stored side by side.
pub const PANEL: usize = 64;
/// Four neighbouring entries of each row of a panel.
pub type Step = [[u8; 4]; PANEL];

#[inline(always)]
pub fn panel_products<L: Lanes>(
    lanes: L,
    out: &mut [[i32; PANEL]],
    panel: &[Step],
    keys: &[[i8; 4]],
) {
    assert_eq!(keys.len(), out.len() * panel.len());
    // A tile's sums and operands must stay in registers, and only AVX-512 has them to spare.
    let done = if L::WIDTH == 64 { tiles::<L, 6>(lanes, out, panel, keys, 0) } else { 0 };
    let done = tiles::<L, 2>(lanes, out, panel, keys, done);
    tiles::<L, 1>(lanes, out, panel, keys, done);
}

/// Multiplies keys from `first` on, `N` at a time. Returns where it stopped.
#[inline(always)]
fn tiles<L: Lanes, const N: usize>(
    lanes: L,
    out: &mut [[i32; PANEL]],
    panel: &[Step],
    keys: &[[i8; 4]],
    mut first: usize,
) -> usize {
    let rows_each = L::WIDTH / 4;
    for out in out[first..].as_chunks_mut::<N>().0 {
        let mut tile = [&[][..]; N];
        for (key, index) in zip(&mut tile, first..) {
            *key = &keys[index * panel.len()..][..panel.len()];
        }
        for row in (0..PANEL).step_by(4 * rows_each) {
            let mut sums = [[lanes.splat8(0); 4]; N];
            for (at, step) in panel.iter().enumerate() {
                for n in 0..N {
                    let parts = lanes.load(&[bytemuck::cast::<_, u32>(tile[n][at]); 16]);
                    for (i, sum) in sums[n].iter_mut().enumerate() {
                        *sum = lanes.dot4(*sum, lanes.load(&step[row + i * rows_each..]), parts);
                    }
                }
            }
            for n in 0..N {
                for (i, sum) in sums[n].into_iter().enumerate() {
                    lanes.store(&mut out[n][row + i * rows_each..], sum);
                }
            }
        }
        first += N;
    }
    first
}
