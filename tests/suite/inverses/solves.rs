//! These preconditioners inside solvers.

use wollemi::precond;

use super::with_nodes;
use crate::support::*;

tests![
    they_save_iterations;
    double: a_tuned_copy_does_the_same, they_may_come_from_another_matrix, an_update_equals_a_new_solver;
    untyped: threads_change_no_bit,
];

/// Each recipe, and whether CG can use it. A GPU compiles each tape, so there they take turns by scalar.
fn recipes<T: Scalar>(exec: &Exec) -> impl Iterator<Item = (&'static str, bool)> {
    let all = [
        ("block-jacobi", true),
        ("chebyshev", true),
        ("fsai", true),
        ("ic0-isai", true),
        ("ilu0-isai", false),
    ];
    let turn = usize::from(T::KIND.is_complex()) + usize::from(T::KIND.is_double());
    all.into_iter()
        .enumerate()
        .filter(move |(index, _)| exec.is_host() || index % 2 != turn % 2)
        .map(|it| it.1)
}

fn method(is_hermitian: bool) -> Box<dyn Method> {
    if is_hermitian { Box::new(Cg::new()) } else { Box::new(Bicgstab::new()) }
}

/// A grid of nodes with two unknowns, whose rows and columns are scaled by up to 4 and then by `size`.
fn grid<T: Scalar>(exec: &Exec, side: usize, size: f64, seed: u64) -> Result<System<T>> {
    let (model, mut draw) = (with_nodes(&laplacian(side, side), 2), Draw::fractions(T::KIND, seed));
    let scales = Vec::from_iter(draw.values(model.shape.0).iter().map(|value| 3.0 + value));
    System::solved(exec, &model.map(|(i, j, value)| size * value * (scales[i] * scales[j].conj())))
}

fn they_save_iterations<T: Scalar>(exec: &Exec) -> Result<()> {
    let system = grid::<T>(exec, 10, 1.0, 1)?;
    let system = system.with_rhs(&[system.b.clone(), vec![ONE; N]].concat());
    for (name, is_hermitian) in recipes::<T>(exec) {
        // BiCG needs the adjoint.
        let methods = [method(is_hermitian), Box::new(Bicg::new())];
        for method in methods.into_iter().take(if exec.is_host() { 2 } else { 1 }).map(Configure::builder) {
            let plain = system.solve(&mut method.clone().precond(Jacobi).build(&system.a)?)?;
            let answer = system.solve(&mut method.precond(precond::by_name(name)?).build(&system.a)?)?;
            answer.assert_converged();
            assert_eq!(answer.report.preconditioner, name);
            assert!(
                4 * answer.iterations() < 3 * plain.iterations(),
                "{}, against {}",
                answer.report,
                plain.report
            );
        }
    }
    Ok(())
}

/// The solver's scaled, packed and rounded form of a preconditioner takes as many iterations as the plain one,
/// also for entries that single precision cannot hold.
fn a_tuned_copy_does_the_same<T: Scalar>(exec: &Exec) -> Result<()> {
    let system = grid::<T>(exec, 22, 1e90, 1)?;
    for (name, is_hermitian) in recipes::<T>(exec) {
        let m = precond::by_name(name)?.build(&system.a)?;
        // Those two methods fold Jacobi into both sides and into one.
        for is_hermitian in
            [true, false].into_iter().filter(|&it| it == is_hermitian || (!it && exec.is_host()))
        {
            let builder = method(is_hermitian).builder();
            let plain = system.solve(&mut builder.clone().precond(hidden(m.clone())?).build(&system.a)?)?;
            let precisions = [(Precision::Mixed, Iterated::Mixed), (Precision::Full, Iterated::Full)];
            for (precision, iterated) in precisions.into_iter().take(if exec.is_host() { 2 } else { 1 }) {
                let answer = system
                    .solve(&mut builder.clone().precond(m.clone()).precision(precision).build(&system.a)?)?;
                answer.assert_converged();
                answer.assert_precision(iterated);
                answer.assert_about_as_fast_as(&plain);
            }
        }
    }
    Ok(())
}

fn they_may_come_from_another_matrix<T: Scalar>(exec: &Exec) -> Result<()> {
    let system = grid::<T>(exec, 22, 1.0, 1)?;
    let other = system.model.map(|(i, j, value)| if i == j { 1.05 * value } else { value }).csr::<T>(exec)?;
    for (name, is_hermitian) in recipes::<T>(exec).filter(|it| exec.is_host() || it.0 == "chebyshev") {
        let m = precond::by_name(name)?.build(&other)?;
        let solve = |m| {
            system.solve(&mut method(is_hermitian).precond(m).precision(Precision::Mixed).build(&system.a)?)
        };
        let answer = solve(m.clone())?;
        answer.assert_converged();
        answer.assert_about_as_fast_as(&solve(hidden(m)?)?);
    }
    Ok(())
}

fn an_update_equals_a_new_solver<T: Scalar>(exec: &Exec) -> Result<()> {
    let (old, new) = (grid::<T>(exec, 22, 1.0, 1)?, grid::<T>(exec, 22, 1e90, 2)?);
    for (name, is_hermitian) in recipes::<T>(exec) {
        let build =
            |a| method(is_hermitian).precond(precond::by_name(name)?).precision(Precision::Mixed).build(a);
        let mut solver = build(&old.a)?;
        for system in [&new, &old, &new] {
            solver.update(&system.a)?;
        }
        let answer = new.solve(&mut solver)?;
        answer.assert_converged();
        answer.assert_identical_to(&new.solve(&mut build(&new.a)?)?);
    }
    Ok(())
}

fn threads_change_no_bit(exec: &Exec) -> Result<()> {
    let model = with_nodes(&ring(Kind::F64, 4000, true, 1), 3);
    let (a, x) = (model.csr::<f64>(exec)?, Draw::fractions(Kind::F64, 1).values(model.shape.0));
    for (name, _) in recipes::<f64>(exec) {
        let [one, three] =
            [1, 3].map(|threads| pool(threads).install(|| image(&precond::by_name(name)?.build(&a)?, &x)));
        assert_same(&one?, &three?, name);
    }
    Ok(())
}
