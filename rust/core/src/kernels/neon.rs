//! NEON, which every 64-bit Arm application processor has.

use std::arch::aarch64::*;

use bytemuck::cast;

use super::lanes::Lanes;
use super::table::QUARTER_SINE;

/// Only [`Neon::detect`] makes one, so holding it proves that the CPU has NEON.
#[derive(Clone, Copy)]
pub struct Neon(());

impl Neon {
    pub fn detect() -> Option<Self> {
        std::arch::is_aarch64_feature_detected!("neon").then_some(Self(()))
    }
}

/// Implements the named two-operand methods by one intrinsic each, on its own type of lane.
macro_rules! by_typed_intrinsic {
    ($($method:ident = $intrinsic:ident),+) => {$(
        #[inline(always)]
        fn $method(self, a: int8x16_t, b: int8x16_t) -> int8x16_t {
            // SAFETY: `self` proves NEON.
            cast(unsafe { $intrinsic(cast(a), cast(b)) })
        }
    )+};
}

impl Lanes for Neon {
    type Vector = int8x16_t;

    #[inline(always)]
    fn enable<T>(self, job: impl FnOnce() -> T) -> T {
        job()
    }

    by_typed_intrinsic!(add8 = vaddq_s8, sub8 = vsubq_s8, add16 = vaddq_s16);
    by_typed_intrinsic!(sub16 = vsubq_s16, low16 = vmulq_u16, add32 = vaddq_s32, sub32 = vsubq_s32);

    by_typed_intrinsic!(top_bytes = vuzp2q_u8);
    by_typed_intrinsic!(add64 = vaddq_u64, left64 = vshlq_u64, xor = veorq_u8);

    #[inline(always)]
    fn right64(self, a: int8x16_t, bits: int8x16_t) -> int8x16_t {
        // SAFETY: `self` proves NEON.
        self.left64(a, cast(unsafe { vnegq_s64(cast(bits)) }))
    }

    #[inline(always)]
    fn high16(self, a: int8x16_t, b: int8x16_t) -> int8x16_t {
        let (a, b) = (cast(a), cast(b));
        // SAFETY: `self` proves NEON.
        unsafe {
            let low = vmull_u16(vget_low_u16(a), vget_low_u16(b));
            cast(vuzp2q_u16(cast(low), cast(vmull_high_u16(a, b))))
        }
    }

    #[inline(always)]
    fn cos(self, phases: int8x16_t) -> int8x16_t {
        // SAFETY: `self` proves NEON, and the table has the 64 bytes that are loaded.
        unsafe {
            // The cosine is the sine of `64 - |phase|`. Index 64 is past the table, and keeps 127.
            let complement = vsubq_s8(self.splat8(64), vabsq_s8(phases));
            let table = vld1q_s8_x4(QUARTER_SINE.as_ptr());
            let size = vqtbx4q_s8(self.splat8(127), table, cast(vabsq_s8(complement)));
            vbslq_s8(vcltzq_s8(complement), vnegq_s8(size), size)
        }
    }

    #[inline(always)]
    fn phasors(self, phases: int8x16_t) -> [int8x16_t; 4] {
        let [cos, sin] = self.cos_sin(phases);
        // SAFETY: `self` proves NEON.
        unsafe {
            let (low, high) = (vzip1q_s8(cos, sin), vzip2q_s8(cos, sin));
            cast([
                vmovl_s8(vget_low_s8(low)),
                vmovl_high_s8(low),
                vmovl_s8(vget_low_s8(high)),
                vmovl_high_s8(high),
            ])
        }
    }

    #[inline(always)]
    fn dot2(self, sums: int8x16_t, a: int8x16_t, b: int8x16_t) -> int8x16_t {
        let (a, b) = (cast(a), cast(b));
        // SAFETY: `self` proves NEON.
        let pairs = unsafe {
            vpaddq_s32(vmull_s16(vget_low_s16(a), vget_low_s16(b)), vmull_high_s16(a, b))
        };
        self.add32(sums, cast(pairs))
    }

    #[inline(always)]
    fn dot4(self, sums: int8x16_t, small: int8x16_t, signed: int8x16_t) -> int8x16_t {
        // SAFETY: `self` proves NEON.
        let pairs = unsafe {
            let low = vmull_s8(vget_low_s8(small), vget_low_s8(signed));
            vpaddq_s16(low, vmull_high_s8(small, signed))
        };
        self.add_partial(sums, cast(pairs))
    }

    #[inline(always)]
    fn dot_partial(self, partial: int8x16_t, small: int8x16_t, signed: int8x16_t) -> int8x16_t {
        // SAFETY: `self` proves NEON.
        unsafe {
            let low = vmlal_s8(cast(partial), vget_low_s8(small), vget_low_s8(signed));
            cast(vmlal_high_s8(low, small, signed))
        }
    }

    #[inline(always)]
    fn add_partial(self, sums: int8x16_t, partial: int8x16_t) -> int8x16_t {
        // SAFETY: `self` proves NEON.
        cast(unsafe { vpadalq_s16(cast(sums), cast(partial)) })
    }

    #[inline(always)]
    fn walsh(self, values: int8x16_t) -> int8x16_t {
        let values: int32x4_t = cast(values);
        // SAFETY: `self` proves NEON.
        unsafe {
            let values = vmlaq_s32(vrev64q_s32(values), values, cast([1i32, -1, 1, -1]));
            cast(vmlaq_s32(vextq_s32::<2>(values, values), values, cast([1i32, 1, -1, -1])))
        }
    }
}
