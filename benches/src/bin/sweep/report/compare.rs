//! Sorts records into groups, and finds each side's best time.

use crate::record::{GMRES, Machine, Matrix, Measurement, Product, Record, Solve, WOLLEMI, Work};

/// The families that a mean is taken over. `graph` converges too soon to belong with them.
pub const MESHES: [&str; 6] = ["poisson7", "diffusion7", "diffusion27", "elasticity", "tets", "convection7"];

/// The matrices of one size class on one machine.
pub struct Group {
    pub machine: Machine,
    pub is_small: bool,
    /// The meshes come first.
    pub cases: Vec<Case>,
}

/// The latest measurements of one matrix.
pub struct Case {
    pub matrix: Matrix,
    pub measurements: Vec<Measurement>,
}

/// Whose measurements are wanted.
#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Peers,
    Default,
    Full,
}

/// A solve, who ran it, and the time by which it is compared.
#[derive(Clone, Copy)]
pub struct Timed<'a> {
    pub program: &'a str,
    pub solve: &'a Solve,
    pub seconds: f64,
}

impl Side {
    pub fn of(program: &str, may_mix: bool) -> Self {
        match (program, may_mix) {
            (WOLLEMI, true) => Self::Default,
            (WOLLEMI, false) => Self::Full,
            _ => Self::Peers,
        }
    }
}

impl Group {
    pub fn all(records: Vec<Record>) -> Vec<Self> {
        let mut groups: Vec<Self> = Vec::new();
        for Record { machine, matrix, measurement } in records {
            let is_small = matrix.is_small();
            let new_group = Self { machine: machine.clone(), is_small, cases: Vec::new() };
            let group = find_or_push(&mut groups, new_group, |a, b| a.key() == b.key());
            group.machine = machine;
            let new_case = Case { matrix, measurements: Vec::new() };
            let case = find_or_push(&mut group.cases, new_case, |a, b| a.matrix == b.matrix);
            case.measurements.retain(|earlier| !measurement.repeats(earlier));
            case.measurements.push(measurement);
        }
        groups.sort_by(|a, b| a.key().cmp(&b.key()));
        for group in &mut groups {
            group.cases.sort_by_key(|case| case.mesh().unwrap_or(MESHES.len()));
        }
        groups
    }

    fn key(&self) -> (&str, &str, bool) {
        (&self.machine.executor, &self.machine.hardware, self.is_small)
    }

    pub fn title(&self) -> String {
        format!("{}: {} systems", self.machine.hardware, if self.is_small { "small" } else { "large" })
    }

    /// Whether set-up is left out on both sides: a GPU is only worth a small system that is solved often.
    pub fn compares_repeats(&self) -> bool {
        self.is_small && self.machine.executor == "cuda"
    }

    /// What [`solve`](Self::solve) compares, in words.
    pub fn solve_measure(&self) -> &'static str {
        if self.compares_repeats() { "repeated solve" } else { "set-up + solve" }
    }

    /// The fastest solve that converged.
    pub fn solve<'a>(&self, case: &'a Case, side: Side) -> Option<Timed<'a>> {
        case.fastest_solve(side, |solve| match self.compares_repeats() {
            _ if solve.method == GMRES || !solve.converged => None,
            true => solve.repeat_seconds,
            false => solve.total_seconds(),
        })
    }

    /// The meshes' cases, and the others.
    pub fn meshes_and_others(&self) -> (&[Case], &[Case]) {
        self.cases.split_at(self.cases.partition_point(|case| case.mesh().is_some()))
    }
}

impl Case {
    fn mesh(&self) -> Option<usize> {
        MESHES.iter().position(|&mesh| mesh == self.matrix.family())
    }

    /// Whether a solve to the tolerance was tried.
    pub fn has_tried(&self, side: Side) -> bool {
        self.fastest_solve(side, |solve| (solve.method != GMRES).then_some(0.0)).is_some()
    }

    /// The fastest iteration of GMRES.
    pub fn gmres(&self, side: Side) -> Option<Timed<'_>> {
        self.fastest_solve(side, |solve| {
            (solve.method == GMRES && solve.iterations > 0)
                .then(|| solve.solve_seconds / solve.iterations as f64)
        })
    }

    /// The measurements that `pick` takes, each with its program.
    pub fn select<'a, W>(&'a self, pick: fn(&'a Work) -> Option<W>) -> impl Iterator<Item = (&'a str, W)> {
        self.measurements.iter().filter_map(move |it| Some((&*it.program, pick(&it.work)?)))
    }

    fn fastest_solve(&self, side: Side, seconds: impl Fn(&Solve) -> Option<f64>) -> Option<Timed<'_>> {
        let solves = self.measurements.iter().filter_map(|measurement| {
            let Work::Solve(solve) = &measurement.work else { return None };
            (Side::of(&measurement.program, solve.may_mix) == side).then_some(Timed {
                program: &measurement.program,
                solve,
                seconds: seconds(solve)?,
            })
        });
        solves.min_by(|a, b| a.seconds.total_cmp(&b.seconds))
    }

    pub fn our_product(&self, format: &str, complex: bool) -> Option<&Product> {
        self.fastest_product(true, Some(format), complex).map(|(_, product)| product)
    }

    /// The fastest of the peers' products, in this format or in any, and who made it.
    pub fn peer_product(&self, format: Option<&str>, complex: bool) -> Option<(&str, &Product)> {
        self.fastest_product(false, format, complex)
    }

    fn fastest_product(&self, ours: bool, format: Option<&str>, complex: bool) -> Option<(&str, &Product)> {
        let products = self.measurements.iter().filter_map(|measurement| {
            let Work::Product(product) = &measurement.work else { return None };
            let fits = product.complex == complex && format.is_none_or(|format| format == product.format);
            (fits && measurement.is_ours() == ours).then_some((&*measurement.program, product))
        });
        products.min_by(|a, b| a.1.seconds.total_cmp(&b.1.seconds))
    }
}

/// How many times as fast as the peer Wollemi is.
pub fn speedup(peer: Option<Timed>, ours: Option<Timed>) -> Option<f64> {
    Some(peer?.seconds / ours?.seconds)
}

/// There is none if a ratio is missing, as leaving a failure out would flatter.
pub fn geometric_mean(ratios: impl ExactSizeIterator<Item = Option<f64>>) -> Option<f64> {
    let count = ratios.len();
    let logarithms: Option<f64> = ratios.map(|ratio| ratio.map(f64::ln)).sum();
    logarithms.filter(|_| count > 0).map(|sum| (sum / count as f64).exp())
}

fn find_or_push<T>(items: &mut Vec<T>, new: T, same: impl Fn(&T, &T) -> bool) -> &mut T {
    let index = items.iter().position(|item| same(item, &new)).unwrap_or_else(|| {
        items.push(new);
        items.len() - 1
    });
    &mut items[index]
}
