//! What the loops need from an instruction set.

use bytemuck::Pod;

/// A token for one instruction set. Additions wrap; loops state why their sums fit.
pub trait Lanes: Copy {
    /// One register, read as lanes of 8 to 64 bits as each method says.
    type Vector: Pod;
    /// Bytes in a register: 16, 32 or 64.
    const WIDTH: usize = size_of::<Self::Vector>();

    /// Calls `job` from a function that is compiled for this instruction set.
    fn enable<T>(self, job: impl FnOnce() -> T) -> T;

    fn add8(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn sub8(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn add16(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn sub16(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// The low and the high half of each product of unsigned 16-bit lanes.
    fn low16(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn high16(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// The top byte of each 16-bit lane of `a`, then of `b`.
    fn top_bytes(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn add32(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn sub32(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;

    fn add64(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// Shifts each unsigned 64-bit lane of `a` by that lane of `bits`.
    fn left64(self, a: Self::Vector, bits: Self::Vector) -> Self::Vector;
    fn right64(self, a: Self::Vector, bits: Self::Vector) -> Self::Vector;
    fn xor(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;

    /// The table's cosine of each byte.
    fn cos(self, phases: Self::Vector) -> Self::Vector;

    /// The table's cosine and sine of each byte.
    #[inline(always)]
    fn cos_sin(self, phases: Self::Vector) -> [Self::Vector; 2] {
        [self.cos(phases), self.cos(self.sub8(phases, self.splat8(64)))]
    }

    /// The (cosine, sine) of each byte as a pair of 16-bit lanes, in the order of the bytes.
    fn phasors(self, phases: Self::Vector) -> [Self::Vector; 4];

    /// Adds the products of each two signed 16-bit lanes to a 32-bit lane of `sums`.
    fn dot2(self, sums: Self::Vector, a: Self::Vector, b: Self::Vector) -> Self::Vector;

    /// Adds the products of each four bytes to a 32-bit lane of `sums`. `small` is at most 127,
    /// so it reads the same signed or unsigned and AVX2's 16-bit pair sums cannot saturate.
    fn dot4(self, sums: Self::Vector, small: Self::Vector, signed: Self::Vector) -> Self::Vector;

    /// Like `dot4`, but free to keep `partial` in 16-bit lanes of two products a call.
    #[inline(always)]
    fn dot_partial(
        self,
        partial: Self::Vector,
        small: Self::Vector,
        signed: Self::Vector,
    ) -> Self::Vector {
        self.dot4(partial, small, signed)
    }

    /// Adds what `dot_partial` gathered to the 32-bit lanes of `sums`, in any order.
    #[inline(always)]
    fn add_partial(self, sums: Self::Vector, partial: Self::Vector) -> Self::Vector {
        self.add32(sums, partial)
    }

    /// The Walsh-Hadamard transform of one register's 32-bit lanes.
    fn walsh(self, values: Self::Vector) -> Self::Vector;

    /// See [`super::test_bits`]. Only shuffles over 128 bytes beat one load for each index.
    #[inline(always)]
    fn test_bits(self, _: &[u8; super::BIT_TABLE], _: &[u16]) -> Option<Vec<u64>> {
        None
    }

    /// See [`super::change_over`].
    #[inline(always)]
    fn change_over(self, _: &mut [u16], _: u16, _: &dyn Fn(&mut [u16])) -> bool {
        false
    }

    #[inline(always)]
    fn splat8(self, byte: u8) -> Self::Vector {
        self.load(&[byte; 64])
    }

    #[inline(always)]
    fn splat64(self, word: u64) -> Self::Vector {
        self.load(&[word; 8])
    }

    /// The first register's worth of `items`.
    #[inline(always)]
    fn load<T: Pod>(self, items: &[T]) -> Self::Vector {
        bytemuck::pod_read_unaligned(&bytemuck::cast_slice(items)[..Self::WIDTH])
    }

    #[inline(always)]
    fn store<T: Pod>(self, items: &mut [T], vector: Self::Vector) {
        bytemuck::cast_slice_mut(items)[..Self::WIDTH].copy_from_slice(bytemuck::bytes_of(&vector));
    }

    /// The total of the 32-bit lanes.
    #[inline(always)]
    fn sum32(self, vector: Self::Vector) -> i32 {
        let mut lanes = [0i32; 16];
        self.store(&mut lanes, vector);
        lanes[..Self::WIDTH / 4].iter().copied().fold(0, i32::wrapping_add)
    }

    /// The same for four registers, which can share their shuffles.
    #[inline(always)]
    fn sums32(self, [a, b, c, d]: [Self::Vector; 4]) -> [i32; 4] {
        [self.sum32(a), self.sum32(b), self.sum32(c), self.sum32(d)]
    }
}

/// Implements the named two-operand methods of [`Lanes`] by one intrinsic each.
#[cfg(target_arch = "x86_64")]
macro_rules! by_intrinsic {
    ($($method:ident = $intrinsic:ident),+) => {$(
        #[inline(always)]
        fn $method(self, a: Self::Vector, b: Self::Vector) -> Self::Vector {
            // SAFETY: `self` proves that the CPU has the instruction.
            unsafe { $intrinsic(a, b) }
        }
    )+};
}
#[cfg(target_arch = "x86_64")]
pub(super) use by_intrinsic;
