//! Matrices that a preconditioner derives from another on each update.

use std::sync::{Arc, Mutex, PoisonError};

use super::{Csr, Pattern};
use crate::Result;
use crate::buffer::Buffer;
use crate::packing::Scaled;
use crate::scalar::Scalar;
use crate::tape::Cache;

impl<T: Scalar> Csr<T> {
    /// The entries times a factor, and times those of their rows and columns, which have the matrix's scalar.
    pub(crate) fn scaled(
        &self,
        factor: f64,
        [left, right]: [Option<&Buffer>; 2],
        cache: &mut Cache,
    ) -> Result<Self> {
        let (exec, values) = (self.executor(), Scaled { values: self.buffer(), factor, left, right });
        let scale = |_: &mut Cache, scaled: &mut Buffer| exec.scale_values(self.pattern(), values, scaled);
        Ok(self.with_values(cache.buffer(exec, T::KIND, self.entries(), scale)?.0))
    }

    /// The same matrix on the pattern that last had this role for `owner`, if the two are equal. What was
    /// analysed and compiled for that one then serves again.
    pub(crate) fn recurring(
        self,
        owner: &Arc<Pattern>,
        role: &'static str,
        cache: &mut Cache,
    ) -> Result<Self> {
        let last = cache.analysis(owner, role, |_| Ok(Mutex::new(self.pattern().clone())))?;
        let mut last = last.lock().unwrap_or_else(PoisonError::into_inner);
        if !last.equals(self.pattern(), self.executor())? {
            *last = self.pattern().clone();
        }
        Ok(self.on_pattern(&last))
    }
}
