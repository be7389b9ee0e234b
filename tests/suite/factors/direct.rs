//! Complete factorizations.

use wollemi::{Notes, Ordering};

use super::*;

tests![
    factors_invert,
    solvers_take_one_step,
    failures_have_names;
    double: weak_diagonals_are_left, any_scale_is_solved, columns_have_the_same_bits_alone, updates;
    untyped: budgets_are_kept, orderings_change_the_fill, a_full_row_and_a_long_chain,
];

/// Fill and growth stay small at these sizes.
const ROUNDINGS: f64 = 200.0;

/// Each factorization with a matrix for it. Rows of 2 give no supernodes, and rows of 8 do.
fn cases(kind: Kind, n: usize, length: usize, seed: u64) -> [(Direct, Model); 5] {
    let [general, definite] = [false, true].map(|hermitian| scattered(kind, n, length, hermitian, seed));
    let mixed_signs = definite.map(|(i, j, value)| if i == j && i % 3 == 0 { -value } else { value });
    [
        (Direct::lu(), rows_shuffled(&general, seed)),
        (Direct::lu(), definite.map(|(i, j, value)| if i < j { 0.5 * value } else { value })),
        (Direct::ldl(), constrained(&definite, kind, seed)),
        (Direct::ldl(), mixed_signs),
        (Direct::cholesky(), definite),
    ]
}

fn factors_invert<T: Scalar>(exec: &Exec) -> Result<()> {
    for seed in seeds(exec, 10, 1) {
        let (n, length) = ([N, 33, 0, 1, 2][seed as usize % 5], if seed < 5 { 8 } else { 2 });
        for (direct, model) in cases(T::KIND, n, length, seed) {
            // A GPU has no other way.
            for triangular_solves in [true, false].into_iter().take(1 + usize::from(exec.is_host())) {
                let inverse =
                    direct.clone().triangular_solves(triangular_solves).build(&model.csr::<T>(exec)?)?;
                assert_eq!(inverse.notes().word(Direct::REPLACED_BY), None, "seed {seed}");
                assert_inverts(&inverse, &model, ROUNDINGS)?;
            }
        }
    }
    Ok(())
}

fn solvers_take_one_step<T: Scalar>(exec: &Exec) -> Result<()> {
    let system = System::<T>::ring(exec, N, true)?;
    for direct in Direct::all() {
        let answer = system.solve(&mut direct.clone().solver().build(&system.a)?)?;
        system.assert_solved_by(&answer);
        let Report { solver, preconditioner, notes, .. } = &answer.report;
        assert_eq!((*solver, *preconditioner, answer.iterations()), (direct.name(), direct.name(), 1));
        assert_eq!(notes.word(Notes::FACTORED_ON), Some("host"));
        assert!(answer.report.to_string().contains("factored on host"), "{}", answer.report);
    }
    // A complex shadow space hands a real factorization complex vectors.
    let answer =
        system.solve(&mut Idr::new(2).shadow(Shadow::Complex).precond(Direct::lu()).build(&system.a)?)?;
    system.assert_solved_by(&answer);
    assert!(answer.iterations() <= 2, "{}", answer.report);
    Ok(())
}

fn failures_have_names<T: Scalar>(exec: &Exec) -> Result<()> {
    for length in [1, 8] {
        let sound = scattered(T::KIND, N, length, true, 1);
        let build = |direct: Direct, model: &Model| direct.solver().build(&model.csr::<T>(exec)?);
        let negative = sound.map(|(i, j, value)| if (i, j) == (17, 17) { -value } else { value });
        assert_error(
            build(Direct::cholesky(), &negative),
            ErrorKind::NotPositiveDefinite { row: 17 },
            &["row 17", "ldl"],
        );

        let empty = sound.map(|(i, j, value)| if i == 17 || j == 17 { ZERO } else { value });
        let twins = Model::new((N + 2, N + 2), sound.entries.clone()).with([
            (N, N),
            (N, N + 1),
            (N + 1, N),
            (N + 1, N + 1),
        ]);
        for direct in [Direct::lu(), Direct::ldl()] {
            assert_error(build(direct.clone(), &empty), ErrorKind::Singular, &["row 17"]);
            assert_error(build(direct, &twins), ErrorKind::Singular, &["zero pivot"]);
        }
        for direct in [Direct::cholesky(), Direct::ldl()] {
            assert_invalid(build(direct, &scattered(T::KIND, N, length, false, 1)), &["Hermitian", "try lu"]);
        }
        let spoilt = sound.map(|(i, j, value)| if (i, j) == (3, 3) { NAN } else { value });
        assert_invalid(Direct::lu().build(&spoilt.csr::<T>(exec)?), &["row 3", "finite"]);
    }
    assert_invalid(Direct::lu().build(&Operator::<T>::identity(exec, N)), &["lu needs a matrix"]);
    assert_invalid(Direct::lu().build(&Model::new((2, 3), []).csr::<T>(exec)?), &["square"]);
    Ok(())
}

/// The diagonal invites pivots that would be unstable.
fn weak_diagonals_are_left<T: Scalar>(exec: &Exec) -> Result<()> {
    let saddle = constrained(&ring(T::KIND, N, true, 1), T::KIND, 1);
    let tiny = (N..saddle.shape.0).map(|i| (i, i, 1e-200 * ONE));
    let model = Model::new(saddle.shape, saddle.entries.iter().copied().chain(tiny));
    for direct in [Direct::lu(), Direct::ldl()] {
        assert_inverts(&direct.build(&model.csr::<T>(exec)?)?, &model, ROUNDINGS)?;
    }
    // One triangle is all that LDLᴴ sees, which here is not enough for a stable solve.
    let skewed = saddle.map(|(i, j, value)| if (i, j) == (0, 1) { value + 2e-8 } else { value });
    let inverse = Direct::ldl().build(&skewed.csr::<T>(exec)?)?;
    assert_eq!(inverse.notes().word(Direct::REPLACED_BY), Some("lu"));
    assert_inverts(&inverse, &skewed, ROUNDINGS)
}

fn any_scale_is_solved<T: Scalar>(exec: &Exec) -> Result<()> {
    for (direct, model) in cases(T::KIND, N, 4, 1) {
        for factor in [1e-250, 1.0, 1e250] {
            let system = System::<T>::solved(exec, &spread(&model, 30, 1).map(|entry| factor * entry.2))?;
            system.solve(&mut direct.clone().solver().build(&system.a)?)?.assert_converged();
        }
    }
    Ok(())
}

fn columns_have_the_same_bits_alone<T: Scalar>(exec: &Exec) -> Result<()> {
    for (direct, model) in cases(T::KIND, N, 8, 2) {
        let rows = model.shape.0;
        let system = System::<T>::new(exec, &model, &Draw::fractions(T::KIND, 3).values(3 * rows))?;
        let solve = |system: &System<T>, threads| {
            pool(threads).install(|| system.solve(&mut direct.clone().solver().build(&system.a)?))
        };
        let (all, alone) = (solve(&system, 3)?, solve(&system.with_rhs(column(&system.b, rows, 1)), 1)?);
        all.assert_converged();
        assert_same(column(&all.x, rows, 1), &alone.x, direct.name());
    }
    Ok(())
}

fn updates<T: Scalar>(exec: &Exec) -> Result<()> {
    for (direct, model) in cases(T::KIND, N, 4, 3) {
        let old = System::<T>::solved(exec, &model)?;
        let new = System::<T>::solved(exec, &spread(&model, 2, 1))?;
        let mut solver = direct.clone().solver().build(&old.a)?;
        solver.update(&new.a)?;
        let answer = new.solve(&mut solver)?;
        answer.assert_converged();
        answer.assert_identical_to(&new.solve(&mut direct.solver().build(&new.a)?)?);

        assert!(solver.update(&model.map(|_| ZERO).csr::<T>(exec)?).is_err());
        answer.assert_identical_to(&new.solve(&mut solver)?);
    }
    Ok(())
}

fn budgets_are_kept(exec: &Exec) -> Result<()> {
    let a = laplacian(30, 30).csr::<f64>(exec)?;
    for direct in Direct::all() {
        // Its factor has over 10,000 entries.
        assert_error(
            direct.clone().memory_budget(80_000).build(&a),
            ErrorKind::OutOfMemory,
            &["80000 bytes", "`memory`"],
        );
        direct.memory_budget(2_000_000).build(&a)?;
    }
    Ok(())
}

fn orderings_change_the_fill(exec: &Exec) -> Result<()> {
    // An arrow fills in completely if its full row comes first, and not at all if that comes last.
    let arrow = dominant(&Model::new((N, N), []).with((0..N).map(|j| (0, j))), true);
    let a = arrow.csr::<f64>(exec)?;
    let entries = |ordering| -> Result<_> {
        let inverse = Direct::cholesky().ordering(ordering).build(&a)?;
        assert_inverts(&inverse, &arrow, ROUNDINGS)?;
        Ok(inverse.notes().count(Notes::FACTOR_ENTRIES))
    };
    assert_eq!(entries(Ordering::MinimumDegree)?, Some(2 * N - 1));
    assert_eq!(entries(Ordering::Given((0..N).rev().collect()))?, Some(2 * N - 1));
    assert!(entries(Ordering::Natural)? >= Some(N * (N + 1) / 2));
    Ok(())
}

/// Anything quadratic would be over the budget.
fn a_full_row_and_a_long_chain(exec: &Exec) -> Result<()> {
    let n = 20_000;
    let arrow = dominant(&laplacian(n, 1).with_rows(&[0], n), true);
    let unordered = (Direct::lu(), rows_shuffled(&arrow, 1));
    for (direct, model) in Direct::all().map(|direct| (direct, arrow.clone())).into_iter().chain([unordered])
    {
        let system = System::<f64>::solved(exec, &model)?;
        let answer = system.solve(&mut direct.memory_budget(1 << 24).solver().build(&system.a)?)?;
        answer.assert_converged();
        assert!(answer.report.notes.count(Notes::FACTOR_ENTRIES) < Some(20 * n), "{}", answer.report);
    }
    Ok(())
}
