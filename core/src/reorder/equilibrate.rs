//! Ruiz's equilibration in the 1-norm: each sweep divides rows and columns by the roots of their sums.
//! Both sides are treated alike, so a Hermitian matrix stays so.

use std::sync::Arc;

use crate::Result;
use crate::buffer::Buffer;
use crate::matrix::{Csr, Transposition};
use crate::scalar::Scalar;
use crate::tape::Cache;
use crate::tape::plan::Fold;

/// A sweep about halves the logarithm of an imbalance, so this many even out any that a number can have.
/// The sums of a triangular matrix never all reach 1.
const MAX_SWEEPS: usize = 16;
/// Sums that are this near to 1 are as good as equal.
const TOLERANCE: f64 = 0.25;

/// The factors of the rows and of the columns, in the matrix's scalar.
pub(super) fn factors<T: Scalar>(matrix: &Csr<T>, cache: &mut Cache) -> Result<[Arc<Buffer>; 2]> {
    let (exec, rows) = (matrix.executor(), matrix.shape().0);
    let transposition = cache.analysis(matrix.pattern(), (), |_| Transposition::new(matrix))?;
    let transpose = transposition.transpose(matrix, cache)?;
    // The first sweep takes the largest entries, whose sums might overflow.
    let mut first = |side: &Csr<T>| {
        let sweep = cache.evaluate(exec, T::KIND, rows, |tape| {
            (side.fold(tape, Fold::Largest).or(1.0).sqrt().reciprocal(), [])
        });
        sweep.map(|(factors, [])| factors)
    };
    let (mut left, mut right) = (first(matrix)?, first(&transpose)?);
    for _ in 1..MAX_SWEEPS {
        let mut sweep = |side: &Csr<T>, own: &Arc<Buffer>, other: &Arc<Buffer>| {
            cache.evaluate(exec, T::KIND, rows, |tape| {
                let sums = side.magnitudes(tape.constant(other));
                let own = tape.constant(own).re();
                let sums = (own * sums).or(1.0);
                (own / sums.sqrt(), [(sums - sums.filled(1.0)).largest()])
            })
        };
        let ((new_left, [of_rows]), (new_right, [of_columns])) =
            (sweep(matrix, &left, &right)?, sweep(&transpose, &right, &left)?);
        (left, right) = (new_left, new_right);
        if of_rows.max(of_columns) <= TOLERANCE {
            break;
        }
    }
    Ok([left, right])
}
