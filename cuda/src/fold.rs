//! What a fold needs beside the matrix: the host's side of `csr.cuh` and `packed.cuh`.

use std::sync::Arc;

use wollemi_core::Result;
use wollemi_core::buffer::Buffer;
use wollemi_core::packing::{Arrangement, SLICES_PER_WINDOW};
use wollemi_core::scalar::Kind;
use wollemi_core::tape::plan::Layout;

use crate::device::Device;
use crate::memory::Allocation;

/// Entries plus rows in a warp's tile: at most `LONG_ROW` of `csr.cuh`. A small matrix has smaller
/// tiles, which each take one trip to memory.
const TILE_COST: usize = 512;
const SMALL_TILE_COST: usize = 256;
const SMALL_MATRIX: usize = 1 << 21;
/// As in `csr.cuh`.
const HUGE_ROW: usize = 2048;
const PIECE: usize = 512;
/// Bytes that hold a result of any kind.
const ANY_RESULT: usize = 16;

/// The functions that may run, each as a kernel of its own, before a pass that opens with this layout.
pub fn phases(layout: &Layout) -> &'static [&'static str] {
    match layout {
        Layout::Csr(_) | Layout::Coo(..) => &["sum_pieces"],
        Layout::Packed(_) => &[],
    }
}

/// A layout, analysed.
pub struct Analysis {
    pub layout: Layout,
    form: Form,
}

enum Form {
    Csr { tile_rows: Buffer, pieces: Option<(Buffer, Allocation)> },
    Packed { arrangement: Arc<Arrangement>, diagonals: Buffer },
}

impl Analysis {
    pub fn new(device: &Arc<Device>, layout: &Layout) -> Result<Self> {
        let form = match layout {
            Layout::Csr(pattern) | Layout::Coo(pattern, _) => {
                let (words, entries) = (device.pattern(pattern)?, pattern.entries());
                let total = entries + pattern.shape().0;
                let cost = if total <= SMALL_MATRIX { SMALL_TILE_COST } else { TILE_COST };
                let tiles = total.div_ceil(cost);
                let cuts = [&words[..], &[cost as u64, tiles as u64]].concat();
                // SAFETY: a pattern is valid, and the kernel writes one row more than there are tiles.
                let tile_rows = unsafe { device.tabulate("cut_tiles", Kind::U32, tiles + 1, &cuts)? };
                let mut pieces = None;
                if pattern.shape().1.min(entries) > HUGE_ROW {
                    let (rows, found) =
                        (device.allocate(Kind::U32, entries / PIECE)?, device.allocate(Kind::U32, 1)?);
                    let words =
                        [&words[..], &[device.start(&rows, Kind::U32)?, device.start(&found, Kind::U32)?]];
                    // SAFETY: there is room for the row of each piece.
                    unsafe { device.primitive("find_pieces", rows.len(), &words.concat())? };
                    pieces = (device.read_one::<u32>(&found)? != 0)
                        .then_some((rows, Allocation::new(device, 0, 0)?));
                }
                Form::Csr { tile_rows, pieces }
            }
            Layout::Packed(arrangement) => {
                let mut diagonals = arrangement.diagonals.clone();
                diagonals.sort_by_key(|diagonal| diagonal.offset.abs());
                let places =
                    diagonals.iter().flat_map(|it| [it.offset, 2 * it.start + isize::from(it.mirrored)]);
                let diagonals = device.table(places)?;
                Form::Packed { arrangement: arrangement.clone(), diagonals }
            }
        };
        Ok(Self { layout: layout.clone(), form })
    }

    /// The warps that the pass can use.
    pub fn tiles(&self, rows_per_thread: usize) -> usize {
        match &self.form {
            Form::Csr { tile_rows, .. } => tile_rows.len() - 1,
            Form::Packed { arrangement, .. } => {
                arrangement.packing.split.windows() * SLICES_PER_WINDOW / rows_per_thread
            }
        }
    }

    /// Whether some rows are so long that tiles differ much in time.
    pub fn is_uneven(&self) -> bool {
        matches!(self.form, Form::Csr { pieces: Some(_), .. })
    }

    /// The warps that each of the [`phases`] can use, if those are needed.
    pub fn phase_tiles(&self) -> Vec<usize> {
        match &self.form {
            Form::Csr { pieces, .. } => pieces.iter().map(|(rows, _)| rows.len()).collect(),
            Form::Packed { .. } => Vec::new(),
        }
    }

    /// Makes room for this many columns.
    pub fn reserve(&mut self, columns: usize) -> Result<()> {
        match &mut self.form {
            Form::Csr { pieces: None, .. } | Form::Packed { .. } => Ok(()),
            Form::Csr { pieces: Some((rows, sums)), .. } => sums.reserve(rows.len() * columns, ANY_RESULT),
        }
    }

    /// Appends the layout's struct to a kernel's parameters.
    pub fn describe(&self, device: &Device, words: &mut Vec<u64>) -> Result<()> {
        words.extend(device.pattern(self.layout.pattern())?);
        match &self.form {
            Form::Csr { tile_rows, pieces } => {
                words.extend([device.start(tile_rows, Kind::U32)?, tile_rows.len() as u64 - 1]);
                words.extend(match pieces {
                    Some((rows, sums)) => [device.start(rows, Kind::U32)?, sums.address()],
                    None => [0, 0],
                });
            }
            Form::Packed { arrangement, diagonals } => {
                let ((rows, cols), all) = (self.layout.pattern().shape(), &arrangement.diagonals);
                let [lowest, highest] = [all.first(), all.last()].map(|it| it.map_or(0, |it| it.offset));
                let interior =
                    [0usize.saturating_add_signed(-lowest), rows.min(cols.saturating_add_signed(-highest))];
                words.extend(device.slices(&arrangement.packing.slices)?);
                words.extend([
                    cols as u64,
                    arrangement.slices_start as u64,
                    device.address(diagonals.view())?,
                ]);
                words.extend([all.len(), interior[0], interior[1]].map(|count| count as u64));
            }
        }
        Ok(())
    }
}
