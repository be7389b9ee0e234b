//! Hands parts of a slice to the workers of a crew.

use std::slice::from_raw_parts_mut;

/// A slice whose parts go to different threads.
pub struct Disjoint<'a, T> {
    first: *mut T,
    len: usize,
    borrow: std::marker::PhantomData<&'a mut [T]>,
}

// SAFETY: each part is reached by one thread at a time, as `part` demands.
unsafe impl<T: Send> Sync for Disjoint<'_, T> {}

impl<'a, T> Disjoint<'a, T> {
    pub fn new(items: &'a mut [T]) -> Self {
        Self { first: items.as_mut_ptr(), len: items.len(), borrow: std::marker::PhantomData }
    }

    /// # Safety
    /// Nobody else may hold this part meanwhile.
    pub unsafe fn part(&self, index: usize, size: usize) -> &'a mut [T] {
        assert!((index + 1) * size <= self.len);
        // SAFETY: the part lies inside the slice, and is the caller's alone.
        unsafe { from_raw_parts_mut(self.first.add(index * size), size) }
    }
}
