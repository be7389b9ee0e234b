//! The operator S·B⁻¹·S, where B has the diagonal blocks of SAS and S brings their diagonal to one.

use std::sync::Arc;

use super::{NAME, product};
use crate::buffer::{Buffer, View};
use crate::executor::Exec;
use crate::inverse::{Encoding, Inverses, Partition};
use crate::matrix::Csr;
use crate::operator::{LinOp, Operator, record_in};
use crate::precond::tunable::map;
use crate::precond::{AutoPreconditioner, Balanced, Preconditioner, Tunable};
use crate::scalar::{Kind, Scalar};
use crate::solver::Notes;
use crate::tape::plan::Fold;
use crate::tape::{Cache, Launch, Vector};
use crate::{Error, ErrorKind, Result};

/// Factors within this many ε of one are not worth a trip through memory.
const ROUNDING: f64 = 16.0;

#[derive(Clone)]
pub struct BlockInverse<T> {
    /// What it was made from, for its adjoint.
    source: (Csr<T>, Arc<Partition>, f64),
    jacobi: Operator<T>,
    /// B⁻¹ for vectors in single and in double precision.
    products: [Launch; 2],
    scales: Arc<Buffer>,
    /// What multiplies the vector before B⁻¹ and after it.
    outer: Option<[Arc<Buffer>; 2]>,
    notes: Notes,
}

impl<T: Scalar> BlockInverse<T> {
    pub fn new(a: &Csr<T>, partition: Arc<Partition>, accuracy: f64, cache: &mut Cache) -> Result<Self> {
        let (exec, jacobi) = (a.executor(), AutoPreconditioner.generate(&Operator::new(a.clone()), cache)?);
        let (scales, blocks) = (scales(a, &jacobi, cache)?, partition.blocks());
        let (_, (places, (headers, (words, notes)))) =
            cache.buffer(exec, T::KIND.double(), partition.entries, |cache, exact| {
                cache.buffer(exec, Kind::Usize, blocks + 1, |cache, places| {
                    cache.buffer(exec, Kind::U32, blocks, |cache, headers| {
                        let mut inverses =
                            Inverses { partition: &partition, exact, headers, places, words: None };
                        exec.invert_blocks(a.erased(), &scales, accuracy, &mut inverses)?;
                        let notes = census(a, &inverses, cache)?;
                        Ok((encode(exec, &mut inverses, cache)?, notes))
                    })
                })
            })?;
        let arrays = [partition.starts.clone(), places, headers, words];
        Ok(Self {
            products: [T::KIND.single(), T::KIND.double()]
                .map(|kind| product::launch(exec, kind, partition.rows, &arrays)),
            source: (a.clone(), partition, accuracy),
            outer: Some([scales.clone(), scales.clone()]),
            jacobi,
            scales,
            notes,
        })
    }
}

/// One over the root of each diagonal entry's modulus, or where that is unfit, of the row's largest.
fn scales<T: Scalar>(a: &Csr<T>, jacobi: &Operator<T>, cache: &mut Cache) -> Result<Arc<Buffer>> {
    if let Some(diagonal) = jacobi.inverse_diagonal() {
        return map(a.executor(), T::KIND.real(), &diagonal.inverse, cache, |it| it.abs().sqrt());
    }
    let (row_sizes, _) = a.row_sizes(cache)?;
    let (scales, []) = cache.evaluate(a.executor(), T::KIND.real(), a.shape().0, |tape| {
        let (diagonal, sizes) = (a.fold(tape, Fold::Diagonal).abs(), tape.constant(&row_sizes));
        let is_zero = sizes.filled(1.0) - diagonal / diagonal.or(1.0);
        ((diagonal + is_zero * sizes).sqrt().reciprocal(), [])
    })?;
    Ok(scales)
}

/// How many blocks have each precision, unless one is singular.
fn census<T: Scalar>(a: &Csr<T>, inverses: &Inverses, cache: &mut Cache) -> Result<Notes> {
    let (exec, mut counts) = (a.executor(), [0; 3]);
    for (block, &header) in exec.fetch::<u32>(inverses.headers)?.iter().enumerate() {
        match Encoding::of_header(header) {
            Encoding::Short(_) => counts[0] += 1,
            Encoding::Single => counts[1] += 1,
            Encoding::Double => counts[2] += 1,
            Encoding::Singular => {
                // This names an entry that is not finite.
                a.row_sizes(cache)?;
                let bounds = exec.download::<u32>(inverses.partition.starts.view().rows(block..block + 2))?;
                let (row, last) = (bounds[0] as usize, bounds[1] - 1);
                let message = format!(
                    "the block of rows {row} to {last}, counting from 0, is singular, so {NAME} cannot invert it; \
                     try other blocks, or reorder the rows"
                );
                return Err(Error::new(ErrorKind::ZeroPivot { row }, message));
            }
        }
    }
    let counts = ["blocks_in_16_bits", "blocks_in_32_bits", "blocks_in_64_bits"].into_iter().zip(counts);
    Ok(counts
        .filter(|count| count.1 > 0)
        .fold(Notes::new(), |notes, (key, count): (_, usize)| notes.with(key, count)))
}

fn encode(exec: &Exec, inverses: &mut Inverses, cache: &mut Cache) -> Result<Arc<Buffer>> {
    // The last number still holds the sum of an earlier scan.
    let end = inverses.places.len();
    exec.copy(View::of(&[0usize]), inverses.places.view_mut().rows(end - 1..end))?;
    let needed = *inverses.words.insert(exec.scan(inverses.places)?);
    // The precisions may change with each update, but the cache is to hold buffers of a few sizes only.
    let most = inverses.exact.len() * inverses.exact.kind().size() / size_of::<u32>();
    let len = needed.next_power_of_two().min(most).max(needed);
    Ok(cache.buffer(exec, Kind::U32, len, |_, words| exec.encode_blocks(inverses, words))?.0)
}

impl<T: Scalar> LinOp<T> for BlockInverse<T> {
    fn executor(&self) -> &Exec {
        self.jacobi.executor()
    }

    fn shape(&self) -> (usize, usize) {
        self.jacobi.shape()
    }

    fn record<'t>(&self, x: Vector<'t>) -> Vector<'t> {
        let (tape, rows, is_double) = (x.tape(), self.shape().0, x.kind().is_double());
        let scaled = |which: usize, v: Vector<'t>| {
            let kind = v.kind().or_complex(T::KIND.is_complex());
            self.outer.as_ref().map_or(v, |outer| (tape.constant(&outer[which]) * v).convert(kind))
        };
        let product = |x| tape.launch(&self.products[usize::from(is_double)], &[x], rows);
        scaled(1, record_in(Kind::scalar(is_double, T::KIND.is_complex()), rows, scaled(0, x), product))
    }

    fn adjoint_operator(&self) -> Result<Operator<T>> {
        let (a, partition, accuracy) = &self.source;
        Self::new(&a.adjoint()?, partition.clone(), *accuracy, &mut Cache::default()).map(Operator::new)
    }

    fn name(&self) -> &'static str {
        NAME
    }

    fn notes(&self) -> Notes {
        self.notes.clone()
    }

    fn tunable(&self) -> Option<&dyn Tunable<T>> {
        Some(self)
    }
}

impl<T: Scalar> Tunable<T> for BlockInverse<T> {
    fn jacobi(&self) -> &Operator<T> {
        &self.jacobi
    }

    /// Under a method that needs symmetry the solver's scaling is S, and only B⁻¹ is left.
    fn tune(&self, copy: &Balanced<T>, cache: &mut Cache) -> Result<Operator<T>> {
        fn over<'t>(scales: Vector<'t>, divisors: Option<&Arc<Buffer>>) -> Vector<'t> {
            divisors.map_or(scales, |divisors| scales / scales.tape().constant(divisors))
        }
        let (exec, rows) = (self.executor(), self.shape().0);
        let [distance] = cache.measure(exec, |tape| {
            let before = over(tape.constant(&self.scales), copy.left);
            [(before - before.filled(1.0)).largest()]
        })?;
        if copy.left.is_some() && distance <= ROUNDING * T::KIND.epsilon() {
            return Ok(Operator::new(Self { outer: None, ..self.clone() }));
        }
        // A common factor moves from one to the other, to keep both within the range of single precision.
        let mut side = |is_after: bool| {
            let result = cache.evaluate(exec, copy.kind, rows, |tape| {
                let scales = tape.constant(&self.scales);
                let unit = over(scales, copy.left).largest().unit_scale();
                (
                    if is_after {
                        1.0 / unit * over(scales, Some(copy.right))
                    } else {
                        unit * over(scales, copy.left)
                    },
                    [],
                )
            });
            result.map(|(factors, [])| factors)
        };
        Ok(Operator::new(Self { outer: Some([side(false)?, side(true)?]), ..self.clone() }))
    }
}
