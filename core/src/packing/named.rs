//! Packing in a form that the user has chosen.

use std::sync::Arc;

use super::{Limits, MAX_BLOCK, Packing, Refusal, Sample, Split, long_row_of};
use crate::error::require;
use crate::matrix::Csr;
use crate::scalar::Scalar;
use crate::{Error, Result};

/// A chosen form may take this many times the bytes of compressed rows: enough to try any form that
/// could be of use, and little enough that a mistake does not fill the memory.
const MAX_GROWTH: usize = 8;
/// It may always take this many, since a small matrix is mostly padding.
const FREE_BYTES: usize = 1 << 20;
/// If the long rows hold more than one in this many entries, the matrix would be CSR in all but name.
const LONG_SHARE: usize = 2;

/// A [packed form](crate::packing), for [`Csr::pack_as`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Storage {
    /// Compressed rows as they are.
    Csr,
    /// Every diagonal that has an entry, with no indices. Others call it DIA.
    Diagonals,
    /// The same for an exactly Hermitian matrix, without those below the main one.
    MirroredDiagonals,
    /// Rows side by side, sorted by length. Others call it sliced ELL, or SELL-C-σ.
    Slices,
    /// Slices of dense blocks with this many rows and columns, from 2 to 5. Missing entries are stored as zeros.
    Blocks(usize),
    /// The diagonals that many rows share, if there are any, and slices for what is left.
    DiagonalsAndSlices,
    /// The same for an exactly Hermitian matrix, without the diagonals below the main one.
    MirroredDiagonalsAndSlices,
}

impl Storage {
    pub(crate) fn is_mirrored(self) -> bool {
        matches!(self, Self::MirroredDiagonals | Self::MirroredDiagonalsAndSlices)
    }

    /// Analyses a matrix for this form. There is no packing for compressed rows, or without entries.
    pub(crate) fn packing<T: Scalar>(self, matrix: &Csr<T>) -> Result<Option<Arc<Packing>>> {
        require!(
            !self.is_mirrored() || matrix.has_mirrored_halves()?,
            "{self:?} needs each entry to be exactly the conjugate of its mirror image, and this matrix is \
             not so; choose a form that is not mirrored"
        );
        let (exec, pattern) = (matrix.executor(), matrix.pattern());
        let block = if let Self::Blocks(size) = self { size } else { 1 };
        require!(
            self != Self::Blocks(block) || (2..=MAX_BLOCK.min(matrix.shape().1)).contains(&block),
            "{self:?} is not on offer: a block has 2 to {MAX_BLOCK} columns, and no more than the matrix; \
             for a larger one, choose a size that divides it"
        );
        let (diagonals, long_row) = match self {
            _ if matrix.entries() == 0 => return Ok(None),
            Self::Csr => return Ok(None),
            Self::Diagonals | Self::MirroredDiagonals => (all_diagonals(matrix)?, matrix.shape().1),
            Self::Slices | Self::Blocks(_) => (Vec::new(), long_row_of(pattern)),
            _ => (Sample::new(matrix)?.diagonals(), long_row_of(pattern)),
        };
        let (count, plain) = (diagonals.len(), Limits::plain_bytes(pattern));
        let limits = Limits { bytes: (MAX_GROWTH * plain).max(FREE_BYTES), long_share: LONG_SHARE };
        let split = Split { pattern: pattern.clone(), diagonals, long_row, block };
        // The analysis compares each row with each diagonal, so too many are refused before it.
        let padded = count.saturating_mul(size_of::<f64>() * split.stride());
        let outcome = if padded > limits.bytes {
            Err(Refusal::Bytes(padded))
        } else {
            Packing::within(exec, split, limits)?
        };
        let cause = match outcome {
            Ok(packing) => return Ok(Some(packing)),
            Err(Refusal::Bytes(bytes)) => format!(
                "with {count} diagonals and its padding it would take {} times the bytes of compressed rows, \
                 and the limit is {MAX_GROWTH}",
                bytes.div_ceil(plain)
            ),
            Err(Refusal::LongRows) => {
                format!("most of its entries lie in rows of more than {long_row}, too long for a slice")
            }
        };
        Err(Error::invalid(format!(
            "{self:?} does not suit this matrix: {cause}; `pack` finds a form that does"
        )))
    }
}

/// Column minus row of each diagonal that has an entry, rising.
fn all_diagonals<T: Scalar>(matrix: &Csr<T>) -> Result<Vec<isize>> {
    let (words, rows) = (matrix.executor().mark_diagonals(matrix.pattern())?, matrix.shape().0 as isize);
    let marked = (0isize..).step_by(u32::BITS as usize).zip(words).filter(|&(_, word)| word != 0);
    let bits = |(first, word): (isize, u32)| {
        (0..u32::BITS).filter(move |bit| word >> bit & 1 == 1).map(move |bit| first + bit as isize - rows)
    };
    Ok(marked.flat_map(bits).collect())
}
