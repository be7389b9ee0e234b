//! Many right-hand sides.

use crate::support::*;

tests![
    a_column_has_the_bits_that_it_has_alone,
    columns_that_replace_their_residuals_stay_independent,
    a_zero_column_gives_zero_whatever_the_guess,
    the_number_of_columns_may_change,
    strided_views_match_contiguous_columns,
    one_failed_column_fails_the_solve,
    groups_change_no_result,
    a_callback_sees_all_groups_and_stops_them,
    bad_input_in_a_late_group_leaves_x_alone,
];

/// Columns of mixed scales, a zero one among them, that need different numbers of iterations.
pub fn mixed_columns<T: Scalar>(system: &System<T>) -> Vec<C64> {
    let (mut draw, n) = (Draw::fractions(T::KIND, 1), system.shape().0);
    let random = [1e20, 0.0, 1e-20].map(|scale| scaled(scale, &draw.values(n))).concat();
    [system.b.clone(), random, vec![ONE; n]].concat()
}

pub fn assert_columns_are_independent<T: Scalar>(
    system: &System<T>,
    solver: &mut Solver<T>,
) -> Result<Answer> {
    let (together, n) = (system.solve(&mut *solver)?, system.shape().0);
    for (j, claim) in together.report.columns().iter().enumerate() {
        let alone = system.with_rhs(column(&system.b, n, j)).solve(&mut *solver)?;
        assert_eq!(*claim, alone.report.columns()[0], "column {j}: {}", alone.report);
        assert_same(column(&together.x, n, j), &alone.x, format_args!("column {j}: {}", alone.report));
    }
    Ok(together)
}

fn a_column_has_the_bits_that_it_has_alone<T: Scalar>(exec: &Exec) -> Result<()> {
    for_every_method::<T>(exec, &|method, system| {
        let system = system.with_rhs(&mixed_columns(&system));
        assert_columns_are_independent(&system, &mut method.build(&system.a)?)?.assert_converged();
        Ok(())
    })
}

/// A tolerance at the edge of the precision has each column checked and sent on at steps of its own.
fn columns_that_replace_their_residuals_stay_independent<T: Scalar>(exec: &Exec) -> Result<()> {
    for_every_method::<T>(exec, &|method, system| {
        let system = system.with_rhs(&mixed_columns(&system));
        let mut solver = method.rtol(2.0 * T::KIND.epsilon()).max_iters(400).build(&system.a)?;
        let Answer { report, .. } = assert_columns_are_independent(&system, &mut solver)?;
        assert!(report.relative_residual() <= 200.0 * T::KIND.epsilon(), "{report}");
        Ok(())
    })
}

fn a_zero_column_gives_zero_whatever_the_guess<T: Scalar>(exec: &Exec) -> Result<()> {
    for_every_method::<T>(exec, &|method, system| {
        let system = system.with_rhs(&[vec![ZERO; N], system.b.clone()].concat());
        let answer = system.solve_from(&mut method.build(&system.a)?, &[ONE; 2 * N])?;
        answer.assert_converged();
        assert_same(&answer.x[..N], &[ZERO; N], &answer.report);
        assert_eq!(answer.report.columns()[0].iterations, 0);
        Ok(())
    })
}

fn the_number_of_columns_may_change<T: Scalar>(exec: &Exec) -> Result<()> {
    for_every_method::<T>(exec, &|method, system| {
        let mut solver = method.build(&system.a)?;
        let first = system.solve(&mut solver)?;
        for columns in [3, 0, 1, 9, 2] {
            let answer = system.with_rhs(&system.b.repeat(columns)).solve(&mut solver)?;
            answer.assert_converged();
            assert_same(&answer.x, &first.x.repeat(columns), &answer.report);
        }
        Ok(())
    })
}

fn strided_views_match_contiguous_columns<T: Scalar>(exec: &Exec) -> Result<()> {
    for_every_method::<T>(exec, &|method, system| {
        let system = system.with_rhs(&Draw::fractions(T::KIND, 2).values(2 * N));
        let (mut solver, guess) = (method.build(&system.a)?, [ONE; 2 * N]);
        let (b, mut x) = (padded(exec, (N, 2), 3, &system.b)?, padded(exec, (N, 2), 10, &guess)?);
        let result = solver.solve_from(b.columns(1..3), x.columns_mut(1..3));
        let answer = system.audit(result, unpadded(&x)?)?;
        answer.assert_converged();
        answer.assert_identical_to(&system.solve_from(&mut solver, &guess)?);
        assert_same(&unpadded(&b)?, &system.b, "b");
        Ok(())
    })
}

fn one_failed_column_fails_the_solve<T: Scalar>(exec: &Exec) -> Result<()> {
    for_every_method::<T>(exec, &|method, system| {
        let guess = [system.solution(), vec![ZERO; N], system.solution()].concat();
        let system = system.with_rhs(&system.b.repeat(3));
        let mut solver = method.max_iters(2).build(&system.a)?;
        let answer = system.solve_from(&mut solver, &guess)?;
        let statuses = Vec::from_iter(answer.report.columns().iter().map(|column| column.status));
        assert_eq!(statuses, [Status::Converged, Status::IterationLimit, Status::Converged]);
        let result = solver.solve_from(&system.rhs()?, &mut dense(exec, (N, 3), &guess)?);
        assert_error(result, ErrorKind::NotConverged(Status::IterationLimit), &["1 of 3 columns"]);
        Ok(())
    })
}

/// Budgets for one column at a time, for a few, and for all.
fn budgets<T>() -> [usize; 3] {
    [0, 40 * N * size_of::<T>(), usize::MAX]
}

fn groups_change_no_result<T: Scalar>(exec: &Exec) -> Result<()> {
    let system = System::<T>::ring(exec, N, true)?;
    let system = system.with_rhs(&mixed_columns(&system).repeat(3));
    let guess = Draw::fractions(T::KIND, 3).values(system.b.len());
    let whole = &mut Cg::new().precond(Jacobi).max_iters(60).build(&system.a)?;
    for budget in budgets::<T>() {
        let solver = &mut Cg::new().precond(Jacobi).max_iters(60).memory_budget(budget).build(&system.a)?;
        system.solve(&mut *solver)?.assert_identical_to(&system.solve(&mut *whole)?);
        system.solve_from(solver, &guess)?.assert_identical_to(&system.solve_from(&mut *whole, &guess)?);
    }
    Ok(())
}

fn a_callback_sees_all_groups_and_stops_them<T: Scalar>(exec: &Exec) -> Result<()> {
    let system = System::<T>::ring(exec, N, true)?;
    let system = system.with_rhs(&system.b.repeat(3));
    let (mut solver, mut last) = (Cg::new().precond(Jacobi).memory_budget(0).build(&system.a)?, Vec::new());
    let answer = system.solve(solver.watch(&mut |progress| {
        last = progress.residuals.to_vec();
        last[1] == 1.0
    }))?;
    let columns = answer.report.columns();
    let ends = Vec::from_iter(columns.iter().map(|column| (column.status, column.iterations.min(2))));
    assert_eq!(ends, [(Status::Converged, 2), (Status::Cancelled, 1), (Status::Cancelled, 0)]);
    assert_eq!([last[0], last[2]], [columns[0].relative_residual, 1.0]);
    Ok(())
}

fn bad_input_in_a_late_group_leaves_x_alone<T: Scalar>(exec: &Exec) -> Result<()> {
    let system = System::<T>::ring(exec, N, true)?;
    let mut solver = Cg::new().precond(Jacobi).memory_budget(0).build(&system.a)?;
    let (good, bad) = (vec![ONE; 3 * N], [vec![ONE; 3 * N - 1], vec![NAN]].concat());
    for (b, guess, culprit) in [(&bad, &good, "column 2 of b"), (&good, &bad, "column 2 of the guess")] {
        let mut x = dense(exec, (N, 3), guess)?;
        assert_invalid(solver.solve_from(&dense(exec, (N, 3), b)?, &mut x), &[culprit]);
        assert_same(&read(&x)?, &widen(&narrow::<T>(guess)), "x");
    }
    Ok(())
}
