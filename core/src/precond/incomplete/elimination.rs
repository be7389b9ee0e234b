//! From a matrix to its factors, with a larger diagonal if a pivot is bad.

use std::sync::Arc;

use super::{IncompleteFactors, fill};
use crate::buffer::Buffer;
use crate::matrix::Csr;
use crate::scalar::{Kind, Scalar};
use crate::solver::{Notes, require_square};
use crate::sweep::{Rearrangement, Sweeps};
use crate::tape::plan::Fold;
use crate::tape::{Cache, Tape, Vector};
use crate::{Error, ErrorKind, Result};

/// A pivot within this many ε of zero, beside its diagonal entry, is only rounding error.
const CANCELLED: f64 = 16.0;
/// The first shift, which is doubled until all pivots are good. The smaller one is, the better the factors.
const FIRST_SHIFT: f64 = 1.0 / 1024.0;
/// Past this a row of any length is dominated by its diagonal, so only overflow is left to blame.
const LAST_SHIFT: f64 = u32::MAX as f64;

#[derive(Clone, Copy, Debug)]
pub struct Elimination {
    pub level: usize,
    /// Whether pivots must be positive.
    pub is_hermitian: bool,
    pub by_colours: bool,
    pub shifts: bool,
}

impl Elimination {
    pub fn name(&self) -> &'static str {
        match (self.is_hermitian, self.level) {
            (true, _) => "ic0",
            (false, 0) => "ilu0",
            (false, _) => "iluk",
        }
    }

    pub fn factor<T: Scalar>(&self, a: &Csr<T>, cache: &mut Cache) -> Result<IncompleteFactors<T>> {
        require_square(a)?;
        let colours = self.by_colours.then(|| Rearrangement::by_colours(a, cache)).transpose()?;
        let mut matrix = colours.as_ref().map_or_else(|| Ok(a.clone()), |colours| colours.apply(a, cache))?;
        let mut notes = colours.as_ref().map(|colours| colours.notes.clone()).unwrap_or_default();
        if self.level > 0 {
            let padding =
                cache.analysis(matrix.pattern(), self.level, |_| fill::padding(&matrix, self.level))?;
            matrix = padding.apply(&matrix, cache)?;
            notes = notes.with("pattern_found_on", "host");
        }
        let permutation = colours.as_ref().and_then(|colours| colours.permutation.as_ref());
        let sweeps = Sweeps::of(&matrix, Sweeps::BOTH, permutation, cache)?;
        let entries = a.shape().0 + sweeps.each.iter().map(|sweep| sweep.entries()).sum::<usize>();
        notes = notes.with(Notes::FACTOR_ENTRIES, entries);

        let (exec, rows) = (a.executor(), a.shape().0);
        let (mut diagonal, []) =
            cache.evaluate(exec, T::KIND, rows, |tape| (matrix.fold(tape, Fold::Diagonal), []))?;
        let (unshifted, mut shift) = (diagonal.clone(), 0.0);
        loop {
            let (values, (inverses, ())) =
                cache.buffer(exec, T::KIND, matrix.entries(), |cache, values| {
                    cache.buffer(exec, T::KIND, rows, |_, inverses| {
                        sweeps.each[0].factor([matrix.buffer(), &diagonal], values, inverses)
                    })
                })?;
            let factors = Csr::new(exec, matrix.pattern().clone(), values);
            let Some(row) = self.first_bad_row(&factors, &diagonal, &inverses, cache)? else {
                let notes = if shift > 0.0 { notes.with(Notes::SHIFT, shift) } else { notes };
                return Ok(IncompleteFactors { elimination: *self, factors, inverses, sweeps, notes });
            };
            if shift == 0.0 {
                // This names an entry that is not finite, which no shift would help.
                a.row_sizes(cache)?;
            }
            if !self.shifts || shift > LAST_SHIFT {
                let label = |order: &Buffer| Ok(exec.download::<usize>(order.view().rows(row..row + 1))?[0]);
                return Err(self.refusal(sweeps.permutation().map_or(Ok(row), |it| label(it.order()))?));
            }
            diagonal = self.enlarge(&matrix, &unshifted, (shift > 0.0).then_some(&diagonal), cache)?;
            shift = FIRST_SHIFT.max(2.0 * shift);
        }
    }

    /// The diagonal with the first shift, or with twice the one that was `tried`. No number is written
    /// into the tape, which a GPU would have to compile anew.
    fn enlarge<T: Scalar>(
        &self,
        matrix: &Csr<T>,
        unshifted: &Arc<Buffer>,
        tried: Option<&Arc<Buffer>>,
        cache: &mut Cache,
    ) -> Result<Arc<Buffer>> {
        let (diagonal, []) = cache.evaluate(matrix.executor(), T::KIND, unshifted.len(), |tape| {
            let entries = tape.constant(unshifted);
            if let Some(tried) = tried {
                return (2.0 * tape.constant(tried) - entries, []);
            }
            let sizes = matrix.fold(tape, Fold::Largest).or(1.0);
            let steps = if self.is_hermitian {
                // A positive entry is its own measure, so that the shift does not depend on a scaling.
                let positive = positive_part(entries);
                positive + (sizes.filled(1.0) - positive / positive.or(1.0)) * sizes
            } else {
                entries.or(1.0) / entries.or(1.0).abs() * sizes
            };
            (entries + FIRST_SHIFT * steps, [])
        })?;
        Ok(diagonal)
    }

    /// The first row with a bad pivot or an overflow. Only if there is one does the host see the rows.
    fn first_bad_row<T: Scalar>(
        &self,
        factors: &Csr<T>,
        diagonal: &Arc<Buffer>,
        inverses: &Arc<Buffer>,
        cache: &mut Cache,
    ) -> Result<Option<usize>> {
        let (exec, limit) = (factors.executor(), 1.0 / (CANCELLED * T::KIND.epsilon()));
        let [worst] =
            cache.measure(exec, |tape| [self.losses(tape, factors, diagonal, inverses).largest()])?;
        if worst <= limit {
            return Ok(None);
        }
        let (losses, []) = cache.evaluate(exec, Kind::F64, inverses.len(), |tape| {
            (self.losses(tape, factors, diagonal, inverses), [])
        })?;
        Ok(Some(exec.fetch::<f64>(&losses)?.iter().take_while(|&&loss| loss <= limit).count()))
    }

    /// By what factor each pivot is smaller than its diagonal entry, or NaN where a row is of no use.
    fn losses<'t, T: Scalar>(
        &self,
        tape: &'t Tape,
        factors: &Csr<T>,
        diagonal: &Arc<Buffer>,
        inverses: &Arc<Buffer>,
    ) -> Vector<'t> {
        // An overflow in Hermitian factors always reaches a pivot.
        let (entries, inverses) = match self.is_hermitian {
            true => (None, positive_part(tape.constant(inverses))),
            false => (Some(factors.fold(tape, Fold::Largest)), tape.constant(inverses).abs()),
        };
        // Zero times anything that is not finite is NaN.
        let pivots = inverses.reciprocal();
        tape.constant(diagonal).abs() * inverses + 0.0 * entries.map_or(pivots, |entries| entries + pivots)
    }

    fn refusal(&self, row: usize) -> Error {
        let fault = if self.is_hermitian { "is not positive" } else { "is zero to rounding, or overflows" };
        let advice = if self.shifts { "scale the matrix" } else { "allow shifts, or reorder the rows" };
        let name = self.name();
        let message = format!("the pivot of {name} in row {row}, counting from 0, {fault}; {advice}");
        Error::new(ErrorKind::ZeroPivot { row }, message)
    }
}

/// The real part where that is positive, and zero elsewhere.
fn positive_part(vector: Vector) -> Vector {
    0.5 * vector.re() + 0.5 * vector.re().abs()
}
