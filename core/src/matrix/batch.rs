//! Many matrices with one pattern.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use super::{Csr, DenseRef, Pattern};
use crate::Result;
use crate::buffer::Buffer;
use crate::error::require;
use crate::executor::Exec;
use crate::operator::LinOp;
use crate::scalar::{Kind, Scalar};
use crate::tape::plan::{Fold, Layout};
use crate::tape::{Cache, SharedCache, Tape, Vector};

/// Matrices with one pattern and values of their own. As an operator, it applies matrix j to column j.
///
/// A solver takes it like any matrix, and b with a column for each system. Each has its own iterations and
/// status, and NaN in one is a failure of that one alone.
///
/// A clone is cheap, and keeps its values when the original gets new ones.
#[derive(Clone)]
pub struct Batch<T> {
    exec: Exec,
    pattern: Arc<Pattern>,
    values: Arc<Buffer>,
    systems: usize,
    cache: SharedCache,
    scalar: PhantomData<T>,
}

impl<T: Scalar> Batch<T> {
    /// Takes the pattern of a matrix, and copies a column of values for each system, in the order of
    /// [`Csr::values`].
    pub fn new<'v>(pattern: &Csr<T>, values: impl Into<DenseRef<'v, T>>) -> Result<Self> {
        pattern.require_known_order()?;
        let mut batch = Self {
            exec: pattern.executor().clone(),
            pattern: pattern.pattern().clone(),
            values: pattern.buffer().clone(),
            systems: 1,
            cache: SharedCache::default(),
            scalar: PhantomData,
        };
        batch.set_values(values).map(|()| batch)
    }

    /// Replaces the values, and with them the number of systems. Solvers keep the old ones until their `update`.
    pub fn set_values<'v>(&mut self, values: impl Into<DenseRef<'v, T>>) -> Result<()> {
        let (Self { exec, pattern, cache, .. }, values) = (&*self, values.into());
        let (entries, systems) = values.shape();
        exec.require_same("the pattern", values.executor(), "the matrix of values")?;
        require!(
            entries == pattern.entries() && systems > 0,
            "the values are {entries} x {systems}, but need a row for each of the pattern's {} entries \
             and a column for each system, of which there is at least one",
            pattern.entries()
        );
        let fill = |_: &mut Cache, buffer: &mut Buffer| {
            exec.copy(values.view, buffer.view_mut().reshaped((entries, systems), entries))
        };
        (self.values, ()) = cache.with(|cache| {
            cache.release_products();
            cache.buffer(exec, T::KIND, entries * systems, fill)
        })?;
        self.systems = systems;
        Ok(())
    }

    /// The number of systems.
    pub fn systems(&self) -> usize {
        self.systems
    }

    /// Records a fold over the rows of each column's matrix.
    pub(crate) fn fold<'t>(&self, tape: &'t Tape, fold: Fold, x: Option<Vector<'t>>) -> Vector<'t> {
        tape.fold_for(Layout::Csr(self.pattern.clone()), (&self.values, Some(self.systems)), fold, [x, None])
    }

    /// Computes a number for each row of each system, from a fold that needs no vector.
    pub(crate) fn for_each_row(
        &self,
        fold: Fold,
        kind: Kind,
        cache: &mut Cache,
        finish: impl Fn(Vector) -> Vector,
    ) -> Result<Arc<Buffer>> {
        let shape = (self.pattern.shape().0, self.systems);
        cache.evaluate_each(&self.exec, kind, shape, |tape| finish(self.fold(tape, fold, None)))
    }
}

impl<T: Scalar> LinOp<T> for Batch<T> {
    fn executor(&self) -> &Exec {
        &self.exec
    }

    /// That of each system.
    fn shape(&self) -> (usize, usize) {
        self.pattern.shape()
    }

    fn record<'t>(&self, x: Vector<'t>) -> Vector<'t> {
        self.fold(x.tape(), Fold::Product, Some(x))
    }

    fn name(&self) -> &'static str {
        "batch"
    }

    fn batch(&self) -> Option<&Self> {
        Some(self)
    }

    fn cache(&self) -> Option<&SharedCache> {
        Some(&self.cache)
    }
}

impl<T: Scalar> fmt::Debug for Batch<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self { exec, pattern, systems, .. }, (rows, cols)) = (self, self.shape());
        let entries = pattern.entries();
        write!(
            f,
            "Batch<{:?}> of {systems} times {rows} x {cols} with {entries} entries on {exec:?}",
            T::KIND
        )
    }
}
