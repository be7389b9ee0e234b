//! What orderings and scalings do to a matrix.

use wollemi::{Ordering, Reordering, Scaling};

use super::*;

tests![
    a_matching_fills_the_diagonal_with_the_largest,
    equilibration_evens_out_the_sums,
    a_given_order_is_followed;
    untyped: named_orderings_are_permutations, bands_are_narrow, colours_do_not_touch, bad_input_is_named,
];

/// The matrix that a recipe inside the reordering sees.
fn reordered<T: Scalar>(exec: &Exec, model: &Model, reordering: impl Into<Reordering>) -> Result<Model> {
    let spy = Spy::default();
    reordering.into().around(spy.clone()).build(&model.csr::<T>(exec)?)?;
    Ok(spy.last())
}

/// If the diagonal is 1 and no entry is larger, no other order of the rows has a larger product there.
fn a_matching_fills_the_diagonal_with_the_largest<T: Scalar>(exec: &Exec) -> Result<()> {
    for seed in seeds(exec, 24, 2) {
        let n = [N, 33, 7, 2, 1, 0][seed as usize % 6];
        // Whole numbers bring ties.
        let mut draw = if seed < 12 { Draw::fractions(T::KIND, seed) } else { Draw::whole(T::KIND, seed) };
        let model =
            spread(&rows_shuffled(&scattered(T::KIND, n, 4, false, seed).filled(&mut draw), seed), 5, seed);
        let (b, slack) = (reordered::<T>(exec, &model, Scaling::Matching)?, 1e-11 + 8.0 * T::KIND.epsilon());
        assert_eq!(b.entries.len(), model.entries.len());
        assert!(b.diagonal().iter().all(|entry| (entry.norm() - 1.0).abs() <= slack), "seed {seed}");
        assert!(b.entries.iter().all(|entry| entry.2.norm() <= 1.0 + slack), "seed {seed}");
    }
    let definite = spread(&ring(T::KIND, N, true, 1), 5, 1);
    assert!(reordered::<T>(exec, &definite, Scaling::Matching)?.csr::<T>(exec)?.is_hermitian()?);
    Ok(())
}

fn equilibration_evens_out_the_sums<T: Scalar>(exec: &Exec) -> Result<()> {
    for hermitian in [false, true] {
        let model = spread(&ring(T::KIND, N, hermitian, 1), 20, 1);
        let model = if hermitian { model } else { rows_shuffled(&model, 1) };
        let b = reordered::<T>(exec, &model, Scaling::Equilibration)?;
        for side in [&b, &b.transpose()] {
            assert_close(&side.magnitudes(&[ONE; N]), &[ONE; N], 0.3, "the sums");
        }
        assert_eq!(b.csr::<T>(exec)?.is_hermitian()?, hermitian);
    }
    let holes = Model::new((N, N), [(1, 2, 16.0 * ONE)]);
    assert_eq!(reordered::<T>(exec, &holes, Scaling::Equilibration)?.entries, [(1, 2, ONE)]);
    Ok(())
}

fn a_given_order_is_followed<T: Scalar>(exec: &Exec) -> Result<()> {
    let (model, order) = (Model::ragged((N, N), &mut Draw::fractions(T::KIND, 1)), shuffled(N, 1));
    assert_eq!(reordered::<T>(exec, &model, Ordering::Given(order.clone().into()))?, model.select(&order));
    Ok(())
}

fn named_orderings_are_permutations(exec: &Exec) -> Result<()> {
    for n in SIZES {
        let a = Model::ragged((n, n), &mut Draw::fractions(Kind::F64, 1)).csr::<f64>(exec)?;
        for ordering in Ordering::ALL {
            assert_eq!(ordering.name().parse::<Ordering>()?, *ordering);
            let mut order = ordering.of(&a)?;
            order.sort_unstable();
            assert!(order.into_iter().eq(0..n), "{ordering:?} of {n} rows");
        }
    }
    Ok(())
}

fn bands_are_narrow(exec: &Exec) -> Result<()> {
    let grid = laplacian(40, 5);
    let twice = grid.entries.iter().flat_map(|&(i, j, value)| [(i, j, value), (N + i, N + j, value)]);
    // Two components, some lone rows, and one triangle alone.
    let parts = Model::new((2 * N + 9, 2 * N + 9), twice.filter(|entry| entry.0 <= entry.1));
    for (model, width) in [(laplacian(N, 1), 1), (grid, 6), (parts, 6)] {
        let shuffled = model.select(&shuffled(model.shape.0, 1));
        let b = reordered::<f64>(exec, &shuffled, Ordering::ReverseCuthillMcKee)?;
        assert!(b.entries.iter().all(|entry| entry.0.abs_diff(entry.1) <= width));
    }
    Ok(())
}

fn colours_do_not_touch(exec: &Exec) -> Result<()> {
    let b = reordered::<f64>(exec, &laplacian(20, 10), Ordering::Multicolour)?;
    assert!(b.entries.iter().all(|&(i, j, _)| i == j || (i < N / 2) != (j < N / 2)));
    Ok(())
}

fn bad_input_is_named(exec: &Exec) -> Result<()> {
    let line = laplacian(3, 1);
    let given = |order: &[usize]| reordered::<f64>(exec, &line, Ordering::Given(order.into()));
    assert_invalid(given(&[0, 1]), &["2 indices", "3 rows"]);
    assert_invalid(given(&[1, 2, 3]), &["position 2 has 3"]);
    assert_invalid(given(&[1, 0, 1]), &["position 2", "position 0"]);
    assert_invalid("metis".parse::<Ordering>(), &["metis", "rcm"]);
    assert_invalid("max".parse::<Scaling>(), &["max", "matching"]);

    let crowded = Model::new((3, 3), [(1, 1, ZERO)]).with([(0, 0), (1, 0), (2, 1), (2, 2)]);
    assert_error(reordered::<f64>(exec, &crowded, Scaling::Matching), ErrorKind::Singular, &["row 1"]);
    assert_invalid(reordered::<f64>(exec, &line.map(|_| NAN), Scaling::Matching), &["finite"]);
    let (a, scaled) = (line.csr::<f64>(exec)?, Scaling::Equilibration);
    assert_invalid(Lsqr::new().builder().reordered(scaled).build(&a), &["least-squares"]);
    assert_invalid(Auto::new().reordered(scaled).build(&hidden(Operator::new(a))?), &["needs a matrix"]);
    Ok(())
}
