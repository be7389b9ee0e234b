//! Direct solvers, ILUT, orderings, scalings and block preconditioners.

pub mod direct;
pub mod ilut;
pub mod orderings;
pub mod saddle;
pub mod wrapped;

use std::sync::{Arc, Mutex};

use wollemi::tape::Cache;

use crate::support::*;

fn shuffled(n: usize, seed: u64) -> Vec<usize> {
    let mut order: Vec<_> = (0..n).collect();
    fastrand::Rng::with_seed(seed).shuffle(&mut order);
    order
}

/// The same equations in another order, which empties the diagonal.
fn rows_shuffled(model: &Model, seed: u64) -> Model {
    let places = shuffled(model.shape.0, seed);
    Model::new(model.shape, model.entries.iter().map(|&(i, j, value)| (places[i], j, value)))
}

/// Row and column i times a power of two within 2^±`reach`.
fn spread(model: &Model, reach: i32, seed: u64) -> Model {
    let mut rng = fastrand::Rng::with_seed(seed);
    let factors: Vec<_> = (0..model.shape.0).map(|_| 2f64.powi(rng.i32(-reach..=reach))).collect();
    model.map(|(i, j, value)| factors[i] * value * factors[j])
}

/// About so many entries in each row, anywhere, under a dominant diagonal.
fn scattered(kind: Kind, n: usize, length: usize, hermitian: bool, seed: u64) -> Model {
    dominant(&Model::with_lengths(&vec![length; n], n, &mut Draw::fractions(kind, seed)), hermitian)
}

/// [A Bᴴ; B 0], where B has half as many rows as A, and full rank.
fn constrained(a: &Model, kind: Kind, seed: u64) -> Model {
    let (n, mut draw) = (a.shape.0, Draw::fractions(kind, seed));
    let b = (0..n / 2)
        .flat_map(|i| [(n + i, 2 * i, 2.0 + 0.5 * draw.value()), (n + i, (2 * i + 7) % n, draw.value())]);
    let b = Model::new((n + n / 2, n + n / 2), b).hermitian_part();
    Model::new(b.shape, a.entries.iter().copied().chain(b.entries))
}

/// The operator solves with the matrix, and its adjoint with that of the matrix, to so many ε of ‖|A||x|‖.
#[track_caller]
fn assert_inverts<T: Scalar>(inverse: &Operator<T>, model: &Model, roundings: f64) -> Result<()> {
    let model = model.map(|entry| rounded(T::KIND, entry.2));
    let b = Draw::fractions(T::KIND, 5).values(model.shape.0);
    for (inverse, model) in [(inverse.adjoint_operator()?, model.adjoint()), (inverse.clone(), model)] {
        let x = image(&inverse, &b)?;
        let tolerance = roundings * T::KIND.epsilon() * largest(&model.magnitudes(&x));
        assert!(tolerance.is_finite());
        assert_close(&model.times(&x), &b, tolerance, format_args!("{inverse:?}"));
    }
    Ok(())
}

/// No preconditioner, which notes each matrix that it is made for, and each pattern that is new to it.
#[derive(Clone, Default)]
struct Spy {
    matrices: Arc<Mutex<Vec<Model>>>,
    analyses: Arc<Mutex<usize>>,
}

impl Spy {
    fn last(&self) -> Model {
        self.matrices.lock().unwrap().last().expect("it has been followed").clone()
    }

    fn analyses(&self) -> usize {
        *self.analyses.lock().unwrap()
    }
}

impl<T: Scalar> Preconditioner<T> for Spy {
    fn generate(&self, a: &Operator<T>, cache: &mut Cache) -> Result<Operator<T>> {
        let matrix = a.matrix().expect("it has entries");
        self.matrices.lock().unwrap().push(Model::of(matrix)?);
        cache.analysis(matrix.pattern(), "spy", |_| {
            *self.analyses.lock().unwrap() += 1;
            Ok(())
        })?;
        Identity.generate(a, cache)
    }
}
