//! Memory on an executor with its type erased, and views into it.

use std::any::Any;
use std::ops::Range;

use crate::scalar::{Element, Kind};
use crate::{Error, Result, with_element};

/// An allocation, as a backend keeps it.
pub trait Storage: Any + Send + Sync {
    /// The bytes if they are on the host, or else the allocation itself.
    fn memory(&self) -> Memory<'_>;

    /// As [`memory`](Self::memory), for writing.
    fn memory_mut(&mut self) -> MemoryMut<'_>;
}

/// Borrowed memory.
#[derive(Clone, Copy)]
pub enum Memory<'a> {
    /// Bytes that the host can read.
    Host(&'a [u8]),
    /// An allocation that only its backend understands.
    Device(&'a (dyn Any + Send + Sync)),
}

/// Memory borrowed for writing.
pub enum MemoryMut<'a> {
    /// Bytes that the host can write.
    Host(&'a mut [u8]),
    /// An allocation that only its backend understands.
    Device(&'a mut (dyn Any + Send + Sync)),
}

impl<E: Element> Storage for Vec<E> {
    fn memory(&self) -> Memory<'_> {
        Memory::Host(bytemuck::cast_slice(self))
    }

    fn memory_mut(&mut self) -> MemoryMut<'_> {
        MemoryMut::Host(bytemuck::cast_slice_mut(self))
    }
}

/// An array of one [`Kind`] of element, on the host or on a device.
pub struct Buffer {
    kind: Kind,
    len: usize,
    storage: Box<dyn Storage>,
}

impl Buffer {
    /// Wraps a backend's allocation of at least `len` elements.
    pub fn new(kind: Kind, len: usize, storage: impl Storage) -> Self {
        Self { kind, len, storage: Box::new(storage) }
    }

    /// Zeros in ordinary host memory.
    pub fn on_host(kind: Kind, len: usize) -> Result<Self> {
        with_element!(kind, E => zeroed_vec::<E>(len).map(Self::from))
    }

    /// The type of its elements.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The whole buffer as one column.
    pub fn view(&self) -> View<'_> {
        Window::whole(self.storage.memory(), self.kind, self.len)
    }

    /// The whole buffer as one column, for writing.
    pub fn view_mut(&mut self) -> ViewMut<'_> {
        Window::whole(self.storage.memory_mut(), self.kind, self.len)
    }

    /// The elements of a host buffer. Panics on a device or for another type.
    pub fn host<E: Element>(&self) -> &[E] {
        self.view().host_column(0).expect("the buffer is on the host")
    }

    /// As [`host`](Self::host), for writing.
    pub fn host_mut<E: Element>(&mut self) -> &mut [E] {
        self.view_mut().host_column(0).expect("the buffer is on the host")
    }
}

impl<E: Element> From<Vec<E>> for Buffer {
    fn from(elements: Vec<E>) -> Self {
        Self::new(E::KIND, elements.len(), elements)
    }
}

/// `vec![0; len]`, with an error in place of an abort.
pub fn zeroed_vec<E: Element>(len: usize) -> Result<Vec<E>> {
    bytemuck::try_zeroed_vec(len)
        .map_err(|()| Error::out_of_memory(len as u128 * size_of::<E>() as u128, "the host"))
}

/// Columns of equal length, a fixed stride apart, that lie inside some memory.
#[derive(Clone, Copy)]
pub struct Window<M> {
    memory: M,
    kind: Kind,
    offset: usize,
    rows: usize,
    cols: usize,
    stride: usize,
}

/// A window for reading.
pub type View<'a> = Window<Memory<'a>>;
/// A window for writing.
pub type ViewMut<'a> = Window<MemoryMut<'a>>;

impl<M> Window<M> {
    fn whole(memory: M, kind: Kind, len: usize) -> Self {
        Self { memory, kind, offset: 0, rows: len, cols: 1, stride: len }
    }

    fn over<N>(&self, memory: N) -> Window<N> {
        let Self { kind, offset, rows, cols, stride, .. } = *self;
        Window { memory, kind, offset, rows, cols, stride }
    }

    /// The memory that it lies in.
    pub fn memory(&self) -> &M {
        &self.memory
    }

    /// The type of its elements.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// Rows and columns.
    pub fn shape(&self) -> (usize, usize) {
        (self.rows, self.cols)
    }

    /// Elements from the start of one column to the start of the next.
    pub fn stride(&self) -> usize {
        self.stride
    }

    /// Where a column lies in the memory, in bytes.
    pub fn bytes_of(&self, column: usize) -> Range<usize> {
        assert!(column < self.cols, "there is no column {column} among {}", self.cols);
        let start = if self.rows == 0 { 0 } else { self.offset + column * self.stride };
        start * self.kind.size()..(start + self.rows) * self.kind.size()
    }

    /// Lays columns over the first one. Panics unless they fit inside it.
    pub fn reshaped(self, (rows, cols): (usize, usize), stride: usize) -> Self {
        let fits = extent((rows, cols), stride).is_some_and(|extent| extent <= self.rows);
        assert!(fits && self.cols > 0 && stride >= rows, "the columns do not fit");
        Self { rows, cols, stride, ..self }
    }

    /// Some of the rows. Panics if they do not exist.
    pub fn rows(self, range: Range<usize>) -> Self {
        assert!(range.start <= range.end && range.end <= self.rows, "no rows {range:?} in {}", self.rows);
        Self { offset: self.offset + range.start, rows: range.len(), ..self }
    }

    /// Some of the columns. Panics if they do not exist.
    pub fn columns(self, range: Range<usize>) -> Self {
        assert!(range.start <= range.end && range.end <= self.cols, "no columns {range:?} in {}", self.cols);
        Self { offset: self.offset + range.start * self.stride, cols: range.len(), ..self }
    }
}

/// The elements that columns of this shape span, if that can be counted.
pub(crate) fn extent((rows, cols): (usize, usize), stride: usize) -> Option<usize> {
    if rows == 0 || cols == 0 { Some(0) } else { stride.checked_mul(cols - 1)?.checked_add(rows) }
}

impl<'a> View<'a> {
    /// A slice as one column.
    pub fn of<E: Element>(elements: &'a [E]) -> Self {
        Self::whole(Memory::Host(bytemuck::cast_slice(elements)), E::KIND, elements.len())
    }

    /// The first column so many times over, with a stride of zero. Panics if there is none.
    pub(crate) fn repeated(self, cols: usize) -> Self {
        Self { cols, stride: 0, ..self.columns(0..1) }
    }

    /// The real parts of one complex row.
    pub(crate) fn real_parts(self, row: usize) -> Self {
        assert!(self.kind.is_complex());
        let Self { kind, offset, stride, .. } = self.rows(row..row + 1);
        Self { kind: kind.real(), offset: 2 * offset, rows: 1, stride: 2 * stride, ..self }
    }

    /// A column, unless it is on a device. Panics for another type.
    pub fn host_column<E: Element>(self, column: usize) -> Option<&'a [E]> {
        assert_eq!(self.kind, E::KIND);
        let Memory::Host(bytes) = self.memory else { return None };
        Some(bytemuck::cast_slice(&bytes[self.bytes_of(column)]))
    }
}

impl<'a> ViewMut<'a> {
    /// A slice as one column.
    pub fn of<E: Element>(elements: &'a mut [E]) -> Self {
        let len = elements.len();
        Self::whole(MemoryMut::Host(bytemuck::cast_slice_mut(elements)), E::KIND, len)
    }

    /// The same window, for reading.
    pub fn as_view(&self) -> View<'_> {
        self.over(match &self.memory {
            MemoryMut::Host(bytes) => Memory::Host(bytes),
            MemoryMut::Device(allocation) => Memory::Device(*allocation),
        })
    }

    /// The same window, for a shorter time.
    pub fn reborrow(&mut self) -> ViewMut<'_> {
        let geometry = self.over(());
        geometry.over(match &mut self.memory {
            MemoryMut::Host(bytes) => MemoryMut::Host(bytes),
            MemoryMut::Device(allocation) => MemoryMut::Device(*allocation),
        })
    }

    /// The memory that it lies in, for writing.
    pub fn into_memory(self) -> MemoryMut<'a> {
        self.memory
    }

    /// A column, unless it is on a device. Panics for another type.
    pub fn host_column<E: Element>(self, column: usize) -> Option<&'a mut [E]> {
        assert_eq!(self.kind, E::KIND);
        let range = self.bytes_of(column);
        let MemoryMut::Host(bytes) = self.memory else { return None };
        Some(bytemuck::cast_slice_mut(&mut bytes[range]))
    }
}
