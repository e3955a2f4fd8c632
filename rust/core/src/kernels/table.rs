//! The cosine table that defines a phasor.

/// The length of a phasor. At 127 a component fits a signed byte, so a shuffle can look it up.
pub const AMPLITUDE: i64 = 127;

/// `round(127 sin(2 pi step / 256))` over the first quarter turn, both ends included.
pub(super) const QUARTER_SINE: [i8; 65] = [
    0, 3, 6, 9, 12, 16, 19, 22, 25, 28, 31, 34, 37, 40, 43, 46, 49, 51, 54, 57, 60, 63, 65, 68, 71,
    73, 76, 78, 81, 83, 85, 88, 90, 92, 94, 96, 98, 100, 102, 104, 106, 107, 109, 111, 112, 113,
    115, 116, 117, 118, 120, 121, 122, 122, 123, 124, 125, 125, 126, 126, 126, 127, 127, 127, 127,
];

pub(super) const COSINE: [i8; 256] = {
    let mut table = [0; 256];
    let mut phase = 0;
    while phase < 256 {
        let from_zero = (phase as i8).unsigned_abs() as usize;
        let size = QUARTER_SINE[from_zero.abs_diff(64)];
        table[phase] = if from_zero <= 64 { size } else { -size };
        phase += 1;
    }
    table
};

#[inline(always)]
pub const fn cos(phase: u8) -> i8 {
    COSINE[phase as usize]
}

#[inline(always)]
pub const fn sin(phase: u8) -> i8 {
    cos(phase.wrapping_sub(64))
}
