//! Runs Wollemi beside its peers, and writes the tables and the plot of `docs/performance.md`.
//!
//! ```sh
//! cargo build --release -p wollemi-benches
//! target/release/sweep measure --executor cuda gallery:diffusion7:224 tets.npz
//! target/release/sweep measure --executor omp --peers 'bash peers.sh' --report tets.npz
//! target/release/sweep measure --executor omp --parts methods,columns,preconditioners tets.npz
//! target/release/sweep measure --executor cuda --parts batches gallery:diffusion7:4
//! target/release/sweep report target/sweep.jsonl other-machine.jsonl
//! ```
//!
//! The peers on a GPU are cuSPARSE and cuBLAS. On the CPU they are sprs, for the product, and those of
//! an [external command](measure::external).

#![forbid(unsafe_code)]

mod measure;
mod record;
mod report;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;

/// Compares Wollemi with its peers.
#[derive(Parser)]
enum Sweep {
    Measure(measure::Measure),
    /// Rewrites the plot of the page, and those of its tables for which there are results.
    Report {
        /// Files of results. A later measurement replaces an earlier one of the same thing
        #[arg(required = true)]
        results: Vec<PathBuf>,

        #[command(flatten)]
        page: report::Page,
    },
}

fn main() -> ExitCode {
    let outcome = match Sweep::parse() {
        Sweep::Measure(measure) => measure.run(),
        Sweep::Report { results, page } => page.rewrite(&results),
    };
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    eprintln!("error: {error:#}");
    ExitCode::FAILURE
}
