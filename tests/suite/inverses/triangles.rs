//! FSAI and ISAI, each against the equations that define it.

use wollemi::tape::Cache;

use super::{ragged, with_nodes};
use crate::support::*;

tests![
    fsai_meets_its_equations,
    isai_inverts_a_triangle_on_its_pattern,
    isai_inverts_incomplete_factors,
    unfit_matrices_are_refused;
    untyped: a_power_widens_the_pattern,
];

/// Rows at the limit of 64 entries, rows of four at most, and nodes that share their columns.
fn models(exec: &Exec, kind: Kind, hermitian: bool) -> impl Iterator<Item = Model> {
    let regular = [0, 1, 33].map(|n| ring(kind, n, hermitian, 1)).into_iter();
    let nodes = exec.is_host().then(|| with_nodes(&ring(kind, 40, hermitian, 2), 3));
    let all = regular.chain(nodes).chain(seeds(exec, 3, 1).map(move |seed| ragged(kind, N, hermitian, seed)));
    all.map(move |model| model.map(|entry| rounded(kind, entry.2)))
}

/// WT equals this `diagonal` on the pattern of W, to the rounding of its terms.
#[track_caller]
fn assert_inverse_on_pattern(kind: Kind, w: &Model, t: &Model, diagonal: impl Fn(usize) -> C64) {
    for row in w.entries.chunk_by(|a, b| a.0 == b.0) {
        let term = |j: usize| row.iter().map(move |&(_, k, value)| value * t.at(k, j));
        let size = row.iter().flat_map(|entry| term(entry.1)).map(|term| term.norm()).fold(0.0, f64::max);
        for &(i, j, _) in row {
            let (found, expected) = (term(j).sum(), if i == j { diagonal(i) } else { ZERO });
            let tolerance = (row.len() + 8) as f64 * kind.epsilon() * size;
            assert_close(&[found], &[expected], tolerance, format!("entry ({i}, {j}) of {} rows", w.shape.0));
        }
    }
}

fn positions(model: &Model) -> Vec<(usize, usize)> {
    model.entries.iter().map(|entry| (entry.0, entry.1)).collect()
}

/// The 64 entries nearest to the diagonal in each row of a triangle.
fn nearest(triangle: &Model) -> Vec<(usize, usize)> {
    let rows = triangle.entries.chunk_by(|a, b| a.0 == b.0);
    let kept = rows.flat_map(|row| {
        let len = row.len().min(64);
        if row[0].1 < row[0].0 { &row[row.len() - len..] } else { &row[..len] }
    });
    kept.map(|entry| (entry.0, entry.1)).collect()
}

fn part(model: &Model, is_lower: bool) -> Model {
    Model::new(model.shape, model.entries.iter().copied().filter(|&(i, j, _)| i == j || (j < i) == is_lower))
}

fn fsai_meets_its_equations<T: Scalar>(exec: &Exec) -> Result<()> {
    for model in models(exec, T::KIND, true) {
        let a = model.csr::<T>(exec)?;
        let g = Model::of(&Fsai::new().factor(&a, &mut Cache::default())?)?;
        assert_eq!(positions(&g), nearest(&part(&model, true)));
        // That makes the diagonal of GAGᴴ one.
        assert_inverse_on_pattern(T::KIND, &g, &model, |i| 1.0 / g.at(i, i));

        let x = Draw::fractions(T::KIND, 3).values(model.shape.0);
        let (found, expected) = (image(&Fsai::new().build(&a)?, &x)?, g.adjoint().times(&g.times(&x)));
        assert_close(&found, &expected, 64.0 * T::KIND.epsilon() * largest(&expected), "GᴴGx");
    }
    Ok(())
}

fn isai_inverts_a_triangle_on_its_pattern<T: Scalar>(exec: &Exec) -> Result<()> {
    for model in models(exec, T::KIND, false) {
        for (recipe, is_lower) in [(Isai::lower(), true), (Isai::upper(), false)] {
            let w = Model::of(&recipe.factors(&model.csr::<T>(exec)?, &mut Cache::default())?[0])?;
            assert_eq!(positions(&w), nearest(&part(&model, is_lower)));
            assert_inverse_on_pattern(T::KIND, &w, &part(&model, is_lower), |_| ONE);
        }
    }
    Ok(())
}

fn isai_inverts_incomplete_factors<T: Scalar>(exec: &Exec) -> Result<()> {
    let (cache, a) = (&mut Cache::default(), ragged(T::KIND, N, false, 1).csr::<T>(exec)?);
    let (factors, inverses) = (Ilu::new(0).factor(&a, cache)?, Isai::ilu(0).factors(&a, cache)?);
    for (w, t) in inverses.iter().zip([factors.lower()?, factors.upper()?]) {
        assert_inverse_on_pattern(T::KIND, &Model::of(w)?, &Model::of(&t)?, |_| ONE);
    }
    let a = ragged(T::KIND, N, true, 1).csr::<T>(exec)?;
    let (lower, inverses) = (Ic::new().factor(&a, cache)?.lower()?, Isai::ic0().factors(&a, cache)?);
    assert_inverse_on_pattern(T::KIND, &Model::of(&inverses[0])?, &Model::of(&lower)?, |_| ONE);
    assert_eq!(Model::of(&inverses[1])?, Model::of(&inverses[0])?.adjoint());
    Ok(())
}

fn a_power_widens_the_pattern(exec: &Exec) -> Result<()> {
    // The eighth power of a line of nine points is full, so both inverses are exact.
    let (model, x) = (laplacian(9, 1), Draw::fractions(Kind::F64, 1).values(9));
    let a = model.csr::<f64>(exec)?;
    for m in
        [Fsai::new().power(8).build(&a)?, Isai::ic0().power(8).build(&a)?, Isai::ilu(0).power(8).build(&a)?]
    {
        assert_close(&model.times(&image(&m, &x)?), &x, 64.0 * f64::EPSILON, m.name());
    }
    assert_eq!(Fsai::new().power(2).factor(&a, &mut Cache::default())?.entries(), 9 + 8 + 7);
    assert_invalid(Fsai::new().power(0).build(&a), &["power is 0"]);
    assert_invalid(Isai::lower().power(9).build(&a), &["power is 9", "1 to 8"]);
    Ok(())
}

fn unfit_matrices_are_refused<T: Scalar>(exec: &Exec) -> Result<()> {
    let line = |diagonal: f64| {
        laplacian(6, 1).map(|(i, j, value)| if (i, j) == (4, 4) { diagonal * ONE } else { value })
    };
    let fsai = |model: &Model| Fsai::new().build(&model.csr::<T>(exec)?);
    assert_error(fsai(&line(0.25)), ErrorKind::ZeroPivot { row: 4 }, &["not positive definite", "row 4"]);
    assert_invalid(fsai(&ring(T::KIND, 33, false, 1)), &["symmetric or Hermitian"]);
    assert_invalid(fsai(&line(f64::NAN)), &["row 4", "finite"]);
    let isai = Isai::upper().build(&line(0.0).csr::<T>(exec)?);
    assert_error(isai, ErrorKind::ZeroPivot { row: 4 }, &["singular"]);
    Ok(())
}
