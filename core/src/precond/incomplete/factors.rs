//! What an incomplete factorization leaves.

use std::sync::Arc;

use super::Elimination;
use crate::Result;
use crate::buffer::Buffer;
use crate::matrix::{Csr, Symmetry};
use crate::operator::Operator;
use crate::scalar::Scalar;
use crate::solver::Notes;
use crate::sweep::{Side, Substitution, Sweeps};
use crate::tape::{Cache, Vector};

/// L and U with LU ≈ A, from [`Ilu::factor`](super::Ilu::factor) or [`Ic::factor`](super::Ic::factor).
///
/// ILU's L has ones on its diagonal, and IC's is Uᴴ to rounding. If the rows were taken by colour, they are
/// the factors of A with its rows and columns in that [`order`](Self::order).
pub struct IncompleteFactors<T> {
    pub(super) elimination: Elimination,
    /// With the pivots D, A ≈ (D + its lower part)D⁻¹(D + its upper part).
    pub(super) factors: Csr<T>,
    /// D⁻¹
    pub(super) inverses: Arc<Buffer>,
    pub(super) sweeps: Arc<Sweeps>,
    pub(super) notes: Notes,
}

impl<T: Scalar> IncompleteFactors<T> {
    /// L as a new matrix, with its diagonal stored.
    pub fn lower(&self) -> Result<Csr<T>> {
        self.part(Side::Lower)?.times(&self.balance()?)
    }

    /// U as a new matrix, with its diagonal stored.
    pub fn upper(&self) -> Result<Csr<T>> {
        let upper = self.part(Side::Upper)?;
        if self.elimination.is_hermitian { self.balance()?.times(&upper) } else { Ok(upper) }
    }

    /// The row of A that comes at each place, unless the rows have kept theirs.
    pub fn order(&self) -> Result<Option<Vec<usize>>> {
        self.sweeps.permutation().map(|it| self.factors.executor().download(it.order().view())).transpose()
    }

    /// What a report would say of them, such as the [shift](Notes::SHIFT) that they needed.
    pub fn notes(&self) -> Notes {
        self.notes.clone()
    }

    /// The operator that solves with both factors, on vectors in A's own order.
    pub fn inverse(&self, cache: &mut Cache) -> Result<Operator<T>> {
        let (exec, mut scales) = (self.factors.executor(), self.inverses.clone());
        if self.elimination.is_hermitian && T::KIND.is_complex() {
            scales = self.of_inverses(cache, |inverses| inverses)?;
        }
        if let Some(permutation) = self.sweeps.permutation() {
            let gather = |_: &mut Cache, to: &mut Buffer| exec.gather_into(&scales, permutation.places(), to);
            scales = cache.buffer(exec, T::KIND, scales.len(), gather)?.0;
        }
        let title = (self.elimination.name(), self.notes());
        let solve = Substitution::new(title, self.factors.clone(), self.sweeps.clone(), Some(scales), cache)?;
        Ok(Operator::new(solve.hermitian(self.elimination.is_hermitian)))
    }

    pub(super) fn are_hermitian(&self, cache: &mut Cache) -> Result<bool> {
        let pivots = self.of_inverses(cache, |inverses| inverses.reciprocal())?;
        Ok(self.factors.symmetry(&pivots, true, cache)? == Symmetry::ToRounding)
    }

    /// A function of D⁻¹, which in IC is real but for rounding.
    fn of_inverses(&self, cache: &mut Cache, function: fn(Vector) -> Vector) -> Result<Arc<Buffer>> {
        let (result, []) = cache.evaluate(self.factors.executor(), T::KIND, self.inverses.len(), |tape| {
            let inverses = tape.constant(&self.inverses);
            (function(if self.elimination.is_hermitian { inverses.re() } else { inverses }), [])
        })?;
        Ok(result)
    }

    /// One side with the pivots.
    fn part(&self, side: Side) -> Result<Csr<T>> {
        let pivots = self.of_inverses(&mut Cache::default(), |inverses| inverses.reciprocal())?;
        let part = self.factors.executor().cut(self.factors.erased(), side, &pivots)?;
        Ok(self.factors.derive(self.factors.shape(), part))
    }

    /// The share of D⁻¹ that goes to L.
    fn balance(&self) -> Result<Csr<T>> {
        let share = match self.elimination.is_hermitian {
            true => self.of_inverses(&mut Cache::default(), |inverses| inverses.sqrt())?,
            false => self.inverses.clone(),
        };
        let exec = self.factors.executor();
        Ok(Csr::new(exec, Csr::<T>::identity(exec, share.len())?.pattern().clone(), share))
    }
}
