//! The small triangular system through which GMRES and GCR form x.

use crate::scalar::Kind;
use crate::tape::{Array, IntoNumber, Number, Tape};

/// The most columns: it has half their square in numbers.
pub const MAX_COLUMNS: usize = 5000;

/// An upper triangular matrix, column by column.
#[derive(Clone, Copy)]
pub struct UpperTriangle<'t> {
    tape: &'t Tape,
    entries: Array<'t>,
}

impl<'t> UpperTriangle<'t> {
    pub fn new(tape: &'t Tape, kind: Kind, columns: usize) -> Self {
        Self { tape, entries: tape.array(kind, columns * (columns + 1) / 2) }
    }

    pub fn set(self, row: Number<'t>, column: Number<'t>, value: impl IntoNumber<'t>) {
        self.entries.set(position(row, column), value);
    }

    /// Solves with the first `size` rows and columns, in place.
    pub fn solve(self, g: Array<'t>, size: Number<'t>) {
        let at = |row, column| self.entries.at(position(row, column));
        self.tape.for_each(0, size, |back| {
            let row = size - back - 1;
            let rest = g.at(row).fold(row + 1, size, |rest, column| rest - at(row, column) * g.at(column));
            g.set(row, rest / at(row, row));
        });
    }
}

fn position<'t>(row: Number<'t>, column: Number<'t>) -> Number<'t> {
    column * (column + 1) / 2 + row
}
