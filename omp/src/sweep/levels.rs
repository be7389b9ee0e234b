//! Rows by level: those of one level do not wait for each other.

use std::ops::Range;

use super::links::Links;
use super::schedule::{MAX_WORK, MIN_WORK, Task};

/// Rows of a level are grouped by length up to this one, so that the loop over a row is well predicted.
const LENGTHS: usize = 16;

/// Sorts rows by level, and keeps its memory for the next ones.
#[derive(Default)]
pub struct Sorter {
    levels: Vec<u32>,
    /// After a sort, where each level's rows of each length end.
    ends: Vec<u32>,
    lengths: usize,
}

impl Sorter {
    /// Lists the rows of these turns by level, as if the rows before them were finished.
    pub fn sort(&mut self, links: Links, turns: Range<usize>, rows: &mut [u32]) {
        // The rows before them share the level in the first place.
        self.levels.clear();
        self.levels.resize(turns.len() + 1, 0);
        let (levels, mut count) = (&mut self.levels[..], 0);
        for (place, turn) in (1..).zip(turns.clone()) {
            let level = |awaited: usize| levels[(awaited + 1).saturating_sub(turns.start)];
            levels[place] = links.awaited(turn).map(level).fold(0, u32::max) + 1;
            count = count.max(levels[place] as usize);
        }
        let lengths = (2 * turns.len() / count.max(1)).clamp(1, LENGTHS);
        let key = |(turn, &level): (usize, &u32)| {
            (turn, (level as usize - 1) * lengths + links.length(turn).min(lengths - 1))
        };
        let keys = turns.zip(&levels[1..]).map(key);
        self.lengths = lengths;
        self.ends.clear();
        self.ends.resize(count * lengths, 0);
        keys.clone().for_each(|(_, key)| self.ends[key] += 1);
        self.ends.iter_mut().fold(0, |sum, count| sum + std::mem::replace(count, sum));
        for (turn, key) in keys {
            rows[self.ends[key] as usize] = links.flip(turn as u32);
            self.ends[key] += 1;
        }
    }
}

/// Lists all rows by level. A wide level is cut into tasks for these threads, and narrow ones are joined.
pub fn plan(links: Links, threads: usize, rows: &mut [u32]) -> Vec<Task> {
    let (mut sorter, mut tasks) = (Sorter::default(), Vec::<Task>::new());
    sorter.sort(links, 0..links.rows(), rows);
    let length = |place: usize| links.lengths[rows[place] as usize] as usize;
    let (mut start, mut is_open) = (0, false);
    for end in sorter.ends.chunks(sorter.lengths).map(|ends| ends[sorter.lengths - 1] as usize) {
        let work = (start..end).map(|place| length(place) + 1).sum::<usize>();
        let (is_wide, needs) = (work >= 2 * MIN_WORK && end - start > 1, tasks.len());
        let most = if is_wide { work.div_ceil(2 * threads).clamp(MIN_WORK, MAX_WORK) } else { MAX_WORK };
        is_open &= !is_wide;
        for place in start..end {
            if !is_open {
                let needs = if is_wide { needs } else { tasks.len() };
                tasks.push(Task { places: place..place, entries: 0, needs, block: 0..0 });
            }
            let task = tasks.last_mut().expect("one is open");
            (task.places.end, task.entries) = (place + 1, task.entries + length(place));
            is_open = task.work() < most;
        }
        (start, is_open) = (end, is_open && !is_wide);
    }
    tasks
}
