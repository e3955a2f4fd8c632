//! AVX-512 with VBMI and VNNI: Intel from Ice Lake on, and AMD from Zen 4 on.

use std::arch::x86_64::*;

use super::BIT_TABLE;
use super::lanes::{Lanes, by_intrinsic};
use super::table::COSINE;
use crate::buffer::Buffer;

/// Only [`Avx512::detect`] makes one, so holding it proves the features that `enable` lists.
#[derive(Clone, Copy)]
pub struct Avx512(());

impl Avx512 {
    pub fn detect() -> Option<Self> {
        let supported = is_x86_feature_detected!("avx512f")
            && is_x86_feature_detected!("avx512bw")
            && is_x86_feature_detected!("avx512dq")
            && is_x86_feature_detected!("avx512vl")
            && is_x86_feature_detected!("avx512vbmi")
            && is_x86_feature_detected!("avx512vbmi2")
            && is_x86_feature_detected!("popcnt")
            && is_x86_feature_detected!("avx512vnni");
        supported.then_some(Self(()))
    }

    /// Each pair of registers offers a byte for every index, and a tree of blends picks one.
    #[inline(always)]
    fn test_64_bits(self, table: &[[__m512i; 2]; 16], indices: &[u16; 64]) -> u64 {
        let [a, b]: [__m512i; 2] = bytemuck::cast(*indices);
        let evens = self.load(&std::array::from_fn::<u8, 64, _>(|lane| 2 * lane as u8));
        let odds = self.add8(evens, self.splat8(1));
        // SAFETY: `self` proves AVX-512 with VBMI.
        unsafe {
            let (low, high) =
                (_mm512_permutex2var_epi8(a, evens, b), _mm512_permutex2var_epi8(a, odds, b));
            let (a, b) = (_mm512_srli_epi16::<3>(a), _mm512_srli_epi16::<3>(b));
            let (byte, mut offers) = (_mm512_permutex2var_epi8(a, evens, b), [low; 16]);
            for (offer, &[first, second]) in std::iter::zip(&mut offers, table) {
                *offer = _mm512_permutex2var_epi8(first, byte, second);
            }
            for level in 0..4 {
                let upper = _mm512_test_epi8_mask(high, self.splat8(4 << level));
                for at in 0..8 >> level {
                    offers[at] = _mm512_mask_blend_epi8(upper, offers[2 * at], offers[2 * at + 1]);
                }
            }
            let bit = _mm512_permutexvar_epi8(low, self.splat64(0x8040_2010_0804_0201));
            _mm512_test_epi8_mask(offers[0], bit)
        }
    }

    /// Up to 32 of `items`, followed by zeros, and which of them are over `last`.
    #[inline(always)]
    fn lanes_over(self, items: &[u16], last: __m512i) -> (__m512i, u32) {
        let inside = ((1u64 << items.len().min(32)) - 1) as u32;
        // SAFETY: `self` proves AVX-512, and only the lanes inside `items` are read.
        unsafe {
            let lanes = _mm512_maskz_loadu_epi16(inside, items.as_ptr().cast());
            (lanes, _mm512_cmpgt_epu16_mask(lanes, last))
        }
    }

    /// One stage of the transform. `upper` marks the lanes that are subtracted from their partner.
    #[inline(always)]
    fn butterfly(self, values: __m512i, partners: __m512i, upper: u16) -> __m512i {
        // SAFETY: `self` proves AVX-512.
        unsafe { _mm512_mask_sub_epi32(self.add32(values, partners), upper, partners, values) }
    }
}

impl Lanes for Avx512 {
    type Vector = __m512i;

    #[inline(always)]
    fn enable<T>(self, job: impl FnOnce() -> T) -> T {
        #[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,avx512vbmi,avx512vnni")]
        #[target_feature(enable = "avx512vbmi2,popcnt")]
        fn enabled<T>(job: impl FnOnce() -> T) -> T {
            job()
        }
        // SAFETY: `self` proves each of these features.
        unsafe { enabled(job) }
    }

    #[inline(always)]
    fn test_bits(self, table: &[u8; BIT_TABLE], indices: &[u16]) -> Option<Vec<u64>> {
        let (table, (groups, rest)) = (bytemuck::cast(*table), indices.as_chunks());
        let (mut words, mut last) = (vec![0; indices.len().div_ceil(64)], [0; 64]);
        for (word, group) in std::iter::zip(&mut words, groups) {
            *word = self.test_64_bits(&table, group);
        }
        if !rest.is_empty() {
            last[..rest.len()].copy_from_slice(rest);
            words[groups.len()] = self.test_64_bits(&table, &last) & ((1 << rest.len()) - 1);
        }
        Some(words)
    }

    #[inline(always)]
    fn change_over(self, indices: &mut [u16], last: u16, change: &dyn Fn(&mut [u16])) -> bool {
        let mut scratch = Buffer::<u16>::scratch((indices.len() + 32).next_power_of_two());
        let (packed, last) = (&mut scratch[..], self.load(&[last; 32]));
        let mut len = 0;
        for group in indices.chunks(32) {
            let (group, over) = self.lanes_over(group, last);
            // SAFETY: `self` proves VBMI2.
            self.store(&mut packed[len..], unsafe { _mm512_maskz_compress_epi16(over, group) });
            len += over.count_ones() as usize;
        }
        packed[len..][..32].fill(0);
        change(&mut packed[..len.next_multiple_of(32)]);
        len = 0;
        for group in indices.chunks_mut(32) {
            let (_, over) = self.lanes_over(group, last);
            // SAFETY: `self` proves VBMI2, and `over` marks only lanes inside `group`.
            unsafe {
                let changed = _mm512_maskz_expand_epi16(over, self.load(&packed[len..]));
                _mm512_mask_storeu_epi16(group.as_mut_ptr().cast(), over, changed);
            }
            len += over.count_ones() as usize;
        }
        true
    }

    by_intrinsic!(add8 = _mm512_add_epi8, sub8 = _mm512_sub_epi8, add16 = _mm512_add_epi16);
    by_intrinsic!(
        sub16 = _mm512_sub_epi16,
        low16 = _mm512_mullo_epi16,
        high16 = _mm512_mulhi_epu16
    );
    by_intrinsic!(add64 = _mm512_add_epi64, xor = _mm512_xor_si512);
    by_intrinsic!(left64 = _mm512_sllv_epi64, right64 = _mm512_srlv_epi64);
    by_intrinsic!(add32 = _mm512_add_epi32, sub32 = _mm512_sub_epi32);

    #[inline(always)]
    fn cos(self, phases: __m512i) -> __m512i {
        // SAFETY: `self` proves AVX-512 with VBMI.
        unsafe {
            // The cosine is even, and the table has the same entry at 127 as at 128.
            let index = _mm512_min_epu8(_mm512_abs_epi8(phases), self.splat8(127));
            _mm512_permutex2var_epi8(self.load(&COSINE), index, self.load(&COSINE[64..]))
        }
    }

    #[inline(always)]
    fn phasors(self, phases: __m512i) -> [__m512i; 4] {
        // SAFETY: `self` proves AVX-512.
        unsafe {
            // Unpacking stays within each quarter of a register, so deal the phases out first.
            let dealt = _mm512_permutexvar_epi64(self.load(&[0i64, 4, 1, 5, 2, 6, 3, 7]), phases);
            let [cos, sin] = self.cos_sin(dealt);
            let (low, high) = (_mm512_unpacklo_epi8(cos, sin), _mm512_unpackhi_epi8(cos, sin));
            [
                _mm512_cvtepi8_epi16(_mm512_castsi512_si256(low)),
                _mm512_cvtepi8_epi16(_mm512_extracti64x4_epi64::<1>(low)),
                _mm512_cvtepi8_epi16(_mm512_castsi512_si256(high)),
                _mm512_cvtepi8_epi16(_mm512_extracti64x4_epi64::<1>(high)),
            ]
        }
    }

    #[inline(always)]
    fn top_bytes(self, a: __m512i, b: __m512i) -> __m512i {
        let odd: [u8; 64] = std::array::from_fn(|i| 2 * i as u8 + 1);
        // SAFETY: `self` proves AVX-512 with VBMI.
        unsafe { _mm512_permutex2var_epi8(a, self.load(&odd), b) }
    }

    #[inline(always)]
    fn sum32(self, vector: __m512i) -> i32 {
        // SAFETY: `self` proves AVX-512.
        unsafe { _mm512_reduce_add_epi32(vector) }
    }

    #[inline(always)]
    fn sums32(self, [a, b, c, d]: [__m512i; 4]) -> [i32; 4] {
        // SAFETY: `self` proves AVX-512.
        unsafe {
            let ab = self.add32(_mm512_unpacklo_epi32(a, b), _mm512_unpackhi_epi32(a, b));
            let cd = self.add32(_mm512_unpacklo_epi32(c, d), _mm512_unpackhi_epi32(c, d));
            let sums = self.add32(_mm512_unpacklo_epi64(ab, cd), _mm512_unpackhi_epi64(ab, cd));
            let [low, high] = bytemuck::cast(sums);
            let [low, high] = bytemuck::cast(_mm256_add_epi32(low, high));
            bytemuck::cast(_mm_add_epi32(low, high))
        }
    }

    #[inline(always)]
    fn dot2(self, sums: __m512i, a: __m512i, b: __m512i) -> __m512i {
        // SAFETY: `self` proves VNNI.
        unsafe { _mm512_dpwssd_epi32(sums, a, b) }
    }

    #[inline(always)]
    fn dot4(self, sums: __m512i, small: __m512i, signed: __m512i) -> __m512i {
        // SAFETY: `self` proves VNNI.
        unsafe { _mm512_dpbusd_epi32(sums, small, signed) }
    }

    #[inline(always)]
    fn walsh(self, mut values: __m512i) -> __m512i {
        // SAFETY: `self` proves AVX-512.
        unsafe {
            values = self.butterfly(values, _mm512_shuffle_epi32::<0xB1>(values), 0xAAAA);
            values = self.butterfly(values, _mm512_shuffle_epi32::<0x4E>(values), 0xCCCC);
            values = self.butterfly(values, _mm512_shuffle_i32x4::<0xB1>(values, values), 0xF0F0);
            self.butterfly(values, _mm512_shuffle_i32x4::<0x4E>(values, values), 0xFF00)
        }
    }
}
