//! Tasks of consecutive rows, which keep a thread's reads and writes together.
//!
//! On a grid, a block of one plane can start once the same block of the plane before is done. That needs a
//! cut at the start of each plane, which is found as a place that no short link crosses.

use std::ops::Range;

use rayon::prelude::*;

use super::levels::Sorter;
use super::links::{CHUNK, Links};
use super::parts;
use super::schedule::{MAX_WORK, MIN_WORK, Task};

/// A plane is cut into this many blocks for each thread, so that there is always one that can start.
const BLOCKS_PER_THREAD: usize = 4;

/// Tasks for so many threads.
pub fn plan(links: Links, threads: usize) -> Vec<Task> {
    let work_of_row = 1 + links.entries / links.rows().max(1);
    let wanted = if threads > 1 { links.reach / (BLOCKS_PER_THREAD * threads) } else { usize::MAX };
    let size = wanted.clamp(MIN_WORK / work_of_row, MAX_WORK / work_of_row).max(1);
    let blocks = cut(links.rows(), size, if threads > 1 { free_cuts(links, size) } else { Vec::new() });
    let awaited = match threads {
        1 => Vec::from_iter((0..blocks.len()).map(|block| Vec::from_iter(block.checked_sub(1)))),
        _ => awaited_blocks(links, &blocks),
    };

    let mut levels = vec![0; blocks.len()];
    for (block, awaited) in awaited.iter().enumerate() {
        levels[block] = awaited.iter().map(|&other| levels[other] + 1).max().unwrap_or(0u32);
    }
    let mut order = Vec::from_iter(0..blocks.len());
    order.sort_by_key(|&block| levels[block]);
    let (mut ranks, mut place) = (vec![0; blocks.len()], 0);
    let task = |(rank, &block): (usize, &usize)| {
        let turns = blocks[block].clone();
        (ranks[block], place) = (rank, place + turns.len());
        let needs = awaited[block].iter().map(|&other| ranks[other] + 1).max().unwrap_or(0);
        let entries = turns.clone().map(|turn| links.length(turn)).sum();
        Task { places: place - turns.len()..place, entries, needs, block: links.flip_all(turns) }
    };
    order.iter().enumerate().map(task).collect()
}

/// Lists each block's rows by level. Then a row does not wait for the one just before it, and a core
/// can work on several at once.
pub fn list_rows(links: Links, tasks: &[Task], rows: &mut [u32]) {
    let parts = parts(rows, tasks.iter().map(|task| task.places.len()));
    let sort = |sorter: &mut Sorter, (task, rows): (&Task, _)| {
        sorter.sort(links, links.flip_all(task.block.clone()), rows)
    };
    tasks.par_iter().zip(parts).for_each_init(Sorter::default, sort);
}

/// The turns just before which no link of up to this length crosses, rising.
fn free_cuts(links: Links, length: usize) -> Vec<u32> {
    let chunk = CHUNK.max(8 * length);
    let of_chunk = |start: usize| {
        let (end, mut earliest, mut cuts) = (links.rows().min(start + chunk), usize::MAX, Vec::new());
        for turn in (start..links.rows().min(end + length)).rev() {
            let row = links.flip(turn as u32);
            let distances = links.columns(row).iter().map(|column| column.abs_diff(row));
            let longest = distances.map(|it| if it <= length as u32 { it } else { 0 }).fold(0, u32::max);
            earliest = earliest.min(turn - longest as usize);
            if earliest == turn && turn < end {
                cuts.push(turn as u32);
            }
        }
        cuts.into_iter().rev()
    };
    (0..links.rows().div_ceil(chunk)).into_par_iter().flat_map_iter(|index| of_chunk(index * chunk)).collect()
}

/// Blocks of at most `size` turns. Short stretches between free cuts are joined, and long ones cut evenly.
fn cut(rows: usize, size: usize, free_cuts: Vec<u32>) -> Vec<Range<usize>> {
    let (mut blocks, mut open) = (Vec::new(), 0..0);
    for end in free_cuts.into_iter().map(|cut| cut as usize).chain([rows]) {
        if end - open.start > size {
            blocks.extend((!open.is_empty()).then(|| open.clone()));
            open.start = open.end;
        }
        let (start, len) = (open.start, end - open.start);
        if len > size {
            let count = len.div_ceil(size);
            blocks
                .extend((0..count).map(|part| start + len * part / count..start + len * (part + 1) / count));
            open.start = end;
        }
        open.end = end;
    }
    blocks.extend((!open.is_empty()).then_some(open));
    blocks
}

/// For each block, the earlier ones that it waits for.
fn awaited_blocks(links: Links, blocks: &[Range<usize>]) -> Vec<Vec<usize>> {
    // The block of every so many turns, from which that of any turn is a few steps on.
    const STRIDE: usize = 32;
    let mut hints = Vec::with_capacity(links.rows().div_ceil(STRIDE));
    (0..).zip(blocks).for_each(|(block, turns)| hints.resize(turns.end.div_ceil(STRIDE), block as u32));
    let block_of = |turn: usize| {
        let hint = hints[turn / STRIDE] as usize;
        hint + blocks[hint..].iter().take_while(|turns| turns.end <= turn).count()
    };
    let list = |listed_for: &mut Vec<usize>, (block, turns): (usize, &Range<usize>)| {
        let (mut awaited, mut last) = (Vec::new(), 0..0);
        for turn in turns.clone() {
            for turn in links.awaited(turn).filter(|&other| other < turns.start) {
                if !last.contains(&turn) {
                    let other = block_of(turn);
                    last = blocks[other].clone();
                    if std::mem::replace(&mut listed_for[other], block) != block {
                        awaited.push(other);
                    }
                }
            }
        }
        awaited
    };
    blocks.par_iter().enumerate().map_init(|| vec![usize::MAX; blocks.len()], list).collect()
}
