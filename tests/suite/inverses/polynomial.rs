//! The Chebyshev polynomial, on a line whose eigenvectors are known.

use std::f64::consts::PI;

use crate::support::*;

tests![it_is_chebyshevs_polynomial, the_estimate_covers_the_spectrum; untyped: bad_input_is_refused];

/// The eigenvalue of this number, counted from 1, of the Laplacian on a line of [`N`] points, and its vector.
fn mode(number: usize) -> (f64, Vec<C64>) {
    // Whole turns are dropped first, as a large angle would be rounded.
    let angle = |i: usize| PI * (number * i % (2 * N + 2)) as f64 / (N + 1) as f64;
    (2.0 - 2.0 * angle(1).cos(), (1..=N).map(|i| angle(i).sin() * ONE).collect())
}

fn chebyshev(degree: usize, x: f64) -> f64 {
    (degree as f64 * C64::from(x).acos()).cos().re
}

fn it_is_chebyshevs_polynomial<T: Scalar>(exec: &Exec) -> Result<()> {
    let a = laplacian(N, 1).csr::<T>(exec)?;
    // Only the matrix is divided by its diagonal.
    let without_entries = Operator::scaled(&a, T::one())?;
    for (a, diagonal, degree) in
        [(Operator::new(a.clone()), 2.0, 1), (Operator::new(a), 2.0, 4), (without_entries, 1.0, 3)]
    {
        let m = ChebyshevPolynomial::new(degree).max(4.0 / diagonal).ratio(10.0).build(&a)?;
        for (eigenvalue, vector) in [20, 77, N].map(mode) {
            let shifted = |eigenvalue: f64| chebyshev(degree + 1, (4.4 - 2.0 * eigenvalue) / 3.6);
            let factor = (1.0 - shifted(eigenvalue) / shifted(0.0)) / eigenvalue;
            let tolerance = 256.0 * T::KIND.epsilon() / eigenvalue;
            assert_close(
                &image(&m, &vector)?,
                &scaled(factor, &vector),
                tolerance,
                format!("degree {degree}"),
            );
        }
    }
    Ok(())
}

fn the_estimate_covers_the_spectrum<T: Scalar>(exec: &Exec) -> Result<()> {
    for (n, largest) in [(0, 1.0), (1, 1.0), (2, 1.5), (N, mode(N).0 / 2.0)] {
        let a = laplacian(n, 1).map(|entry| 1e20 * entry.2).csr::<T>(exec)?;
        let notes = ChebyshevPolynomial::default().build(&a)?.notes();
        let [min, max] = ["interval_min", "interval_max"].map(|key| notes.real(key).expect("it is noted"));
        assert!(0.0 < min && min <= max && (0.999..1.2).contains(&(max / largest)), "{n} rows: {notes}");
    }
    Ok(())
}

fn bad_input_is_refused(exec: &Exec) -> Result<()> {
    let line = |diagonal: f64| {
        laplacian(6, 1)
            .map(|(i, j, value)| if (i, j) == (4, 4) { diagonal * ONE } else { value })
            .csr::<f64>(exec)
    };
    let recipe = ChebyshevPolynomial::default();
    assert_error(recipe.build(&line(-1.0)?), ErrorKind::ZeroPivot { row: 4 }, &["negative diagonal"]);
    assert_error(recipe.build(&line(0.0)?), ErrorKind::ZeroPivot { row: 4 }, &["a zero"]);
    assert_invalid(recipe.build(&line(0.1)?), &["eigenvalues", "positive definite"]);
    assert_invalid(
        recipe.build(&ring(Kind::F64, 33, false, 1).csr::<f64>(exec)?),
        &["symmetric or Hermitian"],
    );
    assert_invalid(ChebyshevPolynomial::new(0).build(&line(2.0)?), &["degree is 0"]);
    assert_invalid(recipe.max(-1.0).build(&line(2.0)?), &["max is -1"]);
    assert_invalid(recipe.ratio(0.5).build(&line(2.0)?), &["ratio is 0.5"]);
    Ok(())
}
