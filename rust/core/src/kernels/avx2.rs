//! AVX2: Intel from Haswell on, and AMD from Zen on.

use std::arch::x86_64::*;

use super::lanes::{Lanes, by_intrinsic};
use super::table::QUARTER_SINE;

/// Only [`Avx2::detect`] makes one, so holding it proves that the CPU has AVX2.
#[derive(Clone, Copy)]
pub struct Avx2(());

/// A shuffle looks up only 16 entries. But each four steps of the quarter wave, after its zero,
/// rise just as some four neighbours here do. A search found this list.
const RISES: [i8; 16] = [0, 2, 4, 6, 7, 8, 9, 9, 9, 9, 11, 14, 16, 19, 22, 25];

/// For each four steps: what to add to a step to reach its place in `RISES`, and to that entry.
/// Steps 1 to 4 are group 1, and the last four are group 16, which a shuffle takes for 0.
const PLACES_AND_BASES: [[i8; 16]; 2] = {
    let ([mut places, mut bases], mut step, mut start) = ([[0; 16]; 2], 0, 0);
    while step < 64 {
        let (group, first) = ((step / 4 + 1) % 16, step / 4 * 4);
        places[group] = ((start + 63 - first) % 16) as i8;
        bases[group] = QUARTER_SINE[first + 1] - RISES[start];
        (step, start) = match QUARTER_SINE[step + 1] - RISES[start + step % 4] == bases[group] {
            true if step % 4 == 3 => (step + 1, 0),
            true => (step + 1, start),
            false => (first, start + 1),
        };
    }
    [places, bases]
};

impl Avx2 {
    pub fn detect() -> Option<Self> {
        is_x86_feature_detected!("avx2").then_some(Self(()))
    }

    /// The entry of `table` at the low four bits of each index, or zero for a negative index.
    #[inline(always)]
    fn look_up(self, table: [i8; 16], indices: __m256i) -> __m256i {
        // SAFETY: `self` proves AVX2.
        unsafe { _mm256_shuffle_epi8(self.load(&[table; 2]), indices) }
    }
}

impl Lanes for Avx2 {
    type Vector = __m256i;

    #[inline(always)]
    fn enable<T>(self, job: impl FnOnce() -> T) -> T {
        #[target_feature(enable = "avx2")]
        fn enabled<T>(job: impl FnOnce() -> T) -> T {
            job()
        }
        // SAFETY: `self` proves AVX2.
        unsafe { enabled(job) }
    }

    by_intrinsic!(add8 = _mm256_add_epi8, sub8 = _mm256_sub_epi8, add16 = _mm256_add_epi16);
    by_intrinsic!(
        sub16 = _mm256_sub_epi16,
        low16 = _mm256_mullo_epi16,
        high16 = _mm256_mulhi_epu16
    );
    by_intrinsic!(add64 = _mm256_add_epi64, xor = _mm256_xor_si256);
    by_intrinsic!(left64 = _mm256_sllv_epi64, right64 = _mm256_srlv_epi64);
    by_intrinsic!(add32 = _mm256_add_epi32, sub32 = _mm256_sub_epi32);

    #[inline(always)]
    fn cos(self, phases: __m256i) -> __m256i {
        let [places, bases] = PLACES_AND_BASES;
        // SAFETY: `self` proves AVX2.
        unsafe {
            // The cosine is the sine of this, from -64 to 64. Where it is zero, so is the result.
            let complement = self.sub8(self.splat8(64), _mm256_abs_epi8(phases));
            let step = _mm256_abs_epi8(complement);
            // Each mean halves the step and rounds it up. What 128 adds is in bits that a shuffle
            // ignores, and with zero the compiler would put three instructions in the mean's place.
            let group = _mm256_avg_epu8(_mm256_avg_epu8(step, self.splat8(128)), self.splat8(128));
            let rise = self.look_up(RISES, self.add8(step, self.look_up(places, group)));
            _mm256_sign_epi8(self.add8(rise, self.look_up(bases, group)), complement)
        }
    }

    #[inline(always)]
    fn phasors(self, phases: __m256i) -> [__m256i; 4] {
        // SAFETY: `self` proves AVX2.
        unsafe {
            // Unpacking stays within each half of a register, so deal the phases out first.
            let dealt =
                _mm256_permutevar8x32_epi32(phases, self.load(&[0i32, 2, 4, 6, 1, 3, 5, 7]));
            let [cos, sin] = self.cos_sin(dealt);
            let (low, high) = (_mm256_unpacklo_epi8(cos, sin), _mm256_unpackhi_epi8(cos, sin));
            let low_signs = _mm256_cmpgt_epi8(self.splat8(0), low);
            let high_signs = _mm256_cmpgt_epi8(self.splat8(0), high);
            [
                _mm256_unpacklo_epi8(low, low_signs),
                _mm256_unpackhi_epi8(low, low_signs),
                _mm256_unpacklo_epi8(high, high_signs),
                _mm256_unpackhi_epi8(high, high_signs),
            ]
        }
    }

    #[inline(always)]
    fn top_bytes(self, a: __m256i, b: __m256i) -> __m256i {
        // SAFETY: `self` proves AVX2.
        unsafe {
            let packed = _mm256_packus_epi16(_mm256_srli_epi16::<8>(a), _mm256_srli_epi16::<8>(b));
            _mm256_permute4x64_epi64::<0b11_01_10_00>(packed)
        }
    }

    #[inline(always)]
    fn sums32(self, [a, b, c, d]: [__m256i; 4]) -> [i32; 4] {
        // SAFETY: `self` proves AVX2.
        unsafe {
            let sums = _mm256_hadd_epi32(_mm256_hadd_epi32(a, b), _mm256_hadd_epi32(c, d));
            let [low, high] = bytemuck::cast(sums);
            bytemuck::cast(_mm_add_epi32(low, high))
        }
    }

    #[inline(always)]
    fn dot2(self, sums: __m256i, a: __m256i, b: __m256i) -> __m256i {
        // SAFETY: `self` proves AVX2.
        self.add32(sums, unsafe { _mm256_madd_epi16(a, b) })
    }

    #[inline(always)]
    fn dot4(self, sums: __m256i, small: __m256i, signed: __m256i) -> __m256i {
        self.add_partial(sums, self.dot_partial(self.splat8(0), small, signed))
    }

    #[inline(always)]
    fn dot_partial(self, partial: __m256i, small: __m256i, signed: __m256i) -> __m256i {
        // SAFETY: `self` proves AVX2.
        self.add16(partial, unsafe { _mm256_maddubs_epi16(small, signed) })
    }

    #[inline(always)]
    fn add_partial(self, sums: __m256i, partial: __m256i) -> __m256i {
        self.dot2(sums, partial, self.load(&[1i16; 16]))
    }

    #[inline(always)]
    fn walsh(self, mut values: __m256i) -> __m256i {
        // SAFETY: `self` proves AVX2.
        unsafe {
            // Each stage adds a lane's partner to it, negating the lane if it is the upper one.
            let upper = _mm256_sign_epi32(values, self.load(&[1i32, -1, 1, -1, 1, -1, 1, -1]));
            values = self.add32(upper, _mm256_shuffle_epi32::<0xB1>(values));
            let upper = _mm256_sign_epi32(values, self.load(&[1i32, 1, -1, -1, 1, 1, -1, -1]));
            values = self.add32(upper, _mm256_shuffle_epi32::<0x4E>(values));
            let upper = _mm256_sign_epi32(values, self.load(&[1i32, 1, 1, 1, -1, -1, -1, -1]));
            self.add32(upper, _mm256_permute4x64_epi64::<0x4E>(values))
        }
    }
}
