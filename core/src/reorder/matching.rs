//! The matching of rows to columns with the largest product of moduli, by Duff and Koster's shortest paths.
//!
//! An entry costs −log|aᵢⱼ|. Prices uᵢ and vⱼ are kept such that no cost is below uᵢ + vⱼ, and matched
//! entries cost exactly that. So e^uᵢ and e^vⱼ scale the matched entries to 1, and the others to at most 1.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use crate::matrix::Csr;
use crate::scalar::Scalar;
use crate::{Error, ErrorKind, Result};

const NONE: u32 = u32::MAX;
/// An entry that exceeds the diagonal's scale by no more than rounding leaves the diagonal in place.
const TIE: f64 = 1.0 + 1e-12;
/// Prices can grow without bound along a chain. Factors are held within e^±this, in double and in single
/// precision, so that their products with entries and vectors stay in range.
const MAX_EXPONENTS: [f64; 2] = [300.0, 35.0];

/// A matching, with its scaling.
pub(crate) struct Matching {
    /// The row that is matched to each column.
    pub rows: Vec<u32>,
    /// The factor of each row.
    pub left: Vec<f64>,
    /// The factor of each column.
    pub right: Vec<f64>,
}

impl Matching {
    /// Finds it on the host. Stored zeros cannot be matched.
    pub fn new<T: Scalar>(matrix: &Csr<T>) -> Result<Self> {
        let sizes: Vec<_> = matrix.values()?.iter().map(|value| value.modulus()).collect();
        let graph = Graph { offsets: &matrix.offsets()?, columns: &matrix.columns()? };
        match Self::on_diagonal(graph, &sizes) {
            Some(matching) => Ok(matching),
            None => Self::by_search(graph, &sizes, MAX_EXPONENTS[usize::from(!T::KIND.is_double())]),
        }
    }

    /// Whether every row stays in its place.
    pub fn is_identity(&self) -> bool {
        self.rows.iter().copied().eq(0..self.rows.len() as u32)
    }

    /// One factor for a row and its column, which keeps a Hermitian matrix so and its entries within 1.
    pub fn symmetric_factors(&self) -> Vec<f64> {
        self.left.iter().zip(&self.right).map(|(left, right)| left.sqrt() * right.sqrt()).collect()
    }

    /// For a Hermitian matrix, each row's partner in a pivot of two rows, or the row itself. The cycles of the
    /// matching are cut into pairs.
    #[cfg(feature = "direct")]
    pub fn partners(&self) -> Vec<u32> {
        let mut partners = vec![NONE; self.rows.len()];
        for mut row in 0..self.rows.len() {
            while partners[row] == NONE {
                let next = self.rows[row] as usize;
                let partner = if partners[next] == NONE { next } else { row };
                (partners[row], partners[partner]) = (partner as u32, row as u32);
                row = self.rows[partner] as usize;
            }
        }
        partners
    }

    /// The diagonal, if no entry exceeds it once it is scaled to 1 from both sides, as in a positive
    /// definite matrix.
    fn on_diagonal(graph: Graph, sizes: &[f64]) -> Option<Self> {
        let factor =
            |row| Some(1.0 / sizes[graph.find(row, row)?].sqrt()).filter(|factor| factor.is_finite());
        let factors: Vec<_> = graph.rows().map(factor).collect::<Option<_>>()?;
        let is_within =
            |row| graph.entries(row).all(|k| factors[row] * sizes[k] * factors[graph.column(k)] <= TIE);
        let rows = graph.rows().map(|row| row as u32);
        graph.rows().all(is_within).then(|| Self {
            rows: rows.collect(),
            left: factors.clone(),
            right: factors,
        })
    }

    fn by_search(graph: Graph, sizes: &[f64], max_exponent: f64) -> Result<Self> {
        let mut search = Search::new(graph, sizes.iter().map(|size| -size.ln()).collect());
        for row in graph.rows() {
            if search.column_of[row] == NONE && !search.augment(row) {
                let message = format!(
                    "the matrix is singular: no order of its rows fills the diagonal with nonzeros, and row \
                     {row}, counting from 0, is left over; see whether equations are missing, or try lsmr"
                );
                return Err(Error::new(ErrorKind::Singular, message));
            }
        }
        let Search { row_prices, column_prices, row_of, column_of, .. } = search;
        let excess = column_prices.iter().sum::<f64>() - row_prices.iter().sum::<f64>();
        let shift = excess / (2 * row_of.len()) as f64;
        let bounded = |exponent: f64| exponent.clamp(-max_exponent, max_exponent);
        let exponents: Vec<_> = column_prices.iter().map(|price| bounded(price - shift)).collect();
        let left = row_prices.iter().zip(column_of).map(|(price, column)| {
            let cost = price + column_prices[column as usize];
            (cost - exponents[column as usize]).clamp(-2.0 * max_exponent, 2.0 * max_exponent).exp()
        });
        Ok(Self { left: left.collect(), right: exponents.iter().map(|it| it.exp()).collect(), rows: row_of })
    }
}

#[derive(Clone, Copy)]
struct Graph<'a> {
    offsets: &'a [usize],
    columns: &'a [u32],
}

impl Graph<'_> {
    fn rows(self) -> Range<usize> {
        0..self.offsets.len() - 1
    }

    fn entries(self, row: usize) -> Range<usize> {
        self.offsets[row]..self.offsets[row + 1]
    }

    fn column(self, entry: usize) -> usize {
        self.columns[entry] as usize
    }

    fn find(self, row: usize, column: usize) -> Option<usize> {
        Some(self.offsets[row] + self.columns[self.entries(row)].binary_search(&(column as u32)).ok()?)
    }
}

struct Search<'a> {
    graph: Graph<'a>,
    costs: Vec<f64>,
    row_prices: Vec<f64>,
    column_prices: Vec<f64>,
    row_of: Vec<u32>,
    column_of: Vec<u32>,
    /// For each column, the shortest path so far and the row that it comes from.
    paths: Vec<(f64, u32)>,
    /// The columns that have a path.
    reached: Vec<u32>,
    /// The bits of a distance, which order as it does, with the turn that breaks ties and the column.
    queue: BinaryHeap<Reverse<(u64, u32, u32)>>,
}

impl<'a> Search<'a> {
    /// Starts with the highest prices, and matches what then costs nothing: the diagonal first.
    fn new(graph: Graph<'a>, costs: Vec<f64>) -> Self {
        let rows = graph.rows().len();
        let finite = |price: f64| if price.is_finite() { price } else { 0.0 };
        let cheapest = |row| finite(graph.entries(row).map(|k| costs[k]).fold(f64::INFINITY, f64::min));
        let row_prices: Vec<_> = graph.rows().map(cheapest).collect();
        let mut column_prices = vec![f64::INFINITY; rows];
        for (row, k) in graph.rows().flat_map(|row| graph.entries(row).map(move |k| (row, k))) {
            let price = &mut column_prices[graph.column(k)];
            *price = price.min(costs[k] - row_prices[row]);
        }
        let mut search = Self {
            graph,
            costs,
            row_prices,
            column_prices: column_prices.into_iter().map(finite).collect(),
            row_of: vec![NONE; rows],
            column_of: vec![NONE; rows],
            paths: vec![(f64::INFINITY, NONE); rows],
            reached: Vec::new(),
            queue: BinaryHeap::new(),
        };
        graph.rows().for_each(|row| search.take_free(row, graph.find(row, row).into_iter()));
        graph.rows().for_each(|row| search.take_free(row, graph.entries(row)));
        search
    }

    fn take_free(&mut self, row: usize, mut entries: impl Iterator<Item = usize>) {
        let is_free = |&k: &usize| self.row_of[self.graph.column(k)] == NONE && self.surplus(row, k) == 0.0;
        if let Some(k) = (self.column_of[row] == NONE).then(|| entries.find(is_free)).flatten() {
            (self.row_of[self.graph.column(k)], self.column_of[row]) = (row as u32, self.graph.columns[k]);
        }
    }

    /// What an entry costs above the prices.
    fn surplus(&self, row: usize, entry: usize) -> f64 {
        let surplus = self.costs[entry] - self.row_prices[row] - self.column_prices[self.graph.column(entry)];
        if surplus > 0.0 { surplus } else { 0.0 }
    }

    /// Matches one more row along Dijkstra's shortest path to a free column, if there is one.
    fn augment(&mut self, root: usize) -> bool {
        let (mut shortest, mut end) = (f64::INFINITY, NONE);
        let mut next = Some((root, 0.0));
        while let Some((row, base)) = next {
            for k in self.graph.entries(row) {
                let (column, distance) = (self.graph.columns[k], base + self.surplus(row, k));
                let path = &mut self.paths[column as usize];
                if distance >= path.0.min(shortest) {
                    continue;
                }
                if std::mem::replace(path, (distance, row as u32)).1 == NONE {
                    self.reached.push(column);
                }
                match self.row_of[column as usize] {
                    NONE => (shortest, end) = (distance, column),
                    // Among ties the search spreads evenly, and so ends at the nearest free column.
                    _ => self.queue.push(Reverse((distance.to_bits(), self.reached.len() as u32, column))),
                }
            }
            next = self.nearest().filter(|&(_, distance)| distance < shortest);
        }
        if end == NONE {
            return false;
        }
        self.reprice(root, shortest);
        while end != NONE {
            let row = self.paths[end as usize].1;
            self.row_of[end as usize] = row;
            end = std::mem::replace(&mut self.column_of[row as usize], end);
        }
        self.queue.clear();
        self.reached.drain(..).for_each(|column| self.paths[column as usize] = (f64::INFINITY, NONE));
        true
    }

    /// The row of the nearest column in the queue, and its distance.
    fn nearest(&mut self) -> Option<(usize, f64)> {
        loop {
            let Reverse((bits, _, column)) = self.queue.pop()?;
            if bits == self.paths[column as usize].0.to_bits() {
                return Some((self.row_of[column as usize] as usize, f64::from_bits(bits)));
            }
        }
    }

    /// Changes the prices so that the shortest path costs nothing.
    fn reprice(&mut self, root: usize, shortest: f64) {
        self.row_prices[root] += shortest;
        for &column in &self.reached {
            let gain = shortest - self.paths[column as usize].0;
            if gain > 0.0 {
                self.column_prices[column as usize] -= gain;
                self.row_prices[self.row_of[column as usize] as usize] += gain;
            }
        }
    }
}
