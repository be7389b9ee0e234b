//! Some rows and columns in a new order: the pattern is worked out once, and any values then take one gather.

use std::sync::Arc;

use super::{Csr, Pattern};
use crate::Result;
use crate::buffer::Buffer;
use crate::scalar::Scalar;
use crate::tape::Cache;

const LEFT_OUT: u32 = u32::MAX;

/// Where the entries of a submatrix lie in the whole.
pub(crate) struct Selection {
    pattern: Arc<Pattern>,
    origins: Buffer,
}

impl Selection {
    /// Analyses a pattern on the host. Each index must exist, and no column may come twice.
    pub fn new<T: Scalar>(matrix: &Csr<T>, rows: &[u32], columns: &[u32]) -> Result<Self> {
        let (exec, old_offsets, old_columns) = (matrix.executor(), matrix.offsets()?, matrix.columns()?);
        let mut places = vec![LEFT_OUT; matrix.shape().1];
        columns.iter().zip(0..).for_each(|(&column, place)| places[column as usize] = place);
        let (mut offsets, mut new_columns, mut origins) = (vec![0], Vec::new(), Vec::new());
        let mut entries = Vec::new();
        for &row in rows {
            let all = old_offsets[row as usize]..old_offsets[row as usize + 1];
            entries.clear();
            entries.extend(all.map(|k| (places[old_columns[k] as usize], k)).filter(|it| it.0 != LEFT_OUT));
            entries.sort_unstable_by_key(|entry| entry.0);
            new_columns.extend(entries.iter().map(|entry| entry.0));
            origins.extend(entries.iter().map(|entry| entry.1));
            offsets.push(origins.len());
        }
        let shape = (rows.len(), columns.len());
        let pattern = Pattern::trusted(shape, exec.adopt(offsets)?, exec.adopt(new_columns)?);
        Ok(Self { pattern, origins: exec.adopt(origins)? })
    }

    /// That part of a matrix with the analysed pattern. All results share one pattern.
    pub fn of<T: Scalar>(&self, matrix: &Csr<T>, cache: &mut Cache) -> Result<Csr<T>> {
        let exec = matrix.executor();
        let gather =
            |_: &mut Cache, values: &mut Buffer| exec.gather_into(matrix.buffer(), &self.origins, values);
        let (values, ()) = cache.buffer(exec, T::KIND, self.origins.len(), gather)?;
        Ok(Csr::new(exec, self.pattern.clone(), values))
    }
}
