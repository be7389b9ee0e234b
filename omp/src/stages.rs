//! Takes some columns through a plan's stages: each pass as a job for a crew, then its sums and
//! statements on the caller.

use std::array::from_fn;
use std::ops::Range;
use std::sync::Arc;

use pulp::Arch;
use wollemi_core::scalar::{C64, larger};
use wollemi_core::tape::host;
use wollemi_core::tape::plan::{Op, Pass, Plan, Reduction, Work};

use crate::crew::Crew;
use crate::disjoint::Disjoint;
use crate::lower::Lowered;
use crate::packed::GROUP;
use crate::tile::{Address, Column, Scratch};

/// Partial sums in one cache line, which two chunks must not share.
const SUMS_PER_LINE: usize = 4;

/// What all threads of a run read.
pub struct Script {
    pub plan: Arc<Plan>,
    /// For each stage that is a pass.
    pub lowered: Vec<Option<Lowered>>,
    pub arch: Arch,
    pub addresses: Vec<Address>,
}

/// A crew, and the room that it works in.
pub struct Stages {
    crew: Crew,
    /// For each seat of the crew.
    scratch: Vec<Scratch>,
    /// The columns that have not halted, counted from the first of the run.
    running: Vec<usize>,
    /// By chunk, then by running column, then by sum.
    partial_sums: Vec<C64>,
    /// By running column, then by piece.
    piece_sums: Vec<C64>,
}

impl Stages {
    pub fn new(script: &Script, seats: usize) -> Self {
        Self {
            crew: Crew::new(seats),
            scratch: vec![Scratch::new(script.lowered.iter().flatten()); seats],
            running: Vec::new(),
            partial_sums: Vec::new(),
            piece_sums: Vec::new(),
        }
    }

    pub fn seats(&self) -> usize {
        self.crew.seats()
    }

    /// Runs the columns from `first` on, whose numbers these are, until each halts.
    ///
    /// # Safety
    /// The addresses must be those of a frame of the plan that is still borrowed, and nobody else may
    /// work on these columns.
    pub unsafe fn run(
        &mut self,
        script: &Script,
        stages: Range<usize>,
        repeats: usize,
        first: usize,
        numbers: &mut [C64],
    ) {
        let slots = script.plan.slots;
        self.running.clear();
        self.running.extend(0..numbers.len() / slots);
        for stage in (0..repeats).flat_map(|_| stages.clone()) {
            self.running.retain(|column| host::is_running(&numbers[column * slots..]));
            if self.running.is_empty() {
                break;
            }
            // SAFETY: the contract is the same.
            unsafe { self.pass(script, stage, first, numbers) };
            for column in &self.running {
                host::execute(&script.plan.stages[stage].then, &mut numbers[column * slots..][..slots]);
            }
        }
    }

    unsafe fn pass(&mut self, script: &Script, stage: usize, first: usize, numbers: &mut [C64]) {
        let Self { crew, scratch, running, partial_sums, piece_sums } = self;
        let Script { plan, addresses, .. } = script;
        let (Work::Pass(pass), Some(lowered)) = (&plan.stages[stage].work, &script.lowered[stage]) else {
            return;
        };
        let (chunks, pieces) = (lowered.chunks.len().saturating_sub(1), lowered.analysis.pieces.len());
        let column = |position: usize, piece_sums| {
            let (index, numbers) =
                (first + running[position], &numbers[running[position] * plan.slots..][..plan.slots]);
            Column { arch: script.arch, plan, pass, lowered, addresses, index, numbers, piece_sums }
        };

        piece_sums.resize(running.len() * pieces, C64::default());
        let results = Disjoint::new(piece_sums);
        crew.run(running.len() * pieces, &|_, item| {
            // SAFETY: each item is done once, and only reads the frame.
            unsafe {
                results.part(item, 1)[0] =
                    column(item / pieces, &[]).piece(&lowered.analysis.pieces[item % pieces])
            }
        });

        let width = (running.len() * lowered.sums).next_multiple_of(SUMS_PER_LINE);
        if partial_sums.len() < chunks * width {
            partial_sums.resize(chunks * width, C64::default());
        }
        let (partials, scratch) = (Disjoint::new(partial_sums), Disjoint::new(scratch));
        let piece_sums = &piece_sums[..];
        let column = |position: usize| column(position, &piece_sums[position * pieces..][..pieces]);
        let grouped = if lowered.stretch_bytes > 0 { running.len() / GROUP * GROUP } else { 0 };
        crew.run(chunks, &|seat, chunk| {
            // SAFETY: each chunk is done once, and a seat does one at a time.
            let (sums, scratch) = unsafe { (partials.part(chunk, width), &mut scratch.part(seat, 1)[0]) };
            sums.fill(C64::default());
            let end = lowered.chunks[chunk + 1];
            // The columns take turns on a stretch, whose part of the matrix is then in the cache.
            for start in (lowered.chunks[chunk]..end).step_by(lowered.stretch_rows) {
                for position in (0..grouped).step_by(GROUP).chain(grouped..running.len()) {
                    let (rows, sums) =
                        (start..end.min(start + lowered.stretch_rows), &mut sums[position * lowered.sums..]);
                    // SAFETY: chunks do not overlap.
                    unsafe {
                        match position < grouped {
                            true => Column::stretch::<GROUP>(
                                &from_fn(|g| column(position + g)),
                                rows,
                                scratch,
                                sums,
                            ),
                            false => Column::stretch(&[column(position)], rows, scratch, sums),
                        }
                    }
                }
            }
        });

        for (position, &index) in running.iter().enumerate() {
            let partials = |sum: usize| {
                let partial_sums = &*partial_sums;
                (0..chunks).map(move |chunk| partial_sums[chunk * width + position * lowered.sums + sum])
            };
            finish_sums(plan, pass, lowered, partials, &mut numbers[index * plan.slots..][..plan.slots]);
        }
    }
}

/// Adds up each sum's parts in the order of the chunks.
fn finish_sums<I: Iterator<Item = C64>>(
    plan: &Plan,
    pass: &Pass,
    lowered: &Lowered,
    partials: impl Fn(usize) -> I,
    numbers: &mut [C64],
) {
    for ((_, op), &position) in pass.ops.iter().zip(&lowered.sum_positions) {
        match *op {
            Op::Reduce(reduction, slot) => {
                numbers[slot.index] = match reduction {
                    Reduction::Dot(..) => partials(position).sum(),
                    Reduction::Norm(_) => {
                        partials(position).map(|sum| sum.re).sum::<f64>().abs().sqrt().into()
                    }
                    Reduction::Largest(_) => partials(position).map(|sum| sum.re).fold(0.0, larger).into(),
                }
            }
            Op::Project(span, _) => {
                for i in span.indices(numbers, plan.variables[span.basis].count) {
                    numbers[span.array.first.index + i] = partials(position + i).sum();
                }
            }
            _ => {}
        }
    }
}
