//! Plain Rust, for any CPU. It also spells out what each method of [`Lanes`] means.

use std::array::from_fn;

use bytemuck::{Pod, cast};

use super::lanes::Lanes;
use super::table;

#[derive(Clone, Copy)]
pub struct Scalar;

type Vector = [u8; 16];

/// Implements a two-operand method as one operation on each of its lanes.
macro_rules! lanewise {
    ($method:ident: $lanes:ty = $op:expr) => {
        #[inline(always)]
        fn $method(self, a: Vector, b: Vector) -> Vector {
            let (a, b, op): ($lanes, $lanes, _) = (cast(a), cast(b), $op);
            cast::<$lanes, _>(from_fn(|i| op(a[i], b[i])))
        }
    };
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

    lanewise!(add8: [u8; 16] = u8::wrapping_add);
    lanewise!(sub8: [u8; 16] = u8::wrapping_sub);
    lanewise!(add16: [u16; 8] = u16::wrapping_add);
    lanewise!(sub16: [u16; 8] = u16::wrapping_sub);
    lanewise!(low16: [u16; 8] = u16::wrapping_mul);
    lanewise!(high16: [u16; 8] = |a, b| ((u32::from(a) * u32::from(b)) >> 16) as u16);
    lanewise!(add32: [u32; 4] = u32::wrapping_add);
    lanewise!(sub32: [u32; 4] = u32::wrapping_sub);
    lanewise!(add64: [u64; 2] = u64::wrapping_add);
    lanewise!(left64: [u64; 2] = std::ops::Shl::shl);
    lanewise!(right64: [u64; 2] = std::ops::Shr::shr);
    lanewise!(xor: [u64; 2] = std::ops::BitXor::bitxor);

    #[inline(always)]
    fn cos(self, phases: Vector) -> Vector {
        cast(phases.map(table::cos))
    }

    #[inline(always)]
    fn phasors(self, phases: Vector) -> [Vector; 4] {
        cast(phases.map(|phase| [i16::from(table::cos(phase)), table::sin(phase).into()]))
    }

    #[inline(always)]
    fn top_bytes(self, a: Vector, b: Vector) -> Vector {
        cast::<_, [u16; 16]>([a, b]).map(|lane| (lane >> 8) as u8)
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
