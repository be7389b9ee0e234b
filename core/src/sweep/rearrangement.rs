//! A matrix's values on another pattern: permuted by colour, or with room for more entries.

use std::sync::Arc;

use super::{Colouring, Permutation};
use crate::Result;
use crate::algebra::Compressed;
use crate::buffer::{Buffer, zeroed_vec};
use crate::matrix::{Csr, Pattern};
use crate::scalar::Scalar;
use crate::solver::Notes;
use crate::tape::Cache;

/// The key of a [`Notes`] entry: how many colours the rows were ordered by.
const COLOURS: &str = "colours";

pub struct Rearrangement {
    pattern: Arc<Pattern>,
    /// For each entry, the position of its value, or none that exists for a zero.
    origins: Buffer,
    pub permutation: Option<Arc<Permutation>>,
    pub notes: Notes,
}

impl Rearrangement {
    /// Orders rows and columns by colour.
    pub fn by_colours<T: Scalar>(a: &Csr<T>, cache: &mut Cache) -> Result<Arc<Self>> {
        cache.analysis(a.pattern(), (), |_| {
            let colouring = Colouring::new(a)?;
            let Compressed { offsets, columns, values } =
                a.executor().permute(a.pattern(), &colouring.permutation)?;
            Ok(Self {
                pattern: Pattern::trusted(a.shape(), offsets, columns),
                origins: values,
                notes: Notes::new().with(COLOURS, colouring.count()),
                permutation: Some(colouring.permutation),
            })
        })
    }

    /// Pads a matrix with zeros. The larger pattern lies on the host, is valid, and holds the matrix's.
    pub fn padding<T: Scalar>(a: &Csr<T>, offsets: Vec<usize>, columns: Vec<u32>) -> Result<Self> {
        let (exec, old_offsets, old_columns) = (a.executor(), a.offsets()?, a.columns()?);
        let mut origins = zeroed_vec::<usize>(columns.len())?;
        for (new, old) in offsets.windows(2).zip(old_offsets.windows(2)) {
            let mut old = (old[0]..old[1]).peekable();
            for entry in new[0]..new[1] {
                origins[entry] = old.next_if(|&old| old_columns[old] == columns[entry]).unwrap_or(usize::MAX);
            }
        }
        let pattern = Pattern::trusted(a.shape(), exec.adopt(offsets)?, exec.adopt(columns)?);
        Ok(Self { pattern, origins: exec.adopt(origins)?, permutation: None, notes: Notes::new() })
    }

    /// A matrix with the pattern that was analysed, rearranged.
    pub fn apply<T: Scalar>(&self, a: &Csr<T>, cache: &mut Cache) -> Result<Csr<T>> {
        let exec = a.executor();
        let (values, ()) = cache.buffer(exec, T::KIND, self.origins.len(), |_, values| {
            exec.gather_into(a.buffer(), &self.origins, values)
        })?;
        Ok(Csr::new(exec, self.pattern.clone(), values))
    }
}
