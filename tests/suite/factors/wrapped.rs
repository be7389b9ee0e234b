//! Solvers and preconditioners inside an ordering and a scaling.

use wollemi::{Notes, Ordering, Reordering, Scaling};

use super::*;

tests![
    the_residual_is_the_users,
    a_wrapped_inverse_is_still_one;
    double: every_method_can_be_wrapped, symmetry_is_kept, copies_are_packed_and_mixed, updates;
    untyped: errors_name_the_users_row, null_spaces_stay_the_users, analyses_are_kept,
];

const BOTH: (Scaling, Ordering) = (Scaling::Matching, Ordering::ReverseCuthillMcKee);

/// Nothing is left of the diagonal, and nothing of the scale.
fn scrambled<T: Scalar>(exec: &Exec, n: usize, seed: u64) -> Result<System<T>> {
    System::solved(exec, &rows_shuffled(&spread(&ring(T::KIND, n, false, 1), 4, seed), 1))
}

fn the_residual_is_the_users<T: Scalar>(exec: &Exec) -> Result<()> {
    let system = scrambled::<T>(exec, N, 1)?;
    let system = system.with_rhs(&[system.b.clone(), scaled(-3.0, &system.b), vec![ZERO; N]].concat());
    for ordering in Ordering::ALL {
        let reordering = Reordering::from((Scaling::Matching, ordering.clone()));
        let mut solver =
            Gmres::default().precond(Ilut::new()).reordered(reordering.clone()).build(&system.a)?;
        let around = Gmres::default().precond(reordering.around(Ilut::new()));
        for answer in [system.solve(&mut solver)?, system.solve(&mut around.build(&system.a)?)?] {
            answer.assert_converged();
            let Report { preconditioner, notes, .. } = &answer.report;
            assert!(answer.iterations() <= 8, "{}", answer.report);
            assert_eq!((*preconditioner, notes.word(Notes::SCALING)), ("ilut", Some("matching")));
            assert_eq!(notes.word(Notes::ORDERING).unwrap_or("natural"), ordering.name());
            assert_eq!(system.solve_from(&mut solver, &answer.x)?.iterations(), 0);
        }
        system.solve_from(&mut solver, &[ONE; 3 * N])?.assert_converged();
    }
    Ok(())
}

fn a_wrapped_inverse_is_still_one<T: Scalar>(exec: &Exec) -> Result<()> {
    let System { model, a, .. } = scrambled::<T>(exec, N, 1)?;
    for scaling in Scaling::ALL {
        let reordering = Reordering::from((scaling, Ordering::Given(shuffled(N, 2).into())));
        assert_inverts(&reordering.clone().around(Direct::lu()).build(&a)?, &model, 200.0)?;
        assert_inverts(
            &Direct::lu().solver().reordered(reordering).build(&a)?.preconditioner(),
            &model,
            200.0,
        )?;
    }
    Ok(())
}

fn every_method_can_be_wrapped<T: Scalar>(exec: &Exec) -> Result<()> {
    // A GPU compiles each method's tape, so there one that takes adjoints stands for all.
    let is_wanted = if exec.is_host() { is_exact } else { |name: &str, _| name == "bicg" };
    for_methods(exec, N, is_wanted, &|builder, system: System<T>| {
        let plain = system.solve(&mut builder.clone().build(&system.a)?)?;
        let answer = system.solve(&mut builder.reordered(BOTH).build(&system.a)?)?;
        system.assert_solved_by(&answer);
        assert!(answer.iterations() <= 2 * plain.iterations(), "{}, against {}", answer.report, plain.report);
        Ok(())
    })
}

fn symmetry_is_kept<T: Scalar>(exec: &Exec) -> Result<()> {
    let definite = System::<T>::solved(exec, &spread(&ring(T::KIND, N, true, 1), 4, 1))?;
    let saddle =
        System::<T>::solved(exec, &spread(&constrained(&ring(T::KIND, N, true, 1), T::KIND, 1), 4, 1))?;
    for scaling in [Scaling::Equilibration, Scaling::Matching] {
        let answer = definite.solve(&mut Auto::new().reordered(scaling).build(&definite.a)?)?;
        answer.assert_converged();
        assert_eq!(answer.report.solver, "cg");
        let mut solver = Minres::new().builder().reordered(scaling).max_iters(N).build(&saddle.a)?;
        saddle.solve(&mut solver)?.assert_converged();
    }
    let inner = Cg::new().builder().reordered(Scaling::Equilibration).cycles(10);
    definite.solve(&mut Fcg::new().precond(inner).max_iters(10).build(&definite.a)?)?.assert_converged();
    Ok(())
}

fn copies_are_packed_and_mixed<T: Scalar>(exec: &Exec) -> Result<()> {
    let system = scrambled::<T>(exec, PACKED, 1)?;
    let mut solver =
        Idr::new(4).precond(Jacobi).reordered(BOTH).precision(Precision::Mixed).build(&system.a)?;
    let answer = system.solve(&mut solver)?;
    answer.assert_converged();
    answer.assert_precision(Iterated::Mixed);

    let system = System::<T>::ring(exec, PACKED, false)?;
    let order = shuffled(PACKED, 1);
    let mut back = Vec::from_iter(0..PACKED);
    back.sort_by_key(|&place| order[place]);
    let unordered = System::<T>::solved(exec, &system.model.select(&order))?;
    let answer =
        unordered.solve(&mut Auto::new().reordered(Ordering::Given(back.into())).build(&unordered.a)?)?;
    unordered.assert_solved_by(&answer);
    assert!(answer.report.storage.contains("diagonals"), "{}", answer.report.storage);

    let around = Idr::new(4).precond(Reordering::from(BOTH).around(Ilu::new(0))).precision(Precision::Mixed);
    let answer = system.solve(&mut around.build(&system.a)?)?;
    system.assert_solved_by(&answer);
    answer.assert_precision(Iterated::Mixed);
    Ok(())
}

fn updates<T: Scalar>(exec: &Exec) -> Result<()> {
    let old = System::<T>::ring(exec, PACKED, false)?;
    // The largest entries move off the diagonal, so the matching changes, and with it the pattern.
    let moved = old.model.map(|(i, j, value)| if j == (i + 1) % PACKED { 20.0 * ONE } else { value });
    let near = old.model.map(|(i, j, value)| if i == j { 1.01 * value } else { value });
    let builder = Gmres::default().precond(Ilut::new()).reordered(BOTH);
    let mut solver = builder.clone().build(&old.a)?;
    for model in [&moved, &old.model] {
        let new = System::<T>::solved(exec, model)?;
        solver.update(&new.a)?;
        let answer = new.solve(&mut solver)?;
        answer.assert_converged();
        answer.assert_identical_to(&new.solve(&mut builder.clone().build(&new.a)?)?);
        assert_error(solver.update(&model.map(|_| ZERO).csr::<T>(exec)?), ErrorKind::Singular, &[]);
        answer.assert_identical_to(&new.solve(&mut solver)?);
    }
    let near = System::<T>::solved(exec, &near)?;
    solver.update_operator(&near.a)?;
    near.assert_solved_by(&near.solve(solver.max_iters(10))?);
    Ok(())
}

fn errors_name_the_users_row(exec: &Exec) -> Result<()> {
    let model = ring(Kind::F64, N, false, 1).map(|(i, j, value)| if (i, j) == (9, 9) { ZERO } else { value });
    let (a, backwards) = (model.csr::<f64>(exec)?, Ordering::Given((0..N).rev().collect()));
    let (kind, phrases) = (ErrorKind::ZeroPivot { row: 9 }, ["row 9 of the matrix is row 190"]);
    assert_error(Idr::new(4).precond(Jacobi).reordered(backwards.clone()).build(&a), kind, &phrases);
    assert_error(Reordering::from(backwards).around(Jacobi).build(&a), kind, &phrases);
    Ok(())
}

fn null_spaces_stay_the_users(exec: &Exec) -> Result<()> {
    let grid = laplacian(20, 10);
    let sums = grid.times(&[ONE; N]);
    let system =
        System::<f64>::solved(exec, &grid.map(|(i, j, value)| if i == j { value - sums[i] } else { value }))?;
    let builder = Cg::new().null_space(NullSpace::constant()).reordered((Scaling::Equilibration, BOTH.1));
    let answer = system.solve(&mut builder.build(&system.a)?)?;
    answer.assert_converged();
    assert!(dot(&answer.x, &[ONE; N]).norm() <= N as f64 * f64::EPSILON * norm(&answer.x));
    Ok(())
}

fn analyses_are_kept(exec: &Exec) -> Result<()> {
    let (spy, matrix) = (Spy::default(), |seed| scrambled::<f64>(exec, N, seed).map(|system| system.a));
    let mut solver = Gmres::default().precond(spy.clone()).reordered(BOTH).build(&matrix(0)?)?;
    for seed in 1..5 {
        solver.update(&matrix(seed)?)?;
        assert!(solver.update(&Model::of(&matrix(seed)?)?.map(|_| ZERO).csr(exec)?).is_err());
    }
    assert_eq!((spy.matrices.lock().unwrap().len(), spy.analyses()), (5, 1));
    Ok(())
}
