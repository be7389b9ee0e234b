//! Memory that is aligned for SIMD, and in huge pages where it is large.

use memmap2::MmapMut;
use wollemi_core::buffer::{Buffer, Memory, MemoryMut, Storage, zeroed_vec};
use wollemi_core::executor::Allocator;
use wollemi_core::scalar::Kind;
use wollemi_core::{Error, Result};

use crate::Omp;

pub const CACHE_LINE: usize = 64;
const HUGE_PAGE: usize = 2 << 20;

impl Allocator for Omp {
    fn allocate(&self, kind: Kind, len: usize) -> Result<Buffer> {
        let wanted = len as u128 * kind.size() as u128;
        let no_room = || Error::out_of_memory(wanted, "the host");
        let bytes = isize::try_from(wanted).map_err(|_| no_room())? as usize;
        if bytes < HUGE_PAGE {
            let words = zeroed_vec::<u32>((bytes + CACHE_LINE) / 4)?;
            let start = 4 * words.as_ptr().align_offset(CACHE_LINE);
            return Ok(Buffer::new(kind, len, Aligned { owner: Owner::Heap(words), start }));
        }
        // Fresh pages are zero, and belong to the thread that first touches them.
        let map = MmapMut::map_anon(bytes + HUGE_PAGE).map_err(|_| no_room())?;
        #[cfg(target_os = "linux")]
        let _only_a_hint = map.advise(memmap2::Advice::HugePage);
        let start = map.as_ptr().align_offset(HUGE_PAGE / 2) + colour();
        Ok(Buffer::new(kind, len, Aligned { owner: Owner::Pages(map), start }))
    }
}

/// An offset that differs from buffer to buffer, so that their rows fall into different cache sets.
fn colour() -> usize {
    use std::sync::atomic::{AtomicUsize, Ordering};
    static NEXT: AtomicUsize = AtomicUsize::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed) % 64 * 133 * CACHE_LINE
}

enum Owner {
    Heap(Vec<u32>),
    Pages(MmapMut),
}

struct Aligned {
    owner: Owner,
    start: usize,
}

impl Storage for Aligned {
    fn memory(&self) -> Memory<'_> {
        let bytes = match &self.owner {
            Owner::Heap(words) => bytemuck::cast_slice(words),
            Owner::Pages(map) => &map[..],
        };
        Memory::Host(&bytes[self.start..])
    }

    fn memory_mut(&mut self) -> MemoryMut<'_> {
        let bytes = match &mut self.owner {
            Owner::Heap(words) => bytemuck::cast_slice_mut(words),
            Owner::Pages(map) => &mut map[..],
        };
        MemoryMut::Host(&mut bytes[self.start..])
    }
}
