//! Scan, sort and their relatives: the host's side of `primitives.cu`.

use std::sync::Arc;

use wollemi_core::Result;
use wollemi_core::buffer::{Buffer, ViewMut};
use wollemi_core::executor::Primitives;
use wollemi_core::matrix::Pattern;
use wollemi_core::scalar::{Element, Kind};

use crate::Cuda;
use crate::device::Device;
use crate::launch::{BLOCK, Launch, WARP};
use crate::memory::Allocation;

/// As in `primitives.cu`.
const SEGMENT: usize = 2048;
const DIGIT_BITS: u32 = 8;
/// As in `scan.cuh`: the counts of a block, and the bytes of its notice.
const SCAN_TILE: usize = 16 * BLOCK;
const NOTICE: usize = 16;

impl Device {
    /// Launches a kernel of `primitives.cu` with at least this many threads.
    ///
    /// # Safety
    /// As for [`Launch::run`].
    pub unsafe fn primitive(&self, name: &'static str, threads: usize, words: &[u64]) -> Result<()> {
        // SAFETY: the contract is the same.
        unsafe {
            Launch { kernel: self.primitive_kernel(name)?, blocks: threads.div_ceil(BLOCK), words }.run(self)
        }
    }

    /// Where a buffer starts, after making sure of what it holds.
    pub fn start(&self, buffer: &Buffer, kind: Kind) -> Result<u64> {
        assert_eq!(buffer.kind(), kind);
        self.address(buffer.view())
    }

    /// A `Pattern` of `fold.cuh`.
    pub fn pattern(&self, pattern: &Pattern) -> Result<[u64; 4]> {
        let (offsets, columns) =
            (self.start(pattern.offsets(), Kind::Usize)?, self.start(pattern.columns(), Kind::U32)?);
        Ok([offsets, columns, pattern.shape().0 as u64, pattern.entries() as u64])
    }

    /// The element of a buffer that has only one.
    pub fn read_one<E: Element>(self: &Arc<Self>, buffer: &Buffer) -> Result<E> {
        let mut element = [E::default()];
        self.copy(buffer.view(), ViewMut::of(&mut element)).map(|()| element[0])
    }

    /// Scans in place, and returns a buffer with the total.
    fn scan(self: &Arc<Self>, counts: &mut Buffer) -> Result<Buffer> {
        let (len, tiles) = (counts.len(), counts.len().div_ceil(SCAN_TILE));
        let (notices, total) = (Allocation::new(self, tiles, NOTICE)?, self.allocate(Kind::Usize, 1)?);
        let words = [
            self.start(counts, Kind::Usize)?,
            len as u64,
            notices.address(),
            self.start(&total, Kind::Usize)?,
        ];
        // SAFETY: there is a notice for each tile, and a whole buffer is aligned for pairs.
        unsafe { self.primitive("scan", tiles * BLOCK, &words) }.map(|()| total)
    }

    /// Sorts by one digit. Without origins, each key's is its position.
    fn deal(
        self: &Arc<Self>,
        keys: &Buffer,
        origins: Option<&Buffer>,
        shift: u32,
    ) -> Result<(Buffer, Buffer)> {
        let (kind, len, segments) = (keys.kind(), keys.len(), keys.len().div_ceil(SEGMENT));
        assert!(matches!(kind, Kind::U32 | Kind::Usize));
        let name = if kind == Kind::U32 { "deal_4" } else { "deal_8" };
        let mut places = self.allocate(Kind::Usize, segments << DIGIT_BITS)?;
        let sorted = (self.allocate(kind, len)?, self.allocate(Kind::Usize, len)?);
        let origins = origins.map_or(Ok(0), |origins| self.start(origins, Kind::Usize))?;
        let mut words = [
            self.start(keys, kind)?,
            origins,
            len as u64,
            shift.into(),
            self.start(&places, Kind::Usize)?,
            0,
            0,
        ];
        // SAFETY: there is a place for each digit of each segment, and the scanned counts add up to `len`.
        unsafe {
            self.primitive(name, segments * WARP, &words)?;
            self.scan(&mut places)?;
            (words[5], words[6]) = (self.start(&sorted.0, kind)?, self.start(&sorted.1, Kind::Usize)?);
            self.primitive(name, segments * WARP, &words).map(|()| sorted)
        }
    }

    /// Has a kernel with one thread for each element fill a new buffer, which is its last parameter.
    ///
    /// # Safety
    /// As for [`Launch::run`], for the other parameters.
    pub unsafe fn tabulate(
        self: &Arc<Self>,
        name: &'static str,
        kind: Kind,
        len: usize,
        words: &[u64],
    ) -> Result<Buffer> {
        let result = self.allocate(kind, len)?;
        // SAFETY: the contract is the same.
        unsafe { self.primitive(name, len, &[words, &[self.start(&result, kind)?]].concat()) }
            .map(|()| result)
    }
}

impl Primitives for Cuda {
    fn scan(&self, counts: &mut Buffer) -> Result<usize> {
        self.device.read_one(&self.device.scan(counts)?)
    }

    fn sort(&self, keys: &Buffer, bound: usize) -> Result<(Buffer, Buffer)> {
        let bits = (usize::BITS - bound.saturating_sub(1).leading_zeros()).min(8 * keys.kind().size() as u32);
        let mut shifts = (DIGIT_BITS..bits).step_by(DIGIT_BITS as usize);
        let first = self.device.deal(keys, None, 0)?;
        shifts.try_fold(first, |(keys, origins), shift| self.device.deal(&keys, Some(&origins), shift))
    }

    fn gather_into(&self, source: &Buffer, positions: &Buffer, result: &mut Buffer) -> Result<()> {
        assert_eq!(result.len(), positions.len());
        let (device, kind, len) = (&self.device, source.kind(), positions.len());
        let words = [
            device.start(source, kind)?,
            source.len() as u64,
            device.start(positions, Kind::Usize)?,
            len as u64,
            device.start(result, kind)?,
        ];
        let name = match kind.size() {
            4 => "gather_4",
            8 => "gather_8",
            _ => "gather_16",
        };
        // SAFETY: the kernel checks each position against the source's length, and the result has a place for each.
        unsafe { device.primitive(name, len, &words) }
    }

    fn rows_of_entries(&self, pattern: &Pattern) -> Result<Buffer> {
        // SAFETY: a pattern is valid.
        unsafe {
            self.device.tabulate(
                "rows_of_entries",
                Kind::U32,
                pattern.entries(),
                &self.device.pattern(pattern)?,
            )
        }
    }

    fn offsets_of_keys(&self, keys: &Buffer, bound: usize) -> Result<Buffer> {
        let words = [self.device.start(keys, Kind::U32)?, keys.len() as u64, bound as u64];
        // SAFETY: a search stays among the keys even if they are not sorted.
        unsafe { self.device.tabulate("offsets_of_keys", Kind::Usize, bound.saturating_add(1), &words) }
    }
}
