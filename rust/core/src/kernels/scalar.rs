//! Plain Rust, for any CPU. It also spells out what each method of [`Lanes`] means.

use std::array::from_fn;

use bytemuck::{Pod, cast};

use super::lanes::Lanes;
use super::table;

#[derive(Clone, Copy)]
pub struct Scalar;

type Vector = [u8; 16];

#[inline(always)]
fn lanewise<T: Pod, const N: usize>(a: Vector, b: Vector, op: impl Fn(T, T) -> T) -> Vector {
    let (a, b): ([T; N], [T; N]) = (cast(a), cast(b));
    cast::<[T; N], _>(from_fn(|i| op(a[i], b[i])))
}

/// The sums of the products of `N` signed lanes, in four groups.
#[inline(always)]
fn dot<T: Pod + Into<i32>, const N: usize>(a: Vector, b: Vector) -> Vector {
    let (a, b): ([T; N], [T; N]) = (cast(a), cast(b));
    let products: [i32; N] = from_fn(|i| a[i].into() * b[i].into());
    cast::<[i32; 4], _>(from_fn(|group| products[group * N / 4..][..N / 4].iter().sum()))
}

impl Lanes for Scalar {
    type Vector = Vector;

    #[inline(always)]
    fn enable<T>(self, job: impl FnOnce() -> T) -> T {
        job()
    }

    #[inline(always)]
    fn add8(self, a: Vector, b: Vector) -> Vector {
        lanewise::<_, 16>(a, b, u8::wrapping_add)
    }

    #[inline(always)]
    fn sub8(self, a: Vector, b: Vector) -> Vector {
        lanewise::<_, 16>(a, b, u8::wrapping_sub)
    }

    #[inline(always)]
    fn add16(self, a: Vector, b: Vector) -> Vector {
        lanewise::<_, 8>(a, b, i16::wrapping_add)
    }

    #[inline(always)]
    fn add32(self, a: Vector, b: Vector) -> Vector {
        lanewise::<_, 4>(a, b, i32::wrapping_add)
    }

    #[inline(always)]
    fn sub32(self, a: Vector, b: Vector) -> Vector {
        lanewise::<_, 4>(a, b, i32::wrapping_sub)
    }

    #[inline(always)]
    fn cos(self, phases: Vector) -> Vector {
        cast(phases.map(table::cos))
    }

    #[inline(always)]
    fn phasors(self, phases: Vector) -> [Vector; 4] {
        cast(phases.map(|phase| [i16::from(table::cos(phase)), table::sin(phase).into()]))
    }

    #[inline(always)]
    fn dot2(self, sums: Vector, a: Vector, b: Vector) -> Vector {
        self.add32(sums, dot::<i16, 8>(a, b))
    }

    #[inline(always)]
    fn dot4(self, sums: Vector, small: Vector, signed: Vector) -> Vector {
        self.add32(sums, dot::<i8, 16>(small, signed))
    }

    #[inline(always)]
    fn walsh(self, values: Vector) -> Vector {
        let [a, b, c, d] = cast::<_, [i32; 4]>(values).map(std::num::Wrapping);
        cast([a + b + c + d, a - b + c - d, a + b - c - d, a - b - c + d].map(|sum| sum.0))
    }
}
