//! Systems of so many rows that a GPU runs them as a graph, and not as one resident kernel.

use std::time::Duration;

use super::columns::assert_columns_are_independent;
use super::stopping::watch;
use crate::support::*;

tests![large_system_for_every_method, large_groups_close_up_as_columns_finish; double: large_system_in_mixed_precision];

fn large_system_for_every_method<T: Scalar>(exec: &Exec) -> Result<()> {
    check::<T>(exec, Precision::Full, Iterated::Full)
}

fn large_system_in_mixed_precision<T: Scalar>(exec: &Exec) -> Result<()> {
    check::<T>(exec, Precision::Mixed, Iterated::Mixed)
}

fn check<T: Scalar>(exec: &Exec, precision: Precision, iterated: Iterated) -> Result<()> {
    // A host has no other path at that size, and would take minutes.
    for_every_method_at::<T>(exec, if exec.is_host() { PACKED } else { WIDE }, &|method, system| {
        let (n, mut solver) = (system.shape().0, method.precision(precision).build(&system.a)?);
        let alone = system.solve(&mut solver)?;
        system.assert_solved_by(&alone);
        alone.assert_precision(iterated);

        let (watched, estimates) = watch(&system, &mut solver, usize::MAX)?;
        watched.assert_identical_to(&alone);
        assert_eq!(estimates.len(), alone.iterations(), "{}", alone.report);
        system.solve(solver.time_limit(Duration::MAX))?.assert_identical_to(&alone);
        system.solve(solver.time_limit(Duration::ZERO))?.assert_status(Status::TimeLimit);

        let together =
            system.with_rhs(&[vec![ONE; n], vec![ZERO; n], system.b.clone()].concat()).solve(&mut solver)?;
        together.assert_converged();
        assert_same(&together.x[n..], &[vec![ZERO; n], alone.x].concat(), &together.report);
        Ok(())
    })
}

/// The rows are long enough for a GPU to multiply the columns in groups.
fn large_groups_close_up_as_columns_finish<T: Scalar>(exec: &Exec) -> Result<()> {
    let (n, mut draw) = (if exec.is_host() { PACKED } else { WIDE }, Draw::fractions(T::KIND, 1));
    let system = System::<T>::solved(exec, &dominant(&full_band(n, 6).filled(&mut draw), false))?;
    let b = Vec::from_iter((0..10).flat_map(|j| scaled(0.5f64.powi(j * 7 % 10), &system.b)));
    let solver = Bicgstab::new().precond(Jacobi).rtol(0.0).atol(1e-4 * norm(&system.b));
    let answer = assert_columns_are_independent(&system.with_rhs(&b), &mut solver.build(&system.a)?)?;
    answer.assert_status(Status::Converged);
    let lengths =
        std::collections::BTreeSet::from_iter(answer.report.columns().iter().map(|it| it.iterations));
    assert!(lengths.len() >= 3, "the columns finish after {lengths:?} iterations");
    Ok(())
}
