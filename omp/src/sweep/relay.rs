//! Runs tasks that wait for each other.
//!
//! Threads take them in order and finish what they take. So the first unfinished task is always in the
//! hands of a thread that is running it, and nobody waits for a helper that has not come.

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};

use crossbeam_utils::CachePadded;

use super::schedule::Task;
use crate::crew::{self, Crew};

/// What a seat shows while nobody sits there.
const VACANT: usize = usize::MAX;

pub fn run(tasks: &[Task], seats: usize, work: &(dyn Fn(usize, usize, &Task) + Sync)) {
    let next = CachePadded::new(AtomicUsize::new(0));
    // No seat has an unfinished task that comes before the one that it shows.
    let shown = Vec::from_iter((0..seats).map(|_| CachePadded::new(AtomicUsize::new(VACANT))));
    let take_tasks = |seat: usize, _| {
        let (mut ended, mut least) = (0, 0);
        loop {
            // Whoever takes a later task sees this store, through the counter.
            shown[seat].store(least, Release);
            let index = next.fetch_add(1, AcqRel);
            let Some(task) = tasks.get(index) else { break };
            shown[seat].store(index, Release);
            let first_unfinished = || shown.iter().map(|task| task.load(Acquire)).fold(index, usize::min);
            if ended < task.needs {
                crew::wait(|| {
                    ended = first_unfinished();
                    ended >= task.needs
                });
            }
            work(seat, index, task);
            least = index + 1;
        }
        shown[seat].store(VACANT, Release);
    };
    Crew::for_one_job(seats).run(seats, &take_tasks);
}

/// A slice that tasks write their own parts of, and read the finished parts of.
pub struct Results<'a, T> {
    first: *mut T,
    len: usize,
    borrow: PhantomData<&'a mut [T]>,
}

// SAFETY: its methods demand that an element is never written while another thread reaches it.
unsafe impl<T: Send + Sync> Sync for Results<'_, T> {}

impl<'a, T: Copy> Results<'a, T> {
    pub fn new(items: &'a mut [T]) -> Self {
        Self { first: items.as_mut_ptr(), len: items.len(), borrow: PhantomData }
    }

    /// Some of the elements.
    pub fn part(&self, range: Range<usize>) -> Self {
        assert!(range.start <= range.end && range.end <= self.len);
        Self { first: self.first.wrapping_add(range.start), len: range.len(), borrow: PhantomData }
    }

    /// Where an element would lie.
    pub fn address(&self, index: usize) -> *const T {
        self.first.wrapping_add(index)
    }

    /// # Safety
    /// The element must exist, and nobody may write it meanwhile.
    #[inline(always)]
    pub unsafe fn get(&self, index: usize) -> T {
        debug_assert!(index < self.len);
        // SAFETY: the contract is the same.
        unsafe { self.first.add(index).read() }
    }

    /// # Safety
    /// The element must exist, and nobody else may reach it meanwhile.
    #[inline(always)]
    pub unsafe fn set(&self, index: usize, value: T) {
        debug_assert!(index < self.len);
        // SAFETY: the contract is the same.
        unsafe { self.first.add(index).write(value) }
    }

    /// Overwrites the elements from `start` on.
    ///
    /// # Safety
    /// Nobody else may reach them meanwhile.
    pub unsafe fn copy(&self, start: usize, values: &[T]) {
        // SAFETY: they exist, and are not the borrowed values, which somebody reaches.
        unsafe {
            self.part(start..start + values.len())
                .first
                .copy_from_nonoverlapping(values.as_ptr(), values.len())
        }
    }

    /// # Safety
    /// Nobody may write these elements while the slice lives.
    #[inline(always)]
    pub unsafe fn slice(&self, range: Range<usize>) -> &'a [T] {
        let Self { first, len, .. } = self.part(range);
        // SAFETY: they exist, and the caller vouches for the rest.
        unsafe { std::slice::from_raw_parts(first, len) }
    }
}
