//! Kernel launches, one by one or as a graph.

use std::ffi::c_void;
use std::ptr::null_mut;

use cudarc::driver::{result, sys};
use wollemi_core::{Error, Result};

use crate::device::{Checked, Device, Handle};

/// As in `warp.cuh`.
pub const WARP: usize = 32;
pub const BLOCK: usize = 256;
pub const WARPS: usize = BLOCK / WARP;

/// A loaded function, with the shape of its blocks.
#[derive(Clone, Copy)]
pub struct Function {
    handle: Handle<sys::CUfunction>,
    threads: u32,
    /// The dynamic shared memory of a block.
    cache_bytes: u32,
    /// The blocks that a multiprocessor holds at once.
    pub occupancy: usize,
}

impl Function {
    /// Fails if a block would need more than `shared_limit` bytes of shared memory.
    pub fn new(
        function: sys::CUfunction,
        threads: usize,
        cache_bytes: usize,
        shared_limit: usize,
    ) -> Result<Self> {
        use sys::CUfunction_attribute::*;
        let (mut fixed, mut occupancy) = (0, 0);
        // SAFETY: the function is loaded in the current context, and the pointers outlive the calls.
        unsafe {
            if cache_bytes > 0 {
                sys::cuFuncGetAttribute(&mut fixed, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function)
                    .checked("size a kernel")?;
                let needed = cache_bytes + fixed as usize;
                if needed > shared_limit {
                    return Err(Error::invalid(format!(
                        "a team of {threads} threads needs {needed} bytes of shared memory, but the GPU allows \
                         {shared_limit}; use smaller teams, smaller caches or a StackCache"
                    )));
                }
                // Without this a block gets no more than 48 KiB.
                sys::cuFuncSetAttribute(
                    function,
                    CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                    cache_bytes as i32,
                )
                .checked("reserve shared memory")?;
            }
            sys::cuOccupancyMaxActiveBlocksPerMultiprocessor(
                &mut occupancy,
                function,
                threads as i32,
                cache_bytes,
            )
            .checked("size a kernel")?;
        }
        Ok(Self {
            handle: Handle(function),
            threads: threads as u32,
            cache_bytes: cache_bytes as u32,
            occupancy: occupancy.max(1) as usize,
        })
    }
}

/// A kernel with its grid and its parameters, which lie end to end as 64-bit words.
#[derive(Clone, Copy)]
pub struct Launch<'a> {
    pub kernel: Function,
    pub blocks: usize,
    pub words: &'a [u64],
}

impl Launch<'_> {
    /// # Safety
    /// The words must be the kernel's parameters, and the memory that they point to must be live in
    /// stream order and large enough.
    pub unsafe fn run(self, device: &Device) -> Result<()> {
        if self.blocks == 0 {
            return Ok(());
        }
        let (stream, blocks) = (device.enter()?, self.grid()?);
        let Function { handle, threads, cache_bytes, .. } = self.kernel;
        // SAFETY: the caller vouches for the parameters.
        self.with_extra(|extra| unsafe {
            sys::cuLaunchKernel(handle.0, blocks, 1, 1, threads, 1, 1, cache_bytes, stream, null_mut(), extra)
        })
        .checked("launch a kernel")
    }

    /// Launches a kernel of one parameter with all its blocks resident at once.
    ///
    /// # Safety
    /// As for [`run`](Self::run).
    pub unsafe fn run_resident(self, device: &Device) -> Result<()> {
        let (stream, grid) = (device.enter()?, (self.grid()?, 1, 1));
        let Function { handle, threads, cache_bytes, .. } = self.kernel;
        let parameters = &mut [self.words.as_ptr().cast_mut().cast()];
        // SAFETY: the caller vouches for the parameter.
        unsafe {
            result::launch_cooperative_kernel(
                handle.0,
                grid,
                (threads, 1, 1),
                cache_bytes,
                stream,
                parameters,
            )
        }
        .checked("launch a resident kernel")
    }

    fn grid(self) -> Result<u32> {
        let too_many = |_| Error::invalid(format!("{} blocks are more than a GPU can launch", self.blocks));
        i32::try_from(self.blocks).map(|blocks| blocks as u32).map_err(too_many)
    }

    /// The driver's form for parameters in one buffer.
    fn with_extra<R>(self, use_it: impl FnOnce(*mut *mut c_void) -> R) -> R {
        let mut size = size_of_val(self.words);
        let [end, buffer, buffer_size] = [0, 1, 2].map(std::ptr::without_provenance_mut);
        let mut extra =
            [buffer, self.words.as_ptr().cast_mut().cast(), buffer_size, (&raw mut size).cast(), end];
        use_it(extra.as_mut_ptr())
    }
}

/// Launches in a chain, which start with less delay than one by one. It is built from nodes, since
/// capturing the stream would take in other threads' work.
pub struct Graph(Handle<sys::CUgraphExec>);

impl Graph {
    /// Each kernel must have one parameter.
    pub fn new<'a>(device: &Device, mut launches: impl Iterator<Item = Launch<'a>>) -> Result<Self> {
        device.enter()?;
        let (mut graph, mut ready, mut last) = (null_mut(), null_mut(), None);
        // SAFETY: the driver copies each node's parameter, zero is valid for the fields that are not
        // set, and the graph is destroyed once. Nothing runs yet.
        unsafe {
            sys::cuGraphCreate(&mut graph, 0).checked("make a graph")?;
            let built = launches.try_for_each(|launch| {
                let mut parameters = [launch.words.as_ptr().cast_mut().cast()];
                let node = sys::CUDA_KERNEL_NODE_PARAMS {
                    func: launch.kernel.handle.0,
                    gridDimX: launch.grid()?,
                    gridDimY: 1,
                    gridDimZ: 1,
                    blockDimX: launch.kernel.threads,
                    blockDimY: 1,
                    blockDimZ: 1,
                    sharedMemBytes: launch.kernel.cache_bytes,
                    kernelParams: parameters.as_mut_ptr(),
                    ..std::mem::zeroed()
                };
                let before = last;
                let after = before.as_ref().map_or(std::ptr::null(), std::ptr::from_ref);
                sys::cuGraphAddKernelNode_v2(
                    last.insert(null_mut()),
                    graph,
                    after,
                    before.iter().len(),
                    &node,
                )
                .checked("add to a graph")
            });
            let built = built.and_then(|()| {
                sys::cuGraphInstantiateWithFlags(&mut ready, graph, 0).checked("build a graph")
            });
            let _ = sys::cuGraphDestroy(graph);
            built.map(|()| Self(Handle(ready)))
        }
    }

    /// # Safety
    /// As for [`Launch::run`], for each of its launches.
    pub unsafe fn run(&mut self, device: &Device) -> Result<()> {
        // SAFETY: the caller vouches for the parameters.
        unsafe { result::graph::launch(self.0.0, device.enter()?) }.checked("launch a graph")
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        // SAFETY: it is destroyed once, and the driver waits for a launch that is under way.
        let _ = unsafe { result::graph::exec_destroy(self.0.0) };
    }
}

/// At most `most` blocks, and so many that all their warps take equally many turns.
pub fn even_blocks(tiles: usize, most: usize) -> usize {
    let wanted = tiles.div_ceil(WARPS).max(1);
    wanted.div_ceil(wanted.div_ceil(most))
}
