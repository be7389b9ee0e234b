//! Incomplete LU by thresholds.

use wollemi::Notes;

use super::*;

tests![
    it_is_exact_if_nothing_is_dropped,
    zero_pivots_are_shifted_or_named;
    double: thresholds_trade_entries_for_iterations, it_follows_single_precision;
    untyped: a_full_row_is_cut_short, meaningless_thresholds,
];

fn it_is_exact_if_nothing_is_dropped<T: Scalar>(exec: &Exec) -> Result<()> {
    for seed in seeds(exec, 8, 1) {
        let model = scattered(T::KIND, [N, 33, 1, 0][seed as usize % 4], 3, false, seed);
        let inverse = Ilut::new().drop_tolerance(0.0).fill(f64::INFINITY).build(&model.csr::<T>(exec)?)?;
        assert_inverts(&inverse, &model, 50.0)?;
    }
    Ok(())
}

fn zero_pivots_are_shifted_or_named<T: Scalar>(exec: &Exec) -> Result<()> {
    let model = ring(T::KIND, N, false, 1).map(|(i, j, value)| if i == 9 && j <= 9 { ZERO } else { value });
    let system = System::<T>::solved(exec, &model)?;
    let answer = system.solve(&mut Gmres::default().precond(Ilut::new()).build(&system.a)?)?;
    answer.assert_converged();
    let notes = &answer.report.notes;
    assert_eq!((notes.real(Notes::SHIFT), notes.count(Ilut::SHIFTED_ROWS)), (Some(1e-3), Some(1)));
    assert_error(
        Ilut::new().shifts(false).build(&system.a),
        ErrorKind::ZeroPivot { row: 9 },
        &["row 9", "matching"],
    );

    let empty = model.map(|(i, _, value)| if i == 4 { ZERO } else { value });
    assert_error(Ilut::new().build(&empty.csr::<T>(exec)?), ErrorKind::ZeroPivot { row: 4 }, &["row 4"]);
    Ok(())
}

fn thresholds_trade_entries_for_iterations<T: Scalar>(exec: &Exec) -> Result<()> {
    let system = System::<T>::solved(exec, &laplacian(20, 10))?;
    let run = |ilut: Ilut| -> Result<_> {
        let answer = system.solve(&mut Gmres::default().precond(ilut).build(&system.a)?)?;
        answer.assert_converged();
        assert_eq!(answer.report.notes.real(Notes::SHIFT), None);
        Ok((answer.report.notes.count(Notes::FACTOR_ENTRIES).unwrap(), answer.iterations()))
    };
    let default = run(Ilut::new())?;
    let [coarse, short] = [run(Ilut::new().drop_tolerance(0.1))?, run(Ilut::new().fill(1.0))?];
    for (entries, iterations) in [coarse, short] {
        assert!(entries < default.0 && iterations > default.1, "{entries}, {iterations}: {default:?}");
    }
    // Half of five entries, rounded up, on each side of the diagonal.
    assert!(short.0 <= 7 * N);
    Ok(())
}

fn it_follows_single_precision<T: Scalar>(exec: &Exec) -> Result<()> {
    let system = System::<T>::ring(exec, PACKED, false)?;
    let answer = system
        .solve(&mut Bicgstab::new().precond(Ilut::new()).precision(Precision::Mixed).build(&system.a)?)?;
    system.assert_solved_by(&answer);
    answer.assert_precision(Iterated::Mixed);
    Ok(())
}

fn a_full_row_is_cut_short(exec: &Exec) -> Result<()> {
    let n = 3000;
    let system = System::<f64>::solved(exec, &dominant(&laplacian(n, 1).with_rows(&[0], n), true))?;
    let answer =
        system.solve(&mut Gmres::default().precond(Ilut::new().drop_tolerance(0.0)).build(&system.a)?)?;
    system.assert_solved_by(&answer);
    assert!(answer.report.notes.count(Notes::FACTOR_ENTRIES).unwrap() <= 11 * system.a.entries());
    Ok(())
}

fn meaningless_thresholds(exec: &Exec) -> Result<()> {
    let a = laplacian(3, 1).csr::<f64>(exec)?;
    for wrong in [-1.0, f64::NAN] {
        assert_invalid(Ilut::new().drop_tolerance(wrong).build(&a), &["drop is"]);
        assert_invalid(Cg::new().precond(Ilut::new().fill(wrong)).build(&a), &["fill is"]);
    }
    let mut named = wollemi::precond::by_name::<f64>("ilut")?;
    assert_invalid(named.set("level", "1"), &["level", "drop, fill"]);
    assert_invalid(named.set("drop", "little"), &["little", "a number"]);
    Ok(())
}
