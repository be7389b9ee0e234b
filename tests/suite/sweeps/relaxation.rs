//! Gauss-Seidel and SSOR.

use wollemi::precond;
use wollemi::sweep::Colouring;

use super::*;

tests!(
    each_sweep_is_the_textbooks,
    ssor_halves_the_iterations_of_cg;
    untyped: parameters_are_set_and_checked,
);

/// Relaxes these rows in turn, from x = 0.
fn relax(model: &Model, rows: impl Iterator<Item = usize>, omega: f64, b: &[C64]) -> Vec<C64> {
    let (offsets, mut x) = (model.offsets(), vec![ZERO; b.len()]);
    for i in rows {
        let product: C64 = model.entries[offsets[i]..offsets[i + 1]].iter().map(|&(_, j, a)| a * x[j]).sum();
        x[i] += omega * (b[i] - product) / model.at(i, i);
    }
    x
}

fn each_sweep_is_the_textbooks<T: Scalar>(exec: &Exec) -> Result<()> {
    for model in awkward(T::KIND, false) {
        let (n, a) = (model.shape.0, model.csr::<T>(exec)?);
        let b = Draw::fractions(T::KIND, 1).values(n);
        for (by_colours, forward) in [(true, Colouring::new(&a)?.order()?), (false, Vec::from_iter(0..n))] {
            let backward = Vec::from_iter(forward.iter().rev().copied());
            let sweeps = [
                (GaussSeidel::forward(), 1.0, forward.clone()),
                (GaussSeidel::backward().omega(1.25), 1.25, backward.clone()),
                (GaussSeidel::ssor(1.25), 1.25, [forward, backward].concat()),
            ];
            for (recipe, omega, rows) in sweeps {
                let (m, expected) =
                    (recipe.by_colours(by_colours).build(&a)?, relax(&model, rows.into_iter(), omega, &b));
                let tolerance = 32.0 * T::KIND.epsilon() * largest(&expected);
                assert_close(&image(&m, &b)?, &expected, tolerance, format_args!("{recipe:?} on {n} rows"));
                assert_adjoint(&m)?;
            }
        }
    }
    Ok(())
}

/// With two colours and ω = 1 it is CG on the reduced system, which needs half of Jacobi's iterations.
fn ssor_halves_the_iterations_of_cg<T: Scalar>(exec: &Exec) -> Result<()> {
    let system = System::<T>::solved(exec, &laplacian(30, 30))?;
    let jacobi = system.solve(&mut Cg::new().precond(Jacobi).build(&system.a)?)?;
    let ssor = system.solve(&mut Cg::new().precond(GaussSeidel::ssor(1.0)).build(&system.a)?)?;
    ssor.assert_converged();
    assert!(ssor.iterations() <= jacobi.iterations() / 2 + 3, "{}, against {}", ssor.report, jacobi.report);
    assert_eq!((ssor.report.preconditioner, ssor.report.notes.count("colours")), ("ssor", Some(2)));
    Ok(())
}

fn parameters_are_set_and_checked(exec: &Exec) -> Result<()> {
    let (model, b) = (ring(Kind::F64, N, false, 1), vec![ONE; N]);
    let (a, mut recipe) = (model.csr::<f64>(exec)?, precond::by_name::<f64>("gauss-seidel")?);
    for (key, value) in [("sweep", "backward"), ("omega", "1.25"), ("colours", "false")] {
        recipe.set(key, value)?;
    }
    assert_close(&image(&recipe.build(&a)?, &b)?, &relax(&model, (0..N).rev(), 1.25, &b), 1e-13, "by name");
    assert_invalid(recipe.set("sweep", "up"), &["forward, backward or symmetric"]);
    for omega in [0.0, 2.0, f64::NAN] {
        assert_invalid(GaussSeidel::ssor(omega).build(&a), &["between 0 and 2"]);
    }
    let holed = part(&model, |i, j| i != j || i != 17).csr::<f64>(exec)?;
    assert_error(GaussSeidel::forward().build(&holed), ErrorKind::ZeroPivot { row: 17 }, &["row 17", "ilu0"]);
    Ok(())
}
