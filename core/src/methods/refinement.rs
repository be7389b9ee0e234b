//! J. H. Wilkinson, Rounding Errors in Algebraic Processes, 1963, with the step length of C. W. Wu and
//! others, Stable iterative refinement algorithms for solving linear systems, arXiv:2309.07865, 2023.

use crate::solver::{Failure, Method, Recurrence, System};

/// Iterative refinement around the preconditioner, which may be any inner solver.
///
/// Each correction is taken as far as lowers the residual most, so a poor one does no harm.
/// An iteration is one inner solve, one product and two passes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Refinement;

impl Refinement {
    /// The method.
    pub fn new() -> Self {
        Self
    }
}

impl Method for Refinement {
    fn name(&self) -> &'static str {
        "refinement"
    }

    fn record<'t>(&self, system: System<'t>) -> Recurrence<'t> {
        let System { a, m, mut x, mut r, .. } = system;
        let cycle = move || {
            let z = m.times(r);
            let q = a.times(z);
            let (qr, qq, rr) = (q.dot(r), q.dot(q), r.dot(r));
            let (qq, rr) = (qq.re(), rr.re());
            // A step that gains less than rounding would be followed by the same step again.
            qr.larger_or((r.kind().epsilon() * qq * rr).sqrt(), Failure::Breakdown);
            let alpha = qr / qq.or(1.0);
            x += alpha * z;
            r -= alpha * q;
            system.checkpoint(r.norm());
        };
        Recurrence::new(|| {}, cycle).resume(|_| {})
    }
}
