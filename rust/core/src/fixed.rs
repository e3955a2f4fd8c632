//! Trigonometry and logarithms in fixed point, so that no result depends on a platform's `libm`.

/// Fractional bits in the results of [`cos_sin`].
pub const POINT: u32 = 60;
const ONE: i64 = 1 << POINT;
/// π/2 with `POINT` fractional bits.
const HALF_PI: i64 = 0x1921_FB54_442D_1847;
/// Adding this leaves the nearest integer in a float's low bits, and vectorises as no cast does.
pub const ROUNDER: f64 = (3u64 << 51) as f64;

fn multiply(a: i64, b: i64) -> i64 {
    ((i128::from(a) * i128::from(b)) >> POINT) as i64
}

/// Cosine and sine of `angle / 2^64` turns, by eleven terms of their Taylor series.
pub fn cos_sin(angle: u64) -> (i64, i64) {
    let x = multiply((angle << 2 >> 4) as i64, HALF_PI);
    let square = multiply(x, x);
    let (mut cos, mut sin) = (ONE, ONE);
    // No term is negative, and once the loop is unrolled each division is one multiplication.
    let next = |term: i64, divisor: u64| ONE - (multiply(square, term) as u64 / divisor) as i64;
    for k in [11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1] {
        (cos, sin) = (next(cos, 2 * k * (2 * k - 1)), next(sin, 2 * k * (2 * k + 1)));
    }
    let sin = multiply(x, sin);
    [(cos, sin), (-sin, cos), (-cos, -sin), (sin, -cos)][(angle >> 62) as usize]
}

/// A finite float's magnitude, exactly: `mantissa * 2^exponent`.
pub fn split_float(value: f64) -> (u64, i32) {
    let fraction = value.to_bits() & ((1 << 52) - 1);
    match (value.to_bits() >> 52 & 0x7FF) as i32 {
        0 => (fraction, -1074),
        biased => (fraction | 1 << 52, biased - 1075),
    }
}

/// The base-2 logarithm of a positive float, with 16 fractional bits, by repeated squaring.
pub fn log2(value: f64) -> i64 {
    let (mantissa, exponent) = split_float(value);
    let top = mantissa.ilog2();
    let mut log = i64::from(exponent + top as i32);
    let mut x = u128::from(mantissa) << (POINT - top);
    for _ in 0..16 {
        x = (x * x) >> POINT;
        let carry = x >> (POINT + 1);
        x >>= carry;
        log = 2 * log + carry as i64;
    }
    log
}

/// `2^(fraction / 256)` with 16 fractional bits, for a `fraction` under 256. It is within 0.4%.
#[inline(always)]
pub fn exp2(fraction: u32) -> u32 {
    65536 + ((fraction * (168 * 256 + 88 * fraction)) >> 8)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn trigonometry_agrees_with_floats_all_round_the_circle() {
        for step in 0..4096u64 {
            let (cos, sin) = cos_sin(step << 52);
            let radians = step as f64 / 4096.0 * std::f64::consts::TAU;
            assert!((cos as f64 / ONE as f64 - radians.cos()).abs() < 2e-15);
            assert!((sin as f64 / ONE as f64 - radians.sin()).abs() < 2e-15);
        }
    }

    #[test]
    fn powers_of_two_are_within_their_stated_error() {
        for fraction in 0..256 {
            let exact = (f64::from(fraction) / 256.0).exp2() * 65536.0;
            assert!((f64::from(exp2(fraction)) / exact - 1.0).abs() < 0.004, "{fraction}");
        }
    }

    #[test]
    fn logarithms_are_rounded_down_to_sixteen_bits() {
        for value in [5e-324, 1e-300, 0.001, 0.5, 0.999, 1.0, 3.0] {
            assert_eq!(log2(value), (value.log2() * 65536.0).floor() as i64, "{value}");
        }
    }
}
