//! A solver inside an ordering and a scaling: the method works on B, and the driver's checks on A.

use std::sync::Arc;

use super::Structure;
use super::problem::Choices;
use crate::Result;
use crate::buffer::Buffer;
use crate::error::require;
use crate::matrix::Csr;
use crate::operator::Operator;
use crate::reorder::{Reordering, Transform};
use crate::scalar::Scalar;
use crate::tape::Cache;

/// B, and the way to it.
pub(super) struct Reordered<T> {
    pub transform: Transform<T>,
    pub matrix: Csr<T>,
    /// The size of each row's largest entry, and the largest of all.
    pub row_sizes: Arc<Buffer>,
    pub largest: f64,
}

impl<T: Scalar> Reordered<T> {
    /// There is none if none was asked for. A preconditioner that is kept needs its transform `kept` too.
    pub fn new(
        a: &Operator<T>,
        choices: &Choices<T>,
        kept: Option<&Self>,
        cache: &mut Cache,
    ) -> Result<Option<Self>> {
        let structure = choices.method.as_ref().map_or(Structure::Square, |method| method.traits().matrix);
        require!(
            structure != Structure::Any || choices.reordering == Reordering::default(),
            "a least-squares method takes no ordering or scaling, as that would change what it minimizes"
        );
        let transform = match kept {
            Some(kept) => Some(kept.transform.clone()),
            None => Transform::new(&choices.reordering, a, structure != Structure::Square, cache)?,
        };
        let Some(transform) = transform else { return Ok(None) };
        let matrix = transform.apply(a, cache)?;
        let (row_sizes, largest) = matrix.row_sizes(cache)?;
        Ok(Some(Self { transform, matrix, row_sizes, largest }))
    }
}
