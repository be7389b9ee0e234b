//! Every preconditioner: its set-up, one application, and the time to the solution.
//!
//! One that does not suit a matrix must cost little time. So it is first tried on the leading rows, on the
//! host, and its solve is stopped once it has clearly lost to the best before it.

use std::thread;
use std::time::Duration;

use anyhow::Result;
use wollemi::prelude::*;
use wollemi::{Note, precond};
use wollemi_benches::vendor::TOLERANCE;
use wollemi_cli::measure::clock::{Queue, best_round};
use wollemi_cli::measure::{WARM_UP_ITERATIONS, operands, report_of};

use super::Sink;
use super::job::{Job, MAX_ITERATIONS, usual_method};
use crate::record::{INCOMPLETE_FACTORS, Measurement, Preconditioned, Solve, WOLLEMI, Work};

/// These make no preconditioner of their own.
const LEFT_OUT: [&str; 2] = ["auto", "none"];
/// These get small matrices only. The trials would not foresee how a direct solver's time grows, and without
/// zeros on the diagonal the others are Jacobi.
const SMALL_ONLY: [&str; 5] = ["lu", "cholesky", "ldl", "saddle-diagonal", "saddle-triangular"];
/// The trials take one row in so many. Each costs little if the one before it has passed.
const TRIAL_SHARES: [usize; 3] = [256, 64, 16];
/// A smaller trial says little, and a matrix that has none larger is tried whole.
const MIN_TRIAL_ROWS: usize = 512;
/// The longest set-up that the trials may predict, if it grew no faster than the rows.
const MAX_SETUP_SECONDS: f64 = 2.0;
/// A shorter trial is mostly overhead, and predicts nothing.
const MIN_TRIAL_SECONDS: f64 = 0.03;
/// A GPU sets up at least this many times as fast as the host, unless the notes say that the host does the work.
const DEVICE_GAIN: f64 = 8.0;
/// A solve is stopped once it lags the best set-up + solve so far by as much again, within these seconds.
const LAG: [f64; 2] = [0.05, 1.5];
/// One that is compared with a peer's may lag by this many times as much.
const LAGS_BESIDE_PEERS: f64 = 12.0;
/// An application that takes longer is timed in a few single calls.
const SLOW_APPLICATION: Duration = Duration::from_millis(2);
/// There are a dozen preconditioners to time.
const BUDGET_SHARE: u32 = 20;

/// A preconditioner, and whether CG can use it.
#[derive(Clone, Copy)]
struct Candidate {
    name: &'static str,
    is_hermitian: bool,
}

pub fn measure(job: &Job, a: &Csr<f64>, sink: Sink) -> Result<()> {
    let (trials, is_host) = (leading_rows(&job.a)?, a.executor().is_host());
    let is_due = |name: &&str| {
        job.includes(name)
            && !LEFT_OUT.contains(name)
            && (job.matrix.is_small() || !SMALL_ONLY.contains(name))
    };
    let names = precond::all::<f64>().into_iter().map(|known| known.0).filter(is_due);
    let candidates = Vec::from_iter(names.map(|name| (name, try_out(job, name, &trials, is_host))));
    if !is_host {
        // Side by side, since most of this time is the compiler's. A failure comes up again below.
        let accepted = candidates.iter().filter_map(|(_, candidate)| candidate.as_ref().ok());
        thread::scope(|scope| accepted.for_each(|candidate| _ = scope.spawn(|| candidate.warm_up(a))));
    }
    let mut best_seconds = f64::INFINITY;
    for (name, candidate) in candidates {
        let lags = if INCOMPLETE_FACTORS.contains(&name) { LAGS_BESIDE_PEERS } else { 1.0 };
        let limit =
            Duration::try_from_secs_f64(best_seconds + lags * best_seconds.clamp(LAG[0], LAG[1])).ok();
        let timed = candidate.and_then(|it| {
            it.time(a, limit, job.terms.budget / BUDGET_SHARE).map_err(|error| refusal(name, &error))
        });
        let (application_seconds, outcome) = (timed.as_ref().ok().map(|it| it.1), timed.map(|it| it.0));
        best_seconds = outcome.iter().filter_map(Solve::total_seconds).fold(best_seconds, f64::min);
        let work = Preconditioned { preconditioner: name.to_owned(), application_seconds, outcome };
        sink(Measurement::new(WOLLEMI, Work::Preconditioned(work)))?;
    }
    Ok(())
}

fn refusal(name: &str, error: &wollemi::Error) -> String {
    eprintln!("  note: {name}: {error}");
    "refused".to_owned()
}

fn leading_rows(a: &Csr<f64>) -> wollemi::Result<Vec<Csr<f64>>> {
    let mut sizes = TRIAL_SHARES.map(|share| a.shape().0 / share).to_vec();
    sizes.retain(|&rows| rows >= MIN_TRIAL_ROWS);
    if sizes.is_empty() {
        return Ok(vec![a.clone()]);
    }
    sizes.into_iter().map(|rows| a.submatrix(0..rows, 0..rows)).collect()
}

/// The error says in a few words why the preconditioner is not worth a solve.
fn try_out(job: &Job, name: &'static str, trials: &[Csr<f64>], is_host: bool) -> Result<Candidate, String> {
    let refuse = |error| refusal(name, &error);
    for a in trials {
        let (m, seconds) = a.executor().timed(|| precond::by_name(name)?.build(a)).map_err(refuse)?;
        let needs_host = is_host || m.notes().iter().any(|(_, note)| note == Note::Word("host"));
        let limit = MAX_SETUP_SECONDS * if needs_host { 1.0 } else { DEVICE_GAIN };
        if seconds > MIN_TRIAL_SECONDS && seconds * (job.matrix.rows / a.shape().0) as f64 > limit {
            return Err("slow set-up".to_owned());
        }
    }
    let is_hermitian = job.is_hermitian && precond::by_name::<f64>(name).map_err(refuse)?.keeps_symmetry();
    Ok(Candidate { name, is_hermitian })
}

impl Candidate {
    fn build(self, a: &Csr<f64>) -> wollemi::Result<Solver<f64>> {
        let builder = usual_method(self.is_hermitian).precond(precond::by_name(self.name)?);
        builder.rtol(TOLERANCE).max_iters(MAX_ITERATIONS).build(a)
    }

    fn warm_up(self, a: &Csr<f64>) -> wollemi::Result<()> {
        let ((b, mut x), mut solver) = (operands(a.executor(), a.shape())?, self.build(a)?);
        report_of(solver.max_iters(WARM_UP_ITERATIONS).solve(&b, &mut x))?;
        solver.preconditioner().apply(&b, &mut x)
    }

    /// Its best solve, and the seconds of one `apply`. That is in double precision, and without the packed copy
    /// that a solver may make.
    fn time(self, a: &Csr<f64>, limit: Option<Duration>, budget: Duration) -> wollemi::Result<(Solve, f64)> {
        let exec = a.executor();
        let (b, mut x) = operands(exec, a.shape())?;
        let ((solve, m), _) = best_round(budget, || -> wollemi::Result<_> {
            let (mut solver, setup) = exec.timed(|| self.build(a))?;
            solver.stop_mut().time_limit = limit;
            let (report, seconds) = exec.timed(|| report_of(solver.solve(&b, &mut x)))?;
            let solve = Solve::of(&report, Precision::Auto, setup, seconds);
            Ok(((solve, solver.preconditioner()), setup + seconds))
        })?;
        let mut apply = || m.apply(&b, &mut x);
        apply()?;
        let ((), seconds) = best_round(10 * SLOW_APPLICATION, || exec.timed(&mut apply))?;
        Ok((
            solve,
            if seconds < SLOW_APPLICATION.as_secs_f64() { exec.seconds_per_call(apply)? } else { seconds },
        ))
    }
}
