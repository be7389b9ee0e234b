//! How the inverse of a block is stored. `blocks.cuh` has the same for a GPU.

use bytemuck::Pod;

use crate::scalar::Kind;

/// Sizes that single precision holds with all their digits, also as the step of 16-bit integers.
const SINGLE_RANGE: std::ops::Range<f64> = 1e-30..1e30;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Encoding {
    /// 16-bit multiples of this step. Only the error beside the block's norm matters, and that is 16 times
    /// smaller than in floating-point numbers of the same size.
    Short(f32),
    Single,
    Double,
    Singular,
}

impl Encoding {
    /// The fewest bits that move a block times its inverse by no more than `accuracy` in the 1-norm.
    /// `largest` is the largest modulus in the inverse, and the matrix's own scalar always serves.
    pub fn choose(kind: Kind, size: usize, [norm, inverse_norm, largest]: [f64; 3], accuracy: f64) -> Self {
        let step = largest / f64::from(i16::MAX);
        // Each part is off by half a step at most, so a whole step bounds a complex number too.
        let serves = |error: f64| SINGLE_RANGE.contains(&largest) && error * norm <= accuracy;
        match inverse_norm {
            _ if !(norm * inverse_norm).is_finite() => Self::Singular,
            _ if serves(size as f64 * step) => Self::Short(step as f32),
            _ if serves(Kind::F32.epsilon() * inverse_norm) => Self::Single,
            _ if kind.is_double() => Self::Double,
            _ if (largest as f32).is_finite() => Self::Single,
            _ => Self::Singular,
        }
    }

    #[inline(always)]
    pub fn of_header(header: u32) -> Self {
        match header {
            0 => Self::Single,
            1 => Self::Double,
            2 => Self::Singular,
            step => Self::Short(f32::from_bits(step)),
        }
    }

    pub fn header(self) -> u32 {
        match self {
            Self::Single => 0,
            Self::Double => 1,
            Self::Singular => 2,
            Self::Short(step) => step.to_bits(),
        }
    }

    /// The `u32` words for so many real numbers.
    pub fn words(self, parts: usize) -> usize {
        match self {
            Self::Short(_) => parts.div_ceil(2),
            Self::Single => parts,
            Self::Double => 2 * parts,
            Self::Singular => 0,
        }
    }
}

/// A stored real number, which needs no more alignment than a word.
pub trait Part: Pod {
    fn round(value: f64) -> Self;
    fn value(self) -> f64;
}

impl Part for i16 {
    #[inline(always)]
    fn round(value: f64) -> Self {
        (value + 0.5f64.copysign(value)) as Self
    }

    #[inline(always)]
    fn value(self) -> f64 {
        self.into()
    }
}

impl Part for f32 {
    #[inline(always)]
    fn round(value: f64) -> Self {
        value as Self
    }

    #[inline(always)]
    fn value(self) -> f64 {
        self.into()
    }
}

impl Part for [u32; 2] {
    #[inline(always)]
    fn round(value: f64) -> Self {
        bytemuck::cast(value)
    }

    #[inline(always)]
    fn value(self) -> f64 {
        bytemuck::cast(self)
    }
}
