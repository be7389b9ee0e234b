//! The operator behind triangular solves, Gauss-Seidel and incomplete factors.

use std::sync::{Arc, OnceLock};

use super::{Permutation, Side, Sweep, Triangle};
use crate::Result;
use crate::buffer::Buffer;
use crate::executor::Exec;
use crate::matrix::{Csr, Transposition};
use crate::operator::{LinOp, Operator, record_in};
use crate::scalar::{Kind, Scalar};
use crate::solver::Notes;
use crate::tape::{Cache, SharedCache, Vector};

/// Single precision serves if no scale is further than this factor from 1. Squares then stay in its range.
const SINGLE_RANGE: f64 = 1e15;

/// The analysed triangles of a pattern: one, or the lower and then the upper.
pub struct Sweeps {
    sides: &'static [Side],
    permutation: Option<Arc<Permutation>>,
    pub each: Vec<Arc<dyn Sweep>>,
    /// For what is made only when it is first needed: each precision's values, and the adjoint.
    cache: SharedCache,
}

impl Sweeps {
    pub const LOWER: &[Side] = &[Side::Lower];
    pub const UPPER: &[Side] = &[Side::Upper];
    pub const BOTH: &[Side] = &[Side::Lower, Side::Upper];

    /// Those of a square matrix, which has resulted from the permutation if there is one.
    pub fn of<T: Scalar>(
        matrix: &Csr<T>,
        sides: &'static [Side],
        permutation: Option<&Arc<Permutation>>,
        cache: &mut Cache,
    ) -> Result<Arc<Self>> {
        cache.analysis(matrix.pattern(), sides, |_| {
            let (pattern, permutation) = (matrix.pattern(), permutation.cloned());
            let analyse = |&side: &Side| {
                let triangle = Triangle { pattern: pattern.clone(), side, permutation: permutation.clone() };
                matrix.executor().analyse(&triangle)
            };
            let each = sides.iter().map(analyse).collect::<Result<_>>()?;
            Ok(Self { sides, permutation, each, cache: SharedCache::default() })
        })
    }

    pub fn permutation(&self) -> Option<&Permutation> {
        self.permutation.as_deref()
    }
}

/// With a diagonal S and a matrix's triangles L and U, this is w(I + SU)⁻¹(I + SL)⁻¹S, or that with one
/// triangle alone. S is applied beforehand, so no row of a sweep waits for a division.
#[derive(Clone)]
pub struct Substitution<T> {
    name: &'static str,
    notes: Notes,
    matrix: Csr<T>,
    sweeps: Arc<Sweeps>,
    /// S, in the order of the vectors. Without it, it is the identity.
    scales: Option<Arc<Buffer>>,
    weight: f64,
    has_single: bool,
    is_hermitian: bool,
    /// In single and in double precision.
    stored: Arc<[OnceLock<Stored>; 2]>,
}

struct Stored {
    /// wS
    scales: Option<Arc<Buffer>>,
    triangles: Vec<Arc<Buffer>>,
}

impl<T: Scalar> Substitution<T> {
    pub fn new(
        (name, notes): (&'static str, Notes),
        matrix: Csr<T>,
        sweeps: Arc<Sweeps>,
        scales: Option<Arc<Buffer>>,
        cache: &mut Cache,
    ) -> Result<Self> {
        let extremes = scales.as_ref().map_or(Ok([1.0; 2]), |scales| {
            cache.measure(matrix.executor(), |tape| {
                let scales = tape.constant(scales);
                [scales.largest(), scales.reciprocal().largest()]
            })
        })?;
        let has_single = extremes.iter().all(|&extreme| extreme <= SINGLE_RANGE);
        let stored = Arc::default();
        Ok(Self { name, notes, matrix, sweeps, scales, weight: 1.0, has_single, is_hermitian: false, stored })
    }

    /// Sets w, which needs scales.
    pub fn weighted(self, weight: f64) -> Self {
        Self { weight, ..self }
    }

    /// Lets it stand for its adjoint.
    pub fn hermitian(self, is_hermitian: bool) -> Self {
        Self { is_hermitian, ..self }
    }

    fn store(&self, kind: Kind, cache: &mut Cache) -> Result<Stored> {
        let (exec, rows) = (self.matrix.executor(), self.matrix.shape().0);
        let scales = match &self.scales {
            Some(scales) => scales.clone(),
            None => {
                cache.evaluate(exec, T::KIND, rows, |tape| (tape.vector(T::KIND, rows).filled(1.0), []))?.0
            }
        };
        let fill = |sweep: &Arc<dyn Sweep>| {
            let fill = |_: &mut Cache, stored: &mut Buffer| sweep.fill(self.matrix.buffer(), &scales, stored);
            Ok(cache.buffer(exec, kind, sweep.stored_len(), fill)?.0)
        };
        let triangles = self.sweeps.each.iter().map(fill).collect::<Result<_>>()?;
        let scales = match &self.scales {
            Some(scales) if (kind, self.weight) != (T::KIND, 1.0) => {
                Some(cache.evaluate(exec, kind, rows, |tape| (self.weight * tape.constant(scales), []))?.0)
            }
            others => others.clone(),
        };
        Ok(Stored { scales, triangles })
    }

    /// It has the same form, on the adjoint matrix with the conjugate scales.
    fn adjoint(&self, cache: &mut Cache) -> Result<Self> {
        let exec = self.executor();
        let transposition =
            cache.analysis(self.matrix.pattern(), (), |_| Transposition::new(&self.matrix))?;
        let matrix = transposition.adjoint(&self.matrix, cache)?;
        let sides = match self.sweeps.sides {
            [Side::Lower] => Sweeps::UPPER,
            [Side::Upper] => Sweeps::LOWER,
            both => both,
        };
        let sweeps = Sweeps::of(&matrix, sides, self.sweeps.permutation.as_ref(), cache)?;
        let conjugate = |scales: &Arc<Buffer>| {
            cache.evaluate(exec, T::KIND, scales.len(), |tape| (tape.constant(scales).conj(), []))
        };
        let scales = self.scales.as_ref().map(conjugate).transpose()?.map(|(scales, [])| scales);
        Ok(Self { matrix, sweeps, scales, stored: Arc::default(), ..self.clone() })
    }

    fn stored(&self, kind: Kind) -> Result<&Stored> {
        let slot = &self.stored[usize::from(kind.is_double())];
        match slot.get() {
            Some(stored) => Ok(stored),
            None => self
                .sweeps
                .cache
                .with(|cache| self.store(kind, cache))
                .map(|stored| slot.get_or_init(|| stored)),
        }
    }
}

impl<T: Scalar> LinOp<T> for Substitution<T> {
    fn executor(&self) -> &Exec {
        self.matrix.executor()
    }

    fn shape(&self) -> (usize, usize) {
        self.matrix.shape()
    }

    fn record<'t>(&self, x: Vector<'t>) -> Vector<'t> {
        let kind = if self.has_single && !x.kind().is_double() { T::KIND.single() } else { T::KIND };
        let Stored { scales, triangles } = match self.stored(kind) {
            Ok(stored) => stored,
            Err(error) => {
                x.tape().expect(false, error);
                return x;
            }
        };
        record_in(kind, self.shape().0, x, |b| {
            let b = scales.as_ref().map_or(b, |scales| b.tape().constant(scales) * b);
            let sweeps = self.sweeps.each.iter().zip(triangles).filter(|(_, stored)| !stored.is_empty());
            sweeps.fold(b, |b, (sweep, stored)| sweep.clone().record(stored, b))
        })
    }

    fn adjoint_operator(&self) -> Result<Operator<T>> {
        match self.is_hermitian {
            true => Ok(Operator::new(self.clone())),
            false => self.sweeps.cache.with(|cache| self.adjoint(cache)).map(Operator::new),
        }
    }

    fn name(&self) -> &'static str {
        self.name
    }

    fn notes(&self) -> Notes {
        self.notes.clone()
    }

    fn single_precision_elements(&self) -> Option<usize> {
        let entries = self.sweeps.each.iter().map(|sweep| sweep.entries() + 2 * self.shape().0);
        self.has_single.then(|| entries.sum())
    }
}
