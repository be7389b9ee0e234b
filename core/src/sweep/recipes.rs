//! Permuted matrices and triangular parts, on the host.

use super::{Permutation, Side};
use crate::Result;
use crate::algebra::Sparse;
use crate::algebra::rows::{Recipe, Rows};
use crate::buffer::Buffer;
use crate::matrix::Pattern;
use crate::scalar::Scalar;

pub struct Permuted<'a> {
    offsets: &'a [usize],
    columns: &'a [u32],
    order: &'a [usize],
    places: &'a [usize],
}

impl<'a> Permuted<'a> {
    pub fn new(pattern: &'a Pattern, Permutation { order, places }: &'a Permutation) -> Self {
        let (offsets, columns) = (pattern.offsets().host(), pattern.columns().host());
        Self { offsets, columns, order: order.host(), places: places.host() }
    }
}

impl Recipe for Permuted<'_> {
    type Value = usize;
    /// A row's new columns, each above the entry's place in the old row.
    type Scratch = Vec<u64>;

    fn rows(&self) -> usize {
        self.order.len()
    }

    /// As if the rows had not moved.
    fn work_before(&self, row: usize) -> usize {
        self.offsets[row]
    }

    fn scratch(&self) -> Result<Vec<u64>> {
        Ok(Vec::new())
    }

    fn length(&self, row: usize, _: &mut Vec<u64>) -> usize {
        self.offsets[self.order[row] + 1] - self.offsets[self.order[row]]
    }

    fn fill(&self, row: usize, keys: &mut Vec<u64>, columns: &mut [u32], origins: &mut [usize]) {
        let first = self.offsets[self.order[row]];
        let old = self.columns[first..][..columns.len()].iter().zip(0..);
        keys.clear();
        keys.extend(old.map(|(&column, place)| (self.places[column as usize] as u64) << 32 | place));
        keys.sort_unstable();
        for ((column, origin), &key) in columns.iter_mut().zip(origins).zip(&*keys) {
            (*column, *origin) = ((key >> 32) as u32, first + key as u32 as usize);
        }
    }
}

pub struct Cut<'a, T> {
    a: Rows<'a, T>,
    side: Side,
    diagonal: &'a [T],
}

impl<'a, T: Scalar> Cut<'a, T> {
    pub fn new(a: Sparse<'a>, side: Side, diagonal: &'a Buffer) -> Self {
        Self { a: Rows::new(a), side, diagonal: diagonal.host() }
    }
}

impl<T: Scalar> Recipe for Cut<'_, T> {
    type Value = T;
    type Scratch = ();

    fn rows(&self) -> usize {
        self.diagonal.len()
    }

    fn work_before(&self, row: usize) -> usize {
        self.a.offsets[row]
    }

    fn scratch(&self) -> Result<()> {
        Ok(())
    }

    fn length(&self, row: usize, (): &mut ()) -> usize {
        self.side.of(row, self.a.columns(row)).len() + 1
    }

    fn fill(&self, row: usize, (): &mut (), columns: &mut [u32], values: &mut [T]) {
        let own = self.side.of(row, self.a.columns(row));
        let (first, middle) = if self.side == Side::Lower { (0, own.len()) } else { (1, 0) };
        columns[first..][..own.len()].copy_from_slice(&self.a.columns(row)[own.clone()]);
        values[first..][..own.len()].copy_from_slice(&self.a.values(row)[own]);
        (columns[middle], values[middle]) = (row as u32, self.diagonal[row]);
    }
}
