//! Sets of rows that share no entry.

use std::sync::Arc;

use super::{Permutation, Side, Triangle};
use crate::Result;
use crate::buffer::Buffer;
use crate::executor::Exec;
use crate::matrix::Csr;
use crate::scalar::{Kind, Scalar};
use crate::solver::require_square;
use crate::tape::Cache;

/// A colour for each row of a square matrix, such that no entry off the diagonal joins two rows of one colour.
///
/// Each row has the least colour that no earlier neighbour has. So a grid gets as few as it can: two for five
/// or seven points, and eight for 27. They are found in parallel, and are the same on every executor.
pub struct Colouring {
    exec: Exec,
    colours: Buffer,
    count: usize,
    pub(super) permutation: Arc<Permutation>,
}

impl Colouring {
    /// Colours the pattern of A + Aᵀ.
    pub fn new<T: Scalar>(a: &Csr<T>) -> Result<Self> {
        require_square(a)?;
        let (exec, rows) = (a.executor(), a.shape().0);
        let pattern = match a.has_symmetric_pattern()? {
            true => a.pattern().clone(),
            false => a.plus(&a.transpose()?)?.pattern().clone(),
        };
        let colours = exec.colour(&Triangle { pattern, side: Side::Lower, permutation: None })?;
        let (sorted, order) = exec.sort(&colours, rows)?;
        let last = exec.download::<u32>(sorted.view().rows(rows.saturating_sub(1)..rows))?;
        let count = last.first().map_or(0, |&colour| colour as usize + 1);
        let places = exec.sort(&order, rows)?.1;
        Ok(Self { exec: exec.clone(), colours, count, permutation: Arc::new(Permutation { order, places }) })
    }

    /// The number of colours.
    pub fn count(&self) -> usize {
        self.count
    }

    /// The colour of each row, counted from 0.
    pub fn colours(&self) -> Result<Vec<u32>> {
        self.exec.download(self.colours.view())
    }

    /// The rows by colour, and rising within each.
    pub fn order(&self) -> Result<Vec<usize>> {
        self.exec.download(self.permutation.order.view())
    }
}

impl<T: Scalar> Csr<T> {
    /// Whether each stored entry has its mirror image stored too.
    pub(crate) fn has_symmetric_pattern(&self) -> Result<bool> {
        let (exec, mut ones) = (self.executor(), self.executor().allocate(Kind::F32, self.entries())?);
        Cache::default().run(exec, &mut [ones.view_mut()], |tape| {
            let ones = tape.output(Kind::F32, self.entries());
            ones.set(ones.filled(1.0));
            []
        })?;
        Ok(exec.mirror_checksum(self.pattern(), &ones)? == 0)
    }
}

/// The least colour that is not among these. They are read once for each 64 colours.
#[inline]
pub fn first_free_colour(taken: impl Iterator<Item = u32> + Clone) -> u32 {
    let mut first = 0;
    loop {
        let mark = |marks: u64, colour: u32| marks | 1u64.unbounded_shl(colour.wrapping_sub(first));
        match taken.clone().fold(0, mark) {
            u64::MAX => first += u64::BITS,
            marks => return first + marks.trailing_ones(),
        }
    }
}
