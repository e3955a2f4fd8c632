//! A binary fuse table (Graf and Lemire, 2022): each key's word is the XOR of three cells.
//!
//! The cells lie in three segments in a row. Segments at the ends are less crowded, so keys can be
//! peeled off from there inwards, until the table is nearly nine tenths full.

use crate::Result;
use crate::buffer::Buffer;
use crate::fixed::log2;
use crate::packed::Packed;
use crate::quick::below;

#[derive(Clone, Copy, Debug)]
pub struct Shape {
    segment_bits: u32,
    /// The segments that a key's first cell may be in.
    starts: usize,
}

impl Shape {
    /// The paper's sizes. A few counts fill their segments badly, so later attempts get more room.
    pub fn new(keys: usize, attempt: u8) -> Self {
        let log = log2(keys.max(2) as f64) as usize;
        let segment_bits = ((((log * 37761) >> 16) + (9 << 14)) >> 16).min(18) as u32;
        let per_1024 = (896 + (5102 << 16) / log).max(1152) + 16 * usize::from(attempt / 4);
        let segments = (keys * per_1024).div_ceil(1024 << segment_bits);
        Self { segment_bits, starts: segments.max(3) - 2 }
    }

    pub fn cells(self) -> usize {
        (self.starts + 2) << self.segment_bits
    }

    /// The first cell rises with `place`, so keys in that order sweep the table once.
    #[inline]
    pub fn cells_of(self, place: u64, stir: u32) -> [usize; 3] {
        let segment = 1 << self.segment_bits;
        let first = below(place, self.starts * segment);
        let [second, third] = [place as usize, stir as usize].map(|bits| bits & (segment - 1));
        [first, (first + segment) ^ second, (first + 2 * segment) ^ third]
    }
}

/// The table in which the `cells` of each key XOR to its `word`, unless some keys cannot be peeled.
pub fn solve(
    shape: Shape,
    width: u32,
    keys: usize,
    cells: impl Fn(usize) -> [usize; 3],
    word: impl Fn(usize) -> u128,
) -> Result<Option<Packed>> {
    // For each cell, how many keys use it, and the XOR of their numbers: the key itself, if one.
    let mut users = Buffer::<[u32; 2]>::matrix(shape.cells(), 1)?;
    let users = &mut *users;
    for key in 0..keys {
        for cell in cells(key) {
            users[cell] = [users[cell][0] + 1, users[cell][1] ^ key as u32];
        }
    }
    let (mut peeled, mut lone) = (Vec::with_capacity(keys), Vec::new());
    for start in 0..users.len() {
        lone.push(start);
        while let Some(cell) = lone.pop() {
            let [1, key] = users[cell] else { continue };
            peeled.push((key, cell as u32));
            for other in cells(key as usize) {
                users[other] = [users[other][0] - 1, users[other][1] ^ key];
                if users[other][0] == 1 && other < start {
                    lone.push(other);
                }
            }
        }
    }
    if peeled.len() < keys {
        return Ok(None);
    }
    let mut table = Packed::zeros(shape.cells(), width)?;
    for (key, cell) in peeled.into_iter().rev() {
        let [a, b, c] = cells(key as usize).map(|cell| table.reader().get(cell));
        table.put(cell as usize, word(key as usize) ^ a ^ b ^ c);
    }
    Ok(Some(table))
}
