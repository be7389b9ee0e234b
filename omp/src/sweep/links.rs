//! Which rows each row of a triangle waits for.

use std::ops::Range;

use rayon::prelude::*;
use wollemi_core::Result;
use wollemi_core::buffer::Buffer;
use wollemi_core::executor::Allocator;
use wollemi_core::scalar::Kind;
use wollemi_core::sweep::{Side, Triangle};

use super::prefetch;
use crate::Omp;

/// Rows that are worth a task of an analysis.
pub const CHUNK: usize = 1 << 14;

/// What one trip through a pattern finds.
pub struct Lengths {
    /// Each row's entries in the triangle.
    of_rows: Buffer,
    pub entries: usize,
    /// How far the whole pattern reaches below its diagonal, and above.
    pub band: [usize; 2],
}

/// A triangle with its arrays at hand. A row's *turn* is its place in a serial sweep.
#[derive(Clone, Copy)]
pub struct Links<'a> {
    pub offsets: &'a [usize],
    pub all_columns: &'a [u32],
    pub lengths: &'a [u32],
    pub entries: usize,
    /// How far back a row can wait.
    pub reach: usize,
    is_upper: bool,
}

impl<'a> Links<'a> {
    pub fn measure(triangle: &Triangle) -> Result<Lengths> {
        let (offsets, columns) = arrays(triangle);
        let mut of_rows = Omp.allocate(Kind::U32, triangle.rows())?;
        let measure = |(chunk, lengths): (usize, &mut [u32])| {
            let (mut entries, mut band) = (0, [0; 2]);
            for (row, length) in (chunk * CHUNK..).zip(lengths) {
                let columns = &columns[offsets[row]..offsets[row + 1]];
                let (Some(&first), Some(&last)) = (columns.first(), columns.last()) else { continue };
                *length = triangle.side().of(row, columns).len() as u32;
                entries += *length as usize;
                band[0] = band[0].max(row.saturating_sub(first as usize));
                band[1] = band[1].max((last as usize).saturating_sub(row));
            }
            (entries, band)
        };
        let chunks = of_rows.host_mut().par_chunks_mut(CHUNK).enumerate().map(measure);
        let (entries, band) =
            chunks.reduce(Default::default, |a, b| (a.0 + b.0, [0, 1].map(|side| a.1[side].max(b.1[side]))));
        Ok(Lengths { of_rows, entries, band })
    }

    /// The lengths must be this triangle's.
    pub fn new(triangle: &'a Triangle, Lengths { of_rows, entries, band }: &'a Lengths) -> Self {
        let ((offsets, all_columns), is_upper) = (arrays(triangle), triangle.side() == Side::Upper);
        let reach = band[usize::from(is_upper)];
        Self { offsets, all_columns, lengths: of_rows.host(), entries: *entries, reach, is_upper }
    }

    pub fn rows(self) -> usize {
        self.lengths.len()
    }

    /// The turn of a row, and the row of a turn.
    #[inline(always)]
    pub fn flip(self, index: u32) -> u32 {
        if self.is_upper { self.rows() as u32 - 1 - index } else { index }
    }

    /// The same for a range of them.
    pub fn flip_all(self, range: Range<usize>) -> Range<usize> {
        if self.is_upper { self.rows() - range.end..self.rows() - range.start } else { range }
    }

    /// Asks for a block's part of an array with an element for each entry, and for all that leads there.
    pub fn prefetch<E>(self, of_entries: &[E], block: &Range<usize>) {
        prefetch(self.offsets.as_ptr(), block);
        prefetch(self.lengths.as_ptr(), block);
        prefetch(of_entries.as_ptr(), &(self.offsets[block.start]..self.offsets[block.end]));
    }

    /// Where a row's entries lie in the pattern.
    #[inline(always)]
    pub fn span(self, row: u32) -> Range<usize> {
        let (row, len) = (row as usize, self.lengths[row as usize] as usize);
        let start = if self.is_upper { self.offsets[row + 1] - len } else { self.offsets[row] };
        start..start + len
    }

    #[inline(always)]
    pub fn columns(self, row: u32) -> &'a [u32] {
        &self.all_columns[self.span(row)]
    }

    /// The turns that a turn waits for.
    #[inline(always)]
    pub fn awaited(self, turn: usize) -> impl DoubleEndedIterator<Item = usize> {
        self.columns(self.flip(turn as u32)).iter().map(move |&column| self.flip(column) as usize)
    }

    /// The entries of the row with this turn.
    #[inline(always)]
    pub fn length(self, turn: usize) -> usize {
        self.lengths[self.flip(turn as u32) as usize] as usize
    }
}

fn arrays(triangle: &Triangle) -> (&[usize], &[u32]) {
    (triangle.pattern().offsets().host(), triangle.pattern().columns().host())
}
