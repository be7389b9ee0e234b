//! The two sets of unknowns of a block preconditioner.

use crate::error::require;
use crate::matrix::Csr;
use crate::operator::check_permutation;
use crate::scalar::Scalar;
use crate::{Error, Result};

/// Which rows, and the columns of the same numbers, form the first block and which the second.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Split {
    /// These two sets, in the order given. Together they have each row once.
    Sets(Vec<usize>, Vec<usize>),
    /// So many rows come first, and the rest second.
    At(usize),
    /// The first block has the rows whose diagonal has the sign of the first that is not zero.
    ByDiagonal,
}

impl Split {
    pub(super) fn sets<T: Scalar>(&self, matrix: &Csr<T>) -> Result<[Vec<u32>; 2]> {
        let rows = matrix.shape().0;
        match self {
            Self::Sets(first, second) => {
                let given = first.len() + second.len();
                require!(
                    given == rows,
                    "the two index sets have {given} indices, but the matrix has {rows} rows"
                );
                check_permutation(&[&first[..], second].concat()).map_err(|error| {
                    Error::invalid(format!(
                        "one after the other, the index sets must have each row once, but {error}"
                    ))
                })?;
                Ok([first, second].map(|set| set.iter().map(|&row| row as u32).collect()))
            }
            &Self::At(split) => {
                require!(split <= rows, "split is {split}, but the matrix has {rows} rows");
                Ok([(0..split as u32).collect(), (split as u32..rows as u32).collect()])
            }
            Self::ByDiagonal => {
                let diagonal = matrix.diagonal()?.to_vec()?;
                let real = |row: &u32| diagonal[*row as usize].to_complex().re;
                let sign =
                    (0..rows as u32).map(|row| real(&row)).find(|&it| it != 0.0).map_or(0.0, f64::signum);
                Ok((0..rows as u32).partition(|row| sign * real(row) > 0.0).into())
            }
        }
    }
}
