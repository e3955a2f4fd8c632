//! Angles and places on the globe, as points on a circle and on a sphere.
//!
//! Straight-line distance then does the rest, and nothing downstream has a seam or a pole.

use super::real::{Real, Scale};
use super::space::{FRACTION_BITS, Position};
use crate::Result;
use crate::error::ensure;
use crate::fixed::{POINT, cos_sin};

/// 2 pi times the mean radius of the Earth, 6371.0088 km.
const EQUATOR_KM: f64 = 40_030.229;
/// The finest resolution is the period over two to this power.
const FINEST_BITS: u32 = 40;

#[derive(Clone, Debug, PartialEq)]
pub struct Circle {
    pub(super) resolution: Real,
    pub(super) period: Real,
    turn: Scale,
    /// In steps of position. The chord of an arc of one resolution is one resolution long.
    radius: i128,
}

impl Circle {
    pub(super) fn new(resolution: Real, period: Real) -> Result<Self> {
        Scale::new(resolution)?;
        let turn = Scale::named("period", period)?;
        ensure!(
            period.to_f64() < (1u64 << 53) as f64,
            Invalid,
            "period {period} is not below 2^53"
        );
        let arc = turn.divide(resolution, 64).unwrap_or(i128::MAX);
        ensure!(
            (1 << (64 - FINEST_BITS)..=1 << 63).contains(&arc),
            Invalid,
            "resolution must be from 2^-{FINEST_BITS} to a half of the full circle, {period}; \
             got {resolution}"
        );
        let (_, half_chord) = cos_sin((arc / 2) as u64);
        let radius = (1 << (POINT + FRACTION_BITS - 1)) / i128::from(half_chord);
        Ok(Self { resolution, period, turn, radius })
    }

    /// The equal angle from 0 up to the period.
    pub(super) fn canonical(&self, angle: Real) -> Result<Real> {
        match (angle, self.period) {
            (Real::Int(angle), Real::Int(period)) => {
                return Ok(Real::Int(angle.rem_euclid(period)));
            }
            (Real::Int(angle), period) => ensure!(
                angle.unsigned_abs().unbounded_shr(angle.trailing_zeros()) < 1 << 53,
                Invalid,
                "the angle {angle} is out of range: with a period of {period}, a float must hold \
                 it exactly"
            ),
            _ => {}
        }
        // The remainder is exact. Adding the period to a tiny negative one can round up to it.
        let period = self.period.to_f64();
        Ok(Real::from_finite(angle.to_f64().rem_euclid(period) % period))
    }

    pub(super) fn position(&self, angle: Real) -> Position {
        let (cos, sin) = self.cos_sin(angle);
        Position::from_slice(&[scaled(self.radius, cos), scaled(self.radius, sin)])
    }

    fn cos_sin(&self, angle: Real) -> (i64, i64) {
        cos_sin(self.turn.divide(angle, 64).expect("angles are within a turn") as u64)
    }
}

fn scaled(length: i128, ratio: i64) -> i128 {
    (length * i128::from(ratio)) >> POINT
}

#[derive(Clone, Debug, PartialEq)]
pub struct Globe {
    pub(super) resolution: Real,
    /// A great circle, measured in degrees.
    great_circle: Circle,
}

impl Globe {
    pub(super) fn new(resolution: Real) -> Result<Self> {
        let (period, degrees) = (Real::Float(EQUATOR_KM), Real::Int(360));
        let in_km = Circle::new(resolution, period)?;
        let great_circle = Circle { period: degrees, turn: Scale::new(degrees)?, ..in_km };
        Ok(Self { resolution, great_circle })
    }

    /// Longitudes become -180 up to 180, and 0 at the poles.
    pub(super) fn canonical(latitude: Real, longitude: Real) -> Result<[Real; 2]> {
        let (north, east) = (latitude.to_f64(), longitude.to_f64());
        ensure!(
            north.abs() <= 90.0,
            Invalid,
            "latitude {latitude} is not from -90 to 90; a key is (latitude, longitude)"
        );
        ensure!(east.abs() <= 360.0, Invalid, "longitude {longitude} is not from -360 to 360");
        let east = match east {
            _ if north.abs() == 90.0 => 0.0,
            ..-180.0 => east + 360.0,
            180.0.. => east - 360.0,
            _ => east,
        };
        Ok([latitude, Real::from_finite(east)])
    }

    pub(super) fn position(&self, latitude: Real, longitude: Real) -> Position {
        let circle = &self.great_circle;
        let ((out, up), (cos, sin)) = (circle.cos_sin(latitude), circle.cos_sin(longitude));
        let ring = scaled(circle.radius, out);
        Position::from_slice(&[scaled(ring, cos), scaled(ring, sin), scaled(circle.radius, up)])
    }
}
