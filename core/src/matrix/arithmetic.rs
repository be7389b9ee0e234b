//! Sums, products and submatrices of compressed rows.

use std::sync::Arc;

use super::{Csr, MAX_DIMENSION, Pattern};
use crate::Result;
use crate::algebra::{Compressed, Sparse};
use crate::error::require;
use crate::operator::{check_product, check_sum};
use crate::scalar::Scalar;

/// Each of these forms a new matrix on the executor. Entries that cancel stay as stored zeros, so new
/// values give the same pattern, which is what `update` needs.
impl<T: Scalar> Csr<T> {
    /// A + B. A [`Combination`](super::Combination) takes coefficients too.
    pub fn plus(&self, other: &Self) -> Result<Self> {
        check_sum(self, other)?;
        Ok(self.derive(self.shape(), self.executor().add(self.erased(), other.erased())?))
    }

    /// AB
    pub fn times(&self, other: &Self) -> Result<Self> {
        check_product(self, other)?;
        let shape = (self.shape().0, other.shape().1);
        Ok(self.derive(shape, self.executor().multiply(self.erased(), other.erased())?))
    }

    /// These rows and columns, as ranges or as any indices, in the order given. An index may come twice.
    pub fn submatrix(
        &self,
        rows: impl IntoIterator<Item = usize>,
        columns: impl IntoIterator<Item = usize>,
    ) -> Result<Self> {
        let rows = self.selector("row", self.shape().0, rows)?;
        let columns = self.selector("column", self.shape().1, columns)?;
        let part = rows.map_or_else(|| Ok(self.clone()), |rows| rows.times(self))?;
        columns.map_or_else(|| Ok(part.clone()), |columns| part.times(&columns.transpose()?))
    }

    /// The matrix that picks these of `count` rows, unless they are all in order.
    fn selector(
        &self,
        what: &str,
        count: usize,
        indices: impl IntoIterator<Item = usize>,
    ) -> Result<Option<Self>> {
        let ((rows, cols), mut picked) = (self.shape(), Vec::new());
        for index in indices {
            require!(
                index < count,
                "there is no {what} {index} in a {rows} x {cols} matrix; indices count from 0"
            );
            require!(
                picked.len() < MAX_DIMENSION,
                "a submatrix is past the limit of {MAX_DIMENSION} {what}s"
            );
            picked.push(index as u32);
        }
        let is_all = picked.iter().copied().eq(0..count as u32);
        (!is_all).then(|| Self::selection(self.executor(), count, picked)).transpose()
    }

    pub(crate) fn erased(&self) -> Sparse<'_> {
        Sparse { pattern: self.pattern(), values: self.buffer() }
    }

    pub(crate) fn derive(
        &self,
        shape: (usize, usize),
        Compressed { offsets, columns, values }: Compressed,
    ) -> Self {
        Self::new(self.executor(), Pattern::trusted(shape, offsets, columns), Arc::new(values))
    }
}
