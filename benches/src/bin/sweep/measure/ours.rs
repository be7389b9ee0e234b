//! Wollemi's products, and its solves with Jacobi.

use anyhow::Result;
use wollemi::Identity;
use wollemi::prelude::*;
use wollemi::solver::Builder;
use wollemi_benches::vendor::TOLERANCE;
use wollemi_cli::measure::{Format, SolveTime, time_product, time_repeated_solve, time_solve};

use super::Sink;
use super::job::{GMRES_ITERATIONS, GMRES_RESTART, Job, MAX_ITERATIONS, Part};
use crate::record::{Measurement, Product, Solve, WOLLEMI, Work};

pub fn measure(job: &Job, a: &Csr<f64>, sink: Sink) -> Result<()> {
    if job.wants(Part::Products) {
        products(a, &[Format::Csr, Format::Coo, Format::Packed], sink)?;
    }
    if job.wants(Part::Complex) {
        products(&job.cast::<Complex<f64>>(a.executor())?, &[Format::Csr, Format::Coo], sink)?;
    }
    for method in methods(job) {
        for precision in [Precision::Auto, Precision::Full] {
            sink(Measurement::new(WOLLEMI, Work::Solve(solve(job, a, method.clone(), precision)?)))?;
        }
    }
    Ok(())
}

fn products<T: Scalar>(a: &Csr<T>, formats: &[Format], sink: Sink) -> Result<()> {
    formats.iter().try_for_each(|&format| {
        let time = time_product(a, format)?;
        let product = Product {
            format: format.name().to_owned(),
            complex: T::KIND.is_complex(),
            detail: time.storage.to_owned(),
            seconds: time.seconds,
            pack_seconds: time.pack_seconds,
        };
        sink(Measurement::new(WOLLEMI, Work::Product(product)))
    })
}

fn methods(job: &Job) -> Vec<Builder<Identity>> {
    let mut methods = match (job.wants(Part::Solves), job.is_hermitian) {
        (false, _) => vec![],
        (true, true) => vec![Cg::new().max_iters(MAX_ITERATIONS)],
        (true, false) => {
            vec![Bicgstab::new().max_iters(MAX_ITERATIONS), Idr::new(4).max_iters(MAX_ITERATIONS)]
        }
    };
    methods.extend(job.wants(Part::Gmres).then(|| Gmres::new(GMRES_RESTART).max_iters(GMRES_ITERATIONS)));
    methods
}

fn solve(job: &Job, a: &Csr<f64>, method: Builder<Identity>, precision: Precision) -> Result<Solve> {
    let builder = method.precond(Jacobi::new()).precision(precision).rtol(TOLERANCE);
    let build = |a: &Csr<f64>| builder.clone().build(a);
    let SolveTime { report, setup_seconds, solve_seconds, .. } = time_solve(a, build, job.terms.budget)?;
    let repeat = || time_repeated_solve(a, build(a)?, job.terms.budget);
    let repeat_seconds = job.matrix.is_small().then(repeat).transpose()?;
    Ok(Solve { repeat_seconds, ..Solve::of(&report, precision, setup_seconds, solve_seconds) })
}
