//! Walks through a matrix on the host, line by line, and says where each entry goes.

use std::array::from_fn;
use std::ops::Range;

use super::{MAX_BLOCK, Split};

/// The entries that are worth a task.
pub const TASK: usize = 1 << 16;

/// A split with its arrays at hand.
#[derive(Clone, Copy)]
pub struct Lines<'a> {
    split: &'a Split,
    offsets: &'a [usize],
    columns: &'a [u32],
}

impl<'a> Lines<'a> {
    pub fn new(split: &'a Split) -> Self {
        Self { split, offsets: split.pattern.offsets().host(), columns: split.pattern.columns().host() }
    }

    /// The windows of each task.
    pub fn groups(self) -> impl Iterator<Item = Range<usize>> {
        let windows = self.split.windows();
        let size = (TASK * windows / self.columns.len()).max(1);
        (0..windows).step_by(size).map(move |first| first..windows.min(first + size))
    }

    /// The rows of a line if it is long, and otherwise none.
    pub fn long_rows(self, line: usize) -> Range<usize> {
        let Split { block, long_row, .. } = *self.split;
        let [first, end] = [line, line + 1].map(|line| (line * block).min(self.offsets.len() - 1));
        if self.offsets[end] - self.offsets[first] > long_row * block { first..end } else { 0..0 }
    }

    /// Visits the entries on diagonals, with the number of each one's, and the slots for the slices, with
    /// the first column of each and its entries in each row of the line.
    #[inline(always)]
    pub fn walk(
        self,
        line: usize,
        on_diagonal: impl FnMut(usize, usize),
        mut in_slice: impl FnMut(u32, &[Range<usize>]),
    ) {
        match self.split.block {
            1 => self.walk_row(line, on_diagonal, |entry| {
                in_slice(self.columns[entry], std::slice::from_ref(&(entry..entry + 1)));
            }),
            _ if self.long_rows(line).is_empty() => self.walk_blocks(line, in_slice),
            _ => {}
        }
    }

    /// A row past the end is empty.
    fn entries(self, row: usize) -> Range<usize> {
        if row + 1 < self.offsets.len() { self.offsets[row]..self.offsets[row + 1] } else { 0..0 }
    }

    #[inline(always)]
    fn walk_row(
        self,
        row: usize,
        mut on_diagonal: impl FnMut(usize, usize),
        mut in_slice: impl FnMut(usize),
    ) {
        let (Range { start, end }, offset) =
            (self.entries(row), |column: &u32| *column as isize - row as isize);
        let (diagonals, is_long, mut next) =
            (&self.split.diagonals[..], end - start > self.split.long_row, 0);
        // Most rows of a stencil have an entry on every diagonal, which takes no branch to see.
        let pairs = self.columns[start..end].iter().map(offset).zip(diagonals);
        if end - start == diagonals.len() && pairs.fold(true, |is_full, (a, &b)| is_full & (a == b)) {
            return (start..end).enumerate().for_each(|(diagonal, entry)| on_diagonal(diagonal, entry));
        }
        for (entry, offset) in (start..).zip(self.columns[start..end].iter().map(offset)) {
            while diagonals.get(next).is_some_and(|&diagonal| diagonal < offset) {
                next += 1;
            }
            if diagonals.get(next) == Some(&offset) {
                on_diagonal(next, entry);
                next += 1;
            } else if !is_long {
                in_slice(entry);
            }
        }
    }

    /// Merges the rows of a line.
    fn walk_blocks(self, line: usize, mut in_slice: impl FnMut(u32, &[Range<usize>])) {
        let (block, cols) = (self.split.block, self.split.pattern.shape().1);
        let mut rests: [_; MAX_BLOCK] = from_fn(|i| self.entries(line * block + i));
        let (mut parts, rests) = (rests.clone(), &mut rests[..block]);
        while let Some(least) = rests.iter().filter_map(|rest| self.columns[rest.clone()].first()).min() {
            let start = (least - least % block as u32) as usize;
            let is_inside = |column: &&u32| (**column as usize) < start + block;
            for (rest, part) in rests.iter_mut().zip(&mut parts) {
                let columns = &self.columns[rest.clone()];
                let is_full = columns.get(block - 1).filter(is_inside).is_some();
                let count = if is_full { block } else { columns.iter().take_while(is_inside).count() };
                *part = rest.start..rest.start + count;
                rest.start = part.end;
            }
            in_slice(start.min(cols - block) as u32, &parts[..block]);
        }
    }
}
