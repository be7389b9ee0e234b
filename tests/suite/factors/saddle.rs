//! Block preconditioners.

use wollemi::{SaddlePoint, Schur, Split};

use super::*;

tests![
    each_form_inverts_its_blocks;
    double: exact_blocks_take_few_steps, any_recipes_serve;
    untyped: the_complement_is_formed_on_one_pattern, bad_sets_are_named,
];

/// The rows of the first block.
const FIRST: usize = 2 * N / 3 + 1;

fn saddle(kind: Kind, seed: u64) -> Model {
    constrained(&ring(kind, FIRST, true, seed), kind, seed)
}

/// The same with a diagonal A₁₁, for which the approximate Schur complement is exact.
fn simple_saddle(kind: Kind) -> Model {
    saddle(kind, 1).map(|(i, j, value)| if i != j && i.max(j) < FIRST { ZERO } else { value })
}

fn exact<T: Scalar>(form: SaddlePoint<T>) -> SaddlePoint<T> {
    form.first(Direct::cholesky()).second(Direct::cholesky())
}

fn each_form_inverts_its_blocks<T: Scalar>(exec: &Exec) -> Result<()> {
    let (positive, order) = (ring(T::KIND, N, true, 1), shuffled(N, 1));
    let is_second = |row: usize| order[FIRST..].contains(&row);
    let model = positive.map(|(i, _, value)| if is_second(i) { -value } else { value });
    let split = Split::Sets(order[..FIRST].to_vec(), order[FIRST..].to_vec());
    let build = |form| exact(form).schur(Schur::SecondBlock).build(&model.csr::<T>(exec)?);

    let upper = model.map(|(i, j, value)| if is_second(i) && !is_second(j) { ZERO } else { value });
    assert_inverts(&build(SaddlePoint::triangular(split.clone()))?, &upper, 100.0)?;
    let diagonal = positive.map(|(i, j, value)| if is_second(i) == is_second(j) { value } else { ZERO });
    assert_inverts(&build(SaddlePoint::diagonal(split))?, &diagonal, 100.0)?;
    for split in [0, N].map(Split::At) {
        assert_inverts(
            &exact(SaddlePoint::diagonal(split)).build(&positive.csr::<T>(exec)?)?,
            &positive,
            100.0,
        )?;
    }
    Ok(())
}

fn exact_blocks_take_few_steps<T: Scalar>(exec: &Exec) -> Result<()> {
    for sign in [1.0, -1.0] {
        let system = System::<T>::solved(exec, &simple_saddle(T::KIND).map(|entry| sign * entry.2))?;
        let [diagonal, triangular] =
            [SaddlePoint::diagonal, SaddlePoint::triangular].map(|form| exact(form(Split::ByDiagonal)));
        system.solve(&mut Minres::new().precond(diagonal).max_iters(3).build(&system.a)?)?.assert_converged();
        system
            .solve(&mut Gmres::default().precond(triangular).max_iters(2).build(&system.a)?)?
            .assert_converged();
    }
    Ok(())
}

fn any_recipes_serve<T: Scalar>(exec: &Exec) -> Result<()> {
    let system = System::<T>::solved(exec, &saddle(T::KIND, 1))?;
    let form = || SaddlePoint::triangular(Split::At(FIRST));
    let unit = Operator::scaled(&Operator::identity(exec, FIRST / 2), -T::one())?;
    let plain = system.solve(&mut Gmres::default().flexible().build(&system.a)?)?;
    for recipe in [
        form(),
        form().first(Ic::new()).second(Ilut::new()),
        form()
            .first(Cg::new().cycles(4))
            .second(Cg::new().cycles(1))
            .schur(Schur::Given(Operator::scaled(&unit, -T::one())?)),
        form().first(Ic::new()).second(unit),
    ] {
        let answer = system.solve(&mut Gmres::default().flexible().precond(recipe).build(&system.a)?)?;
        answer.assert_converged();
        assert!(answer.iterations() < plain.iterations(), "{}, against {}", answer.report, plain.report);
    }
    Ok(())
}

fn the_complement_is_formed_on_one_pattern(exec: &Exec) -> Result<()> {
    let spies = [Spy::default(), Spy::default()];
    let recipe = SaddlePoint::diagonal(Split::At(FIRST)).first(spies[0].clone()).second(spies[1].clone());
    let mut solver = Minres::new().precond(recipe).build(&saddle(Kind::F64, 1).csr::<f64>(exec)?)?;
    let model = saddle(Kind::F64, 2);
    solver.update(&model.csr(exec)?)?;
    assert_eq!(spies.each_ref().map(Spy::analyses), [1, 1]);
    assert_eq!(spies[0].last(), model.select(&Vec::from_iter(0..FIRST)));
    // It is negated, to be positive definite.
    let entry = |i, j| {
        (0..FIRST).map(|k| model.at(FIRST + i, k) * model.at(k, FIRST + j) / model.at(k, k)).sum::<C64>()
    };
    let (found, all) = (spies[1].last(), (0..FIRST / 2).flat_map(|i| (0..FIRST / 2).map(move |j| (i, j))));
    let (found, expected): (Vec<_>, Vec<C64>) = all.map(|(i, j)| (found.at(i, j), entry(i, j))).unzip();
    assert_close(&found, &expected, 8.0 * f64::EPSILON * largest(&expected), "the Schur complement");
    Ok(())
}

fn bad_sets_are_named(exec: &Exec) -> Result<()> {
    let a = Model::new((3, 3), []).with([(0, 0), (1, 1), (1, 2), (2, 1)]).csr::<f64>(exec)?;
    let sets =
        |first: &[usize], second: &[usize]| SaddlePoint::diagonal(Split::Sets(first.into(), second.into()));
    assert_invalid(sets(&[0], &[2]).build(&a), &["2 indices", "3 rows"]);
    assert_invalid(sets(&[0, 1], &[1]).build(&a), &["each row once"]);
    assert_invalid(SaddlePoint::diagonal(Split::At(4)).build(&a), &["split is 4"]);
    assert_error(
        sets(&[2, 0], &[1]).build(&a),
        ErrorKind::ZeroPivot { row: 2 },
        &["first block", "second block"],
    );
    let sound = || sets(&[0, 1], &[2]);
    assert_error(
        sound().schur(Schur::SecondBlock).second(Jacobi).build(&a),
        ErrorKind::ZeroPivot { row: 2 },
        &["Schur"],
    );
    assert_invalid(sound().schur(Schur::Given(Operator::new(a.clone()))).build(&a), &["(3, 3), not (1, 1)"]);
    assert_invalid(sound().first(a.clone()).build(&a), &["(3, 3), not (2, 2)"]);
    assert_invalid(sound().second(Ilut::new().fill(0.0)).build(&a), &["fill is 0"]);
    Ok(())
}
