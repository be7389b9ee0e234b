//! An approximate inverse that is a product of sparse triangles.

use std::sync::Arc;

use super::tunable::{Chain, map};
use super::{AutoPreconditioner, Balanced, Preconditioner, Tunable};
use crate::buffer::Buffer;
use crate::executor::Exec;
use crate::inverse::Shape;
use crate::matrix::{Csr, Transposition};
use crate::operator::{LinOp, Operator};
use crate::packing::Shortcuts;
use crate::scalar::Scalar;
use crate::solver::Notes;
use crate::tape::plan::Fold;
use crate::tape::{Cache, Vector};
use crate::{Error, ErrorKind, Result};

/// Beyond this power the rows of any mesh are as long as they may be.
pub(super) const MAX_POWER: usize = 8;

pub(super) struct Factored<T> {
    name: &'static str,
    notes: Notes,
    /// At least one, in the order in which they act. None has a zero on its diagonal.
    factors: Vec<Csr<T>>,
    jacobi: Operator<T>,
}

impl<T: Scalar> Factored<T> {
    /// The product of the factors, as a preconditioner for `a`.
    pub fn operator(
        (name, notes): (&'static str, Notes),
        factors: Vec<Csr<T>>,
        a: &Operator<T>,
        cache: &mut Cache,
    ) -> Result<Operator<T>> {
        let notes = notes.with(Notes::FACTOR_ENTRIES, factors.iter().map(Csr::entries).sum::<usize>());
        Ok(Operator::new(Self { name, notes, factors, jacobi: AutoPreconditioner.generate(a, cache)? }))
    }
}

/// The triangle whose values `fill` writes. If one is not finite, the error has what `fault` says of its row.
pub(super) fn triangle<T: Scalar>(
    exec: &Exec,
    shape: &Shape,
    cache: &mut Cache,
    fill: impl FnOnce(&mut Buffer) -> Result<()>,
    fault: impl FnOnce(usize) -> String,
) -> Result<Csr<T>> {
    let (values, ()) = cache.buffer(exec, T::KIND, shape.pattern.entries(), |_, values| fill(values))?;
    let [largest] = cache.measure(exec, |tape| [tape.constant(&values).largest()])?;
    let triangle = Csr::<T>::new(exec, shape.pattern.clone(), values);
    if largest.is_finite() {
        return Ok(triangle);
    }
    let entry = triangle.values()?.iter().take_while(|value| value.modulus().is_finite()).count();
    let row = triangle.offsets()?.partition_point(|&offset| offset <= entry) - 1;
    Err(Error::new(ErrorKind::ZeroPivot { row }, fault(row)))
}

/// G, and then Gᴴ.
pub(super) fn with_adjoint<T: Scalar>(g: Csr<T>, cache: &mut Cache) -> Result<Vec<Csr<T>>> {
    let adjoint = cache.analysis(g.pattern(), (), |_| Transposition::new(&g))?.adjoint(&g, cache)?;
    Ok(vec![g, adjoint])
}

impl<T: Scalar> LinOp<T> for Factored<T> {
    fn executor(&self) -> &Exec {
        self.jacobi.executor()
    }

    fn shape(&self) -> (usize, usize) {
        self.jacobi.shape()
    }

    fn record<'t>(&self, x: Vector<'t>) -> Vector<'t> {
        self.factors.iter().fold(x, |x, factor| factor.record(x))
    }

    fn adjoint_operator(&self) -> Result<Operator<T>> {
        let factors = self.factors.iter().rev().map(Csr::adjoint).collect::<Result<_>>()?;
        let jacobi = self.jacobi.adjoint_operator()?;
        Ok(Operator::new(Self { name: self.name, notes: self.notes.clone(), factors, jacobi }))
    }

    fn name(&self) -> &'static str {
        self.name
    }

    fn notes(&self) -> Notes {
        self.notes.clone()
    }

    fn tunable(&self) -> Option<&dyn Tunable<T>> {
        Some(self)
    }
}

impl<T: Scalar> Tunable<T> for Factored<T> {
    fn jacobi(&self) -> &Operator<T> {
        &self.jacobi
    }

    /// Each factor but the last hands its diagonal on to the next. So it stores none, and all entries are
    /// of a size that single precision holds.
    fn tune(&self, copy: &Balanced<T>, cache: &mut Cache) -> Result<Operator<T>> {
        let (exec, (last, others)) = (self.executor(), self.factors.split_last().expect("there is a factor"));
        let invert =
            |scales: &Arc<Buffer>, cache: &mut Cache| map(exec, T::KIND, scales, cache, |it| it.reciprocal());
        let shortcuts = |unit_diagonal| Shortcuts { hermitian: false, unit_diagonal };
        let mut chain = Chain::new(last, copy.kind);
        let mut of_columns = copy.left.map(|left| invert(left, cache)).transpose()?;
        for factor in others {
            let (diagonal, []) = cache.evaluate(exec, T::KIND, factor.shape().0, |tape| {
                let diagonal = factor.fold(tape, Fold::Diagonal);
                (of_columns.as_ref().map_or(diagonal, |scales| diagonal * tape.constant(scales)), [])
            })?;
            let of_rows = invert(&diagonal, cache)?;
            chain = chain.then(factor, [Some(&of_rows), of_columns.as_ref()], shortcuts(true), cache)?;
            of_columns = Some(diagonal);
        }
        let of_rows = invert(copy.right, cache)?;
        chain.then(last, [Some(&of_rows), of_columns.as_ref()], shortcuts(false), cache).map(Operator::new)
    }
}
