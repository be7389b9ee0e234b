//! Runs a plan. The threads share the rows of each pass, or take whole columns where those are many and small.

use std::ops::Range;
use std::sync::Arc;

use crossbeam_utils::CachePadded;
use pulp::Arch;
use wollemi_core::Result;
use wollemi_core::buffer::{Memory, MemoryMut};
use wollemi_core::executor::Runner;
use wollemi_core::scalar::C64;
use wollemi_core::tape::Frame;
use wollemi_core::tape::plan::Plan;

use crate::crew::Crew;
use crate::disjoint::Disjoint;
use crate::lower::Lowered;
use crate::stages::{Script, Stages};
use crate::tile::Address;

/// Elements and entries of a plan's largest pass that make one more thread worth its synchronization.
const COST_PER_WORKER: usize = 20_000;
/// Up to this many, a column stays in one core's cache from pass to pass.
const CACHED_COST: usize = 1 << 18;

pub struct TiledRunner {
    script: Script,
    largest_cost: usize,
    /// For threads that share rows.
    together: Option<Stages>,
    /// For threads that take whole columns: their crew, and for each seat a crew of one.
    apart: Option<(Crew, Vec<CachePadded<Stages>>)>,
}

impl TiledRunner {
    pub fn new(plan: &Arc<Plan>) -> Self {
        let lowered: Vec<_> =
            plan.stages.iter().map(|stage| Some(Lowered::new(plan, stage.pass()?))).collect();
        let addresses = vec![Address::default(); plan.variables.len()];
        Self {
            largest_cost: lowered.iter().flatten().map(|pass| pass.cost).max().unwrap_or(0),
            script: Script { plan: plan.clone(), lowered, arch: Arch::new(), addresses },
            together: None,
            apart: None,
        }
    }

    /// Every pass gets the same crew, so that a thread finds its rows in its own cache.
    fn seats(&self, columns: usize) -> usize {
        let wanted = self.largest_cost.saturating_mul(columns) / COST_PER_WORKER;
        // A small job must not even start the global pool.
        if wanted > 1 { wanted.min(rayon::current_num_threads()) } else { 1 }
    }

    fn locate(&mut self, frame: &mut Frame) {
        let Script { plan, addresses, .. } = &mut self.script;
        for (index, (address, variable)) in addresses.iter_mut().zip(&plan.variables).enumerate() {
            let Some(view) = frame.read(index) else { continue };
            let Memory::Host(bytes) = view.memory() else { unreachable!("the frame is checked") };
            let (offset, vector_step) = (view.bytes_of(0).start, view.stride() * variable.kind.size());
            let mut first = bytes.as_ptr().expose_provenance();
            if let Some(MemoryMut::Host(bytes)) = frame.write(index).map(|view| view.into_memory()) {
                first = bytes.as_mut_ptr().expose_provenance();
            }
            let column_step = if variable.shared { 0 } else { vector_step * variable.count };
            *address = Address { first: first + offset, vector_step, column_step };
        }
    }
}

impl Runner for TiledRunner {
    fn run(&mut self, stages: Range<usize>, repeats: usize, frame: &mut Frame) -> Result<()> {
        assert!(Arc::ptr_eq(&self.script.plan, frame.plan()));
        let (columns, seats, slots) = (frame.columns(), self.seats(frame.columns()), frame.plan().slots);
        self.locate(frame);
        let (script, numbers) = (&self.script, &mut frame.numbers().host_mut::<C64>()[..columns * slots]);
        // With fewer columns than this, some threads would wait for the last one. The bits are the same either way.
        if columns < 2 * seats || self.largest_cost > CACHED_COST {
            self.together.take_if(|together| together.seats() != seats);
            let together = self.together.get_or_insert_with(|| Stages::new(script, seats));
            // SAFETY: the addresses were taken from the frame just now.
            unsafe { together.run(script, stages, repeats, 0, numbers) };
            return Ok(());
        }
        self.apart.take_if(|(crew, _)| crew.seats() != seats);
        let (crew, workers) = self.apart.get_or_insert_with(|| {
            (Crew::new(seats), (0..seats).map(|_| Stages::new(script, 1).into()).collect())
        });
        let (workers, numbers) = (Disjoint::new(workers), Disjoint::new(numbers));
        crew.run(columns, &|seat, column| {
            // SAFETY: as above. Each column is done once, and a seat does one at a time.
            unsafe {
                workers.part(seat, 1)[0].run(
                    script,
                    stages.clone(),
                    repeats,
                    column,
                    numbers.part(column, slots),
                )
            }
        });
        Ok(())
    }
}
