//! What the inverses take from a pattern alone.

use std::ops::Range;
use std::sync::Arc;

use super::{MAX_ROW, Shape};
use crate::Result;
use crate::algebra::rows::Recipe;
use crate::matrix::{Csr, Pattern};
use crate::scalar::Scalar;
use crate::sweep::Side;
use crate::tape::Cache;

impl Shape {
    /// The pattern of a power of one triangle of a square matrix, cut to [`MAX_ROW`] entries a row at each step.
    pub(crate) fn of<T: Scalar>(
        a: &Csr<T>,
        side: Side,
        power: usize,
        cache: &mut Cache,
    ) -> Result<Arc<Self>> {
        cache.analysis(a.pattern(), (side, power), |_| {
            let (exec, shape) = (a.executor(), a.shape());
            let nearest = |pattern: &Pattern| -> Result<Csr<f32>> {
                let it = exec.nearest(pattern, side, MAX_ROW)?;
                Ok(Csr::new(exec, Pattern::trusted(shape, it.offsets, it.columns), Arc::new(it.values)))
            };
            let first = nearest(a.pattern())?;
            let last =
                (1..power).try_fold(first.clone(), |last, _| nearest(last.times(&first)?.pattern()))?;
            let longest = exec.longest_row(last.pattern())?;
            Ok(Self { pattern: last.pattern().clone(), side, longest })
        })
    }
}

/// See [`Inverter::nearest`](super::Inverter::nearest).
pub struct Nearest<'a> {
    offsets: &'a [usize],
    columns: &'a [u32],
    side: Side,
    most: usize,
}

impl<'a> Nearest<'a> {
    pub fn new(pattern: &'a Pattern, side: Side, most: usize) -> Self {
        Self { offsets: pattern.offsets().host(), columns: pattern.columns().host(), side, most }
    }

    /// The columns that are kept beside the diagonal.
    fn others(&self, row: usize) -> &[u32] {
        let columns = &self.columns[self.offsets[row]..self.offsets[row + 1]];
        let Range { start, end } = self.side.of(row, columns);
        let len = (end - start).min(self.most - 1);
        &columns[if self.side == Side::Lower { end - len } else { start }..][..len]
    }
}

impl Recipe for Nearest<'_> {
    type Value = f32;
    type Scratch = ();

    fn rows(&self) -> usize {
        self.offsets.len() - 1
    }

    fn work_before(&self, row: usize) -> usize {
        self.offsets[row]
    }

    fn scratch(&self) -> Result<()> {
        Ok(())
    }

    fn length(&self, row: usize, (): &mut ()) -> usize {
        self.others(row).len() + 1
    }

    fn fill(&self, row: usize, (): &mut (), columns: &mut [u32], _: &mut [f32]) {
        let ends =
            if self.side == Side::Lower { columns.split_last_mut() } else { columns.split_first_mut() };
        let (diagonal, others) = ends.expect("a row has its diagonal");
        *diagonal = row as u32;
        others.copy_from_slice(self.others(row));
    }
}

/// Sets the bits of the rows from `first` on.
pub fn mark_repeats(pattern: &Pattern, first: usize, words: &mut [u32]) {
    let (offsets, columns, bits) =
        (pattern.offsets().host::<usize>(), pattern.columns().host::<u32>(), u32::BITS as usize);
    let of = |row: usize| &columns[offsets[row]..offsets[row + 1]];
    for row in first.max(1)..pattern.shape().0.min(first + bits * words.len()) {
        words[(row - first) / bits] |= u32::from(of(row).iter().eq(of(row - 1))) << (row % bits);
    }
}
