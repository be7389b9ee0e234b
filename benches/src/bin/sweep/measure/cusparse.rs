//! The peer on a GPU: cuSPARSE with cuBLAS.

use anyhow::Result;
use wollemi_benches::vendor::{Baseline, Gpu, HostCsr, Method, ProductTime, TOLERANCE};
use wollemi_cli::measure::rhs;

use super::Sink;
use super::job::{GMRES_ITERATIONS, Job, MAX_ITERATIONS, Part};
use crate::record::{GMRES, Measurement, Product, Solve, Work};

const NAME: &str = "cusparse";
/// The peer stops on its recurrence, so its true residual may be a little larger.
const ACCEPTED_RESIDUAL: f64 = 2.0 * TOLERANCE;

pub fn measure(job: &Job, gpu: &Gpu, sink: Sink) -> Result<()> {
    let (offsets, columns, values) = (job.a.offsets()?, job.a.columns()?, job.a.values()?);
    let baseline =
        Baseline::new(gpu, HostCsr::new(&offsets, &columns, &values)?)?.with_budget(job.terms.budget);
    if job.wants(Part::Products) {
        products(baseline.products(), false, sink)?;
    }
    if job.wants(Part::Complex) {
        products(&baseline.complex_products()?, true, sink)?;
    }
    let (method, name) = if job.is_hermitian { (Method::Cg, "cg") } else { (Method::Bicgstab, "bicgstab") };
    let solves =
        [(Part::Solves, method, name, MAX_ITERATIONS), (Part::Gmres, Method::Gmres, GMRES, GMRES_ITERATIONS)];
    let b = rhs(job.matrix.rows);
    for (_, method, name, limit) in solves.into_iter().filter(|&(part, ..)| job.wants(part)) {
        let report = baseline.solve(method, &b, limit)?;
        let solve = Solve {
            method: name.to_owned(),
            may_mix: false,
            detail: format!("{}, {}", report.format, report.jacobi),
            setup_seconds: report.setup_seconds,
            solve_seconds: report.solve_seconds,
            repeat_seconds: Some(report.solve_seconds),
            iterations: report.iterations,
            relative_residual: Some(report.relative_residual),
            converged: report.relative_residual <= ACCEPTED_RESIDUAL,
        };
        sink(Measurement::new(NAME, Work::Solve(solve)))?;
    }
    Ok(())
}

/// Keeps the fastest algorithm for each storage, from times that are sorted.
fn products(times: &[ProductTime], complex: bool, sink: Sink) -> Result<()> {
    for (rank, &ProductTime { format, seconds }) in times.iter().enumerate() {
        if times[..rank].iter().all(|faster| faster.format.storage() != format.storage()) {
            let (format, detail) = (format.storage().to_owned(), format.to_string());
            let product = Product { format, complex, detail, seconds, pack_seconds: None };
            sink(Measurement::new(NAME, Work::Product(product)))?;
        }
    }
    Ok(())
}
