//! Triangular solves.

use wollemi::Triangular;
use wollemi::tape::Cache;

use super::*;

tests!(
    each_triangle_is_inverted_with_its_adjoint,
    columns_are_solved_apart,
    a_zero_on_the_diagonal_names_its_row;
    double: any_vector_is_taken, large_solves_have_the_same_bits_in_any_pool;
    untyped: random_triangles_are_inverted, new_values_reuse_the_analysis, a_nan_spreads_and_hangs_nothing,
);

/// Each recipe with the matrix that it inverts. A unit triangle is scaled, so that it stays well conditioned.
fn triangles(model: &Model, kind: Kind) -> [(Triangular, Model, Model); 4] {
    let diagonal = model.diagonal();
    let scaled = model.map(|(i, j, a)| if i == j { 7.0 * ONE } else { rounded(kind, a / diagonal[i]) });
    let unit = scaled.map(|(i, j, a)| if i == j { ONE } else { a });
    [
        (Triangular::lower(), model.clone(), part(model, |i, j| i >= j)),
        (Triangular::upper(), model.clone(), part(model, |i, j| i <= j)),
        (Triangular::lower().unit_diagonal(), scaled.clone(), part(&unit, |i, j| i >= j)),
        (Triangular::upper().unit_diagonal(), part(&scaled, |i, j| i != j), part(&unit, |i, j| i <= j)),
    ]
}

fn check<T: Scalar>(exec: &Exec, model: &Model) -> Result<()> {
    let b = widen(&narrow::<T>(&Draw::fractions(T::KIND, 1).values(model.shape.0)));
    for (recipe, given, inverted) in triangles(model, T::KIND) {
        let inverse = recipe.build(&given.csr::<T>(exec)?)?;
        assert_solves(&inverted, &image(&inverse, &b)?, &b, T::KIND);
        assert_adjoint(&inverse)?;
    }
    Ok(())
}

fn each_triangle_is_inverted_with_its_adjoint<T: Scalar>(exec: &Exec) -> Result<()> {
    awkward(T::KIND, false).try_for_each(|model| check::<T>(exec, &model))
}

fn random_triangles_are_inverted(exec: &Exec) -> Result<()> {
    seeds(exec, 24, 6).try_for_each(|seed| {
        let mut draw = Draw::fractions(Kind::F64, seed);
        let n = draw.rng.usize(200..1500);
        check::<f64>(exec, &outweighed(&mixture((n, n), &mut draw), false, Kind::F64))
    })
}

fn columns_are_solved_apart<T: Scalar>(exec: &Exec) -> Result<()> {
    let inverse = Triangular::upper().build(&ring(T::KIND, N, false, 1).csr::<T>(exec)?)?;
    let (b, mut x) = (Draw::fractions(T::KIND, 2).values(3 * N), rubbish::<T>(exec, (N, 3))?);
    inverse.apply(&dense(exec, (N, 3), &b)?, &mut x)?;
    for j in 0..3 {
        assert_same(column(&read(&x)?, N, j), &image(&inverse, column(&b, N, j))?, j);
    }
    Ok(())
}

fn a_zero_on_the_diagonal_names_its_row<T: Scalar>(exec: &Exec) -> Result<()> {
    let holed = part(&ring(T::KIND, N, false, 1), |i, j| i != j || i % 50 != 17).csr::<T>(exec)?;
    assert_error(
        Triangular::lower().build(&holed),
        ErrorKind::ZeroPivot { row: 17 },
        &["row 17", "singular"],
    );
    assert_invalid(Triangular::lower().build(&band((3, 4), &[0]).csr::<T>(exec)?), &["must be square"]);
    let closure = hidden(Operator::new(holed))?;
    assert_invalid(Triangular::upper().build(&closure), &["needs a matrix"]);
    Ok(())
}

/// A solver may record it for single precision, and for complex vectors.
fn any_vector_is_taken<T: Scalar>(exec: &Exec) -> Result<()> {
    let model = part(&ring(T::KIND, N, false, 1), |i, j| i >= j);
    let b = widen(&narrow::<Complex<f32>>(&Draw::fractions(Kind::C32, 1).values(N)));
    let (inverse, given) =
        (Triangular::lower().build(&model.csr::<T>(exec)?)?, exec.upload(&narrow::<Complex<f32>>(&b))?);
    let (x, []) = Cache::default()
        .evaluate(exec, Kind::C32, N, |tape| (inverse.record(tape.constant(&given.into())), []))?;
    assert_solves(&model, &widen(&exec.fetch::<Complex<f32>>(&x)?), &b, Kind::C32);
    Ok(())
}

fn new_values_reuse_the_analysis(exec: &Exec) -> Result<()> {
    let [first, second] = [1, 2].map(|seed| part(&ring(Kind::F64, N, false, seed), |i, j| i >= j));
    let (mut matrix, mut cache, b) = (first.csr::<f64>(exec)?, Cache::default(), vec![ONE; N]);
    let old = Triangular::lower().inverse(&matrix, &mut cache)?;
    matrix.set_values(&second.values())?;
    let new = Triangular::lower().inverse(&matrix, &mut cache)?;
    assert_solves(&second, &image(&new, &b)?, &b, Kind::F64);
    assert_solves(&first, &image(&old, &b)?, &b, Kind::F64);
    Ok(())
}

/// On a GPU, the NaN of all ones stands for a result that is not there yet.
fn a_nan_spreads_and_hangs_nothing(exec: &Exec) -> Result<()> {
    let chain = Triangular::lower().unit_diagonal().build(&full_band(N, 1).csr::<f64>(exec)?)?;
    let (mut b, mut x) = (vec![1.0; N], Dense::zeros(exec, (N, 1))?);
    b[N / 2] = f64::from_bits(u64::MAX);
    chain.apply(&Dense::from_slice(exec, &b)?, &mut x)?;
    assert!(x.to_vec()?.iter().enumerate().all(|(i, x)| x.is_nan() == (i >= N / 2)));
    Ok(())
}

fn large_solves_have_the_same_bits_in_any_pool<T: Scalar>(exec: &Exec) -> Result<()> {
    for links in large_patterns() {
        let mut draw = Draw::fractions(T::KIND, 1);
        let (model, b) = (outweighed(&links.filled(&mut draw), false, T::KIND), draw.values(links.shape.0));
        let (matrix, halves) =
            (model.csr::<T>(exec)?, [part(&model, |i, j| i >= j), part(&model, |i, j| i <= j)]);
        for (recipe, half) in [Triangular::lower(), Triangular::upper()].into_iter().zip(halves) {
            let inverse = pool(4).install(|| recipe.build(&matrix))?;
            let x = pool(1).install(|| image(&inverse, &b))?;
            assert_solves(&half, &x, &b, T::KIND);
            // Every thread of the second pool is busy with a solve of its own.
            let busy = pool(3).broadcast(|_| image(&inverse, &b));
            let planned_for_fewer = pool(2).install(|| image(&recipe.build(&matrix)?, &b));
            for found in busy.into_iter().chain([planned_for_fewer, pool(4).install(|| image(&inverse, &b))])
            {
                assert_same(&found?, &x, "another pool");
            }
        }
    }
    Ok(())
}
