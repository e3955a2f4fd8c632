//! Numbers as keys, and their exact division by a resolution.

use std::fmt;

use super::space::{FRACTION_BITS, POSITION_BITS};
use crate::atom::View;
use crate::error::ensure;
use crate::fixed::split_float;
use crate::{Error, Result};

/// A finite number. One that is whole and fits is always an `Int`, so 20.0 is 20 and -0.0 is 0.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Real {
    Int(i128),
    Float(f64),
}

impl Real {
    #[inline]
    pub fn from_view(view: View<'_>) -> Result<Self> {
        match view {
            View::Int(int) => Ok(Self::Int(int)),
            View::Float(float) => {
                ensure!(float.is_finite(), Invalid, "expected a finite number, not {float}");
                Ok(Self::from_finite(float))
            }
            View::BigInt { .. } => {
                Err(Error::Invalid(format!("{view} is out of range; ints lie within 2^127 of 0")))
            }
            _ => Err(Error::WrongKind(format!("expected an int or a float, not {view}"))),
        }
    }

    pub(super) fn from_finite(float: f64) -> Self {
        let limit = -(i128::MIN as f64);
        // Every float from 2^52 up is whole. Below that, the narrower cast is much the faster.
        if float.abs() < (1u64 << 52) as f64 {
            if float as i64 as f64 == float {
                return Self::Int((float as i64).into());
            }
        } else if (-limit..limit).contains(&float) {
            return Self::Int(float as i128);
        }
        Self::Float(float)
    }

    pub fn view(self) -> View<'static> {
        match self {
            Self::Int(int) => View::Int(int),
            Self::Float(float) => View::Float(float),
        }
    }

    /// The nearest float.
    pub fn to_f64(self) -> f64 {
        match self {
            // The narrower cast is much the faster.
            Self::Int(int) => i64::try_from(int).map_or_else(|_| int as f64, |int| int as f64),
            Self::Float(float) => float,
        }
    }

    /// Whether it is negative, and its magnitude as `mantissa * 2^exponent`.
    fn split(self) -> (bool, u128, i32) {
        match self {
            Self::Int(int) => (int < 0, int.unsigned_abs(), 0),
            Self::Float(float) => {
                let (mantissa, exponent) = split_float(float);
                (float < 0.0, mantissa.into(), exponent)
            }
        }
    }
}

impl fmt::Display for Real {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.view().fmt(f)
    }
}

/// A positive number to divide by: `divisor * 2^exponent`.
#[derive(Clone, Debug, PartialEq)]
pub struct Scale {
    pub(super) resolution: Real,
    divisor: u64,
    exponent: i32,
}

impl Scale {
    pub(super) fn new(resolution: Real) -> Result<Self> {
        Self::named("resolution", resolution)
    }

    pub(super) fn named(name: &str, resolution: Real) -> Result<Self> {
        let (negative, mantissa, exponent) = resolution.split();
        ensure!(!negative && mantissa > 0, Invalid, "{name} must be above 0, not {resolution}");
        let zeros = mantissa.trailing_zeros();
        let divisor = u64::try_from(mantissa >> zeros).map_err(|_| {
            Error::Invalid(format!("{name} {resolution} has over 64 significant bits; round it"))
        })?;
        Ok(Self { resolution, divisor, exponent: exponent + zeros as i32 })
    }

    /// `number * 2^bits / self`, rounded towards zero, or `None` if it passes `POSITION_BITS`.
    #[inline]
    pub(super) fn divide(&self, number: Real, bits: u32) -> Option<i128> {
        let (negative, mut dividend, exponent) = number.split();
        let mut shift = exponent + bits as i32 - self.exponent;
        if shift < 0 {
            dividend = dividend.checked_shr(shift.unsigned_abs()).unwrap_or(0);
        }
        // Long division, bringing down as many of the `shift` zero bits each round as fit.
        let mut quotient: u128 = 0;
        loop {
            let step = (shift.max(0) as u32).min(dividend.leading_zeros()).min(127);
            if quotient != 0 && quotient.ilog2() + step >= POSITION_BITS {
                return None;
            }
            let digits = (dividend << step) / u128::from(self.divisor);
            dividend = (dividend << step) - digits * u128::from(self.divisor);
            quotient = (quotient << step) + digits;
            shift -= step as i32;
            if shift <= 0 {
                let fits = quotient >> POSITION_BITS == 0;
                return fits.then(|| if negative { -(quotient as i128) } else { quotient as i128 });
            }
        }
    }

    /// A coordinate of a position.
    pub(super) fn steps(&self, number: Real) -> Option<i128> {
        self.divide(number, FRACTION_BITS)
    }

    pub(super) fn check(&self, number: Real) -> Result<()> {
        // Most keys are so far inside the range that their bits show it, with no division.
        let (_, mantissa, exponent) = number.split();
        let bits =
            (128 + FRACTION_BITS - mantissa.leading_zeros()) as i32 + exponent - self.exponent;
        ensure!(
            bits <= (POSITION_BITS + self.divisor.ilog2()) as i32 || self.steps(number).is_some(),
            Invalid,
            "the key {number} is out of range: keys lie within 2^{} resolutions of 0, and the \
             resolution is {}; use a coarser one",
            POSITION_BITS - FRACTION_BITS,
            self.resolution
        );
        Ok(())
    }
}
