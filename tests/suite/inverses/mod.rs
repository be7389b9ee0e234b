//! The preconditioners that are applied by products alone.

pub mod blocks;
pub mod polynomial;
pub mod solves;
pub mod triangles;

use crate::support::*;

/// A dominant matrix with rows of all lengths, one of them full.
fn ragged(kind: Kind, n: usize, hermitian: bool, seed: u64) -> Model {
    let links = Model::ragged((n, n), &mut Draw::fractions(kind, seed));
    dominant(&links, hermitian).map(|entry| rounded(kind, entry.2))
}

/// Each entry becomes a dense Hermitian block with so many rows. That keeps a matrix positive definite.
fn with_nodes(model: &Model, size: usize) -> Model {
    let block = move |(i, j, value): Entry| {
        let weight = move |k: usize| if k / size == k % size { 1.0 } else { 0.5 };
        (0..size * size).map(move |k| (i * size + k / size, j * size + k % size, weight(k) * value))
    };
    Model::new((model.shape.0 * size, model.shape.1 * size), model.entries.iter().copied().flat_map(block))
}
