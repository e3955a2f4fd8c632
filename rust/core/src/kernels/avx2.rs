//! AVX2: Intel from Haswell on, and AMD from Zen on.

use std::arch::x86_64::*;

use super::lanes::{Lanes, by_intrinsic};
use super::table::QUARTER_SINE;

/// Only [`Avx2::detect`] makes one, so holding it proves that the CPU has AVX2.
#[derive(Clone, Copy)]
pub struct Avx2(());

/// A shuffle looks up 16 entries, and gives zero for a negative index. So entry `m` of a quarter
/// wave is the XOR of four shuffles, by `m - 1`, `m - 17`, `m - 33` and `m - 49`, when each
/// table holds the XOR of its 16 entries with the 16 before. Entry 0 must be zero.
const fn chained(wave: [i8; 65]) -> [[i8; 32]; 4] {
    let mut tables = [[0; 32]; 4];
    let mut i = 0;
    while i < 64 {
        let entry = if i < 16 { wave[i + 1] } else { wave[i + 1] ^ wave[i - 15] };
        tables[i / 16][i % 16] = entry;
        tables[i / 16][i % 16 + 16] = entry;
        i += 1;
    }
    tables
}

const RISING: [[i8; 32]; 4] = chained(QUARTER_SINE);
/// The falling quarter wave XOR 127, which makes its entry 0 zero.
const FALLING: [[i8; 32]; 4] = chained({
    let mut wave = [0; 65];
    let mut m = 0;
    while m <= 64 {
        wave[m] = QUARTER_SINE[64 - m] ^ 127;
        m += 1;
    }
    wave
});

impl Avx2 {
    pub fn detect() -> Option<Self> {
        is_x86_feature_detected!("avx2").then_some(Self(()))
    }

    /// `64 - |phase|`: the cosine is the sine of this, from -64 to 64.
    #[inline(always)]
    fn complement(self, phases: __m256i) -> __m256i {
        // SAFETY: `self` proves AVX2.
        self.sub8(self.splat8(64), unsafe { _mm256_abs_epi8(phases) })
    }

    /// Entry `|complement|` of a chained quarter wave.
    #[inline(always)]
    fn look_up(self, tables: &[[i8; 32]; 4], complement: __m256i) -> __m256i {
        // SAFETY: `self` proves AVX2.
        unsafe {
            let mut entry = _mm256_setzero_si256();
            for (table, first) in tables.iter().zip([1, 17, 33, 49]) {
                let index = self.sub8(_mm256_abs_epi8(complement), self.splat8(first));
                entry = _mm256_xor_si256(entry, _mm256_shuffle_epi8(self.load(table), index));
            }
            entry
        }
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
        let complement = self.complement(phases);
        // SAFETY: `self` proves AVX2.
        unsafe { _mm256_sign_epi8(self.look_up(&RISING, complement), complement) }
    }

    #[inline(always)]
    fn cos_sin(self, phases: __m256i) -> [__m256i; 2] {
        let falling = self.look_up(&FALLING, self.complement(phases));
        // SAFETY: `self` proves AVX2.
        let sin = unsafe { _mm256_sign_epi8(_mm256_xor_si256(falling, self.splat8(127)), phases) };
        [self.cos(phases), sin]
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
