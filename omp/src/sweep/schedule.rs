//! The order of a sweep: tasks that threads take in turn, each of which waits only for a stretch of the
//! first ones. So there is no barrier, and a level's stragglers overlap with the next level.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use wollemi_core::Result;
use wollemi_core::buffer::Buffer;
use wollemi_core::executor::Allocator;
use wollemi_core::scalar::Kind;

use super::links::Links;
use super::{blocks, levels, relay};
use crate::Omp;

/// Work is counted in rows and entries. Less than this does not repay a task.
pub const MIN_WORK: usize = 1 << 10;
/// With more, a task's vectors would not stay in L1.
pub const MAX_WORK: usize = 1 << 15;
/// A smaller sweep is over before a helper has come.
const THREADED_WORK: usize = 1 << 17;
/// What it costs to take a task, and to see that another has ended.
const HANDOVER: usize = 200;
/// By this much a sweep by levels is slower for its scattered rows.
const SCATTERING: f64 = 1.4;
/// Twice the threads must shorten a sweep to this share.
const WORTH_DOUBLING: f64 = 0.85;

pub struct Task {
    /// Where its rows lie among all, in the order of the sweep.
    pub places: Range<usize>,
    pub entries: usize,
    /// It can start once this many of the first tasks have ended.
    pub needs: usize,
    /// Its rows if they are consecutive, or else none.
    pub block: Range<usize>,
}

impl Task {
    pub fn work(&self) -> usize {
        self.places.len() + self.entries
    }
}

/// Every row comes once, and after all that it waits for: in its own task, or in one that the task needs.
pub struct Schedule {
    rows: Buffer,
    pub tasks: Vec<Task>,
    /// How many threads it can keep busy.
    workers: usize,
}

impl Schedule {
    /// It may depend on the number of threads, since no row's result depends on it.
    pub fn new(links: Links) -> Result<Self> {
        let work = links.rows() + links.entries;
        let threads = if work < THREADED_WORK { 1 } else { rayon::current_num_threads().max(2) };
        let mut rows = Omp.allocate(Kind::U32, links.rows())?;
        let of_blocks = blocks::plan(links, threads);
        let time = duration(&of_blocks, threads) as f64;
        let of_levels = (time > SCATTERING * (work / threads) as f64 && threads > 1)
            .then(|| levels::plan(links, threads, rows.host_mut()))
            .filter(|tasks| SCATTERING * (duration(tasks, threads) as f64) < time);
        let tasks = of_levels.unwrap_or_else(|| {
            blocks::list_rows(links, &of_blocks, rows.host_mut());
            of_blocks
        });
        let mut workers = 1;
        while workers < threads {
            let more = threads.min(2 * workers);
            if duration(&tasks, more) as f64 > WORTH_DOUBLING * duration(&tasks, workers) as f64 {
                break;
            }
            workers = more;
        }
        Ok(Self { rows, tasks, workers })
    }

    /// A task's rows in their order.
    pub fn rows(&self, task: &Task) -> &[u32] {
        &self.rows.host()[task.places.clone()]
    }

    /// Visits the rows of a task of a lower triangle, in an order that suits the pattern's own arrays.
    #[inline(always)]
    pub fn visit(&self, task: &Task, mut visit: impl FnMut(usize)) {
        for (place, &row) in self.rows(task).iter().enumerate() {
            visit(if task.block.is_empty() { row as usize } else { task.block.start + place });
        }
    }

    /// How many seats a [`run`](Self::run) may use.
    pub fn seats(&self) -> usize {
        self.workers
    }

    /// Calls `work` with a seat, and each task after its number, once all that the task needs has ended. A seat has one call
    /// at a time. It must not panic.
    pub fn run(&self, work: &(dyn Fn(usize, usize, &Task) + Sync)) {
        match if self.workers > 1 { self.workers.min(rayon::current_num_threads()) } else { 1 } {
            1 => self.tasks.iter().enumerate().for_each(|(index, task)| work(0, index, task)),
            seats => relay::run(&self.tasks, seats, work),
        }
    }
}

/// When the last task would end, if time were work.
fn duration(tasks: &[Task], workers: usize) -> usize {
    let (mut idle_from, mut ended) = (BinaryHeap::from(vec![Reverse(0); workers]), vec![0]);
    for task in tasks {
        let Reverse(idle) = idle_from.pop().expect("there is a worker");
        let end = idle.max(ended[task.needs]) + task.work() + if workers > 1 { HANDOVER } else { 0 };
        idle_from.push(Reverse(end));
        ended.push(end.max(ended[ended.len() - 1]));
    }
    ended[tasks.len()]
}
