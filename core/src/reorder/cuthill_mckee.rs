//! Reverse Cuthill-McKee: a breadth-first search of each component from a row near its rim, backwards.

/// The search for the rim nearly always ends after two or three tries. This keeps the time linear.
const MAX_TRIES: usize = 6;

/// The order for a symmetric pattern.
pub(super) fn reversed(offsets: &[usize], columns: &[u32]) -> Vec<u32> {
    let rows = offsets.len() - 1;
    let mut search =
        Search { offsets, columns, is_listed: vec![false; rows], order: Vec::with_capacity(rows) };
    for row in 0..rows {
        if !search.is_listed[row] {
            search.list_component(row as u32);
        }
    }
    search.order.reverse();
    search.order
}

struct Search<'a> {
    offsets: &'a [usize],
    columns: &'a [u32],
    is_listed: Vec<bool>,
    order: Vec<u32>,
}

impl Search<'_> {
    /// Starts again from the far end for as long as that makes the search deeper.
    fn list_component(&mut self, row: u32) {
        let start = self.order.len();
        let (mut depth, mut farthest) = self.list_from(row);
        for _ in 1..MAX_TRIES {
            self.order.drain(start..).for_each(|row| self.is_listed[row as usize] = false);
            let previous = depth;
            (depth, farthest) = self.list_from(farthest);
            if depth == previous {
                break;
            }
        }
    }

    /// Appends a component level by level, with each row's new neighbours in the order of their degrees.
    /// Returns the number of levels, and the row of least degree in the last.
    fn list_from(&mut self, root: u32) -> (usize, u32) {
        let Self { offsets, columns, is_listed, order } = self;
        let entries = |row: u32| offsets[row as usize]..offsets[row as usize + 1];
        let by_degree = |&row: &u32| (entries(row).len(), row);
        let (mut level, mut depth) = (order.len()..order.len() + 1, 1);
        order.push(root);
        is_listed[root as usize] = true;
        loop {
            for position in level.clone() {
                let (first, neighbours) = (order.len(), &columns[entries(order[position])]);
                order.extend(
                    neighbours.iter().filter(|&&row| !std::mem::replace(&mut is_listed[row as usize], true)),
                );
                order[first..].sort_unstable_by_key(by_degree);
            }
            if order.len() == level.end {
                return (depth, order[level].iter().copied().min_by_key(by_degree).unwrap_or(root));
            }
            (level, depth) = (level.end..order.len(), depth + 1);
        }
    }
}
