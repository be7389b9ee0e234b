//! Block Jacobi.

use super::{ragged, with_nodes};
use crate::support::*;

tests![
    it_inverts_each_block,
    nodes_are_detected_and_merged,
    a_block_needs_no_diagonal,
    singular_blocks_are_named;
    double: precision_follows_the_condition, real_blocks_act_on_complex_vectors;
    untyped: bad_settings_are_refused,
];

/// More rows than one team has on the host.
const TWO_TEAMS: usize = 8300;

fn block_diagonal(model: &Model, sizes: &[usize]) -> Model {
    let owners = Vec::from_iter(sizes.iter().enumerate().flat_map(|(block, &size)| vec![block; size]));
    Model::new(model.shape, model.entries.iter().copied().filter(|&(i, j, _)| owners[i] == owners[j]))
}

fn it_inverts_each_block<T: Scalar>(exec: &Exec) -> Result<()> {
    for (seed, (n, most)) in
        (0..).zip(SIZES.into_iter().chain([TWO_TEAMS]).zip([1, 1, 4, 32, 32, 8, 4, 32, 8]))
    {
        let (mut draw, mut sizes, mut left) = (Draw::fractions(T::KIND, seed), Vec::new(), n);
        while left > 0 {
            sizes.push(draw.rng.usize(1..=most).min(left));
            left -= sizes[sizes.len() - 1];
        }
        let model = ring(T::KIND, n, false, seed).map(|entry| rounded(T::KIND, entry.2));
        let (blocks, x) = (block_diagonal(&model, &sizes), draw.values(n));
        // Rounding to 16 bits is far better than the accuracy that it promises, but must show.
        for (accuracy, error) in [(0.0, 0.0), (0.01, 0.002)] {
            let m = BlockJacobi::with_sizes(&sizes).accuracy(accuracy).build(&model.csr::<T>(exec)?)?;
            assert_eq!(m.notes().count("blocks_in_16_bits").is_some(), accuracy > 0.0 && n > 0);
            for (m, blocks) in [(&m.adjoint_operator()?, &blocks.adjoint()), (&m, &blocks)] {
                let tolerance = error + 64.0 * T::KIND.epsilon();
                assert_close(&blocks.times(&image(m, &x)?), &x, tolerance, format!("{n} rows to {accuracy}"));
            }
        }
    }
    Ok(())
}

fn nodes_are_detected_and_merged<T: Scalar>(exec: &Exec) -> Result<()> {
    let nodes = with_nodes(&ring(T::KIND, 101, true, 1), 3);
    let cases = [
        (&nodes, BlockJacobi::merged(1), 3),
        (&nodes, BlockJacobi::new(), 6),
        (&laplacian(10, 10), BlockJacobi::new(), 8),
        (&with_nodes(&laplacian(1, 1), 70), BlockJacobi::new(), 32),
    ];
    for (model, detected, size) in cases {
        let (a, x) = (model.csr::<T>(exec)?, Draw::fractions(T::KIND, 2).values(model.shape.0));
        let expected = image(&BlockJacobi::uniform(size).build(&a)?, &x)?;
        assert_same(&image(&detected.build(&a)?, &x)?, &expected, format!("blocks of {size}"));
    }
    Ok(())
}

fn a_block_needs_no_diagonal<T: Scalar>(exec: &Exec) -> Result<()> {
    for scale in [1e-20, 1.0, 1e20] {
        let model = rotation(5).map(|(i, ..)| rounded(T::KIND, scale * (i + 1) as f64 * ONE));
        let (m, x) = (BlockJacobi::uniform(5).accuracy(0.0).build(&model.csr::<T>(exec)?)?, [ONE; 5]);
        assert_close(&model.times(&image(&m, &x)?), &x, 8.0 * T::KIND.epsilon(), scale);
    }
    Ok(())
}

fn singular_blocks_are_named<T: Scalar>(exec: &Exec) -> Result<()> {
    let ones = [(2, 2), (2, 3), (3, 2), (3, 3), (0, 0), (1, 1), (4, 4)].map(|(i, j)| (i, j, ONE));
    let model = Model::new((5, 5), ones);
    let build = |model: &Model| BlockJacobi::uniform(2).build(&model.csr::<T>(exec)?);
    assert_error(build(&model), ErrorKind::ZeroPivot { row: 2 }, &["rows 2 to 3", "singular"]);
    assert_invalid(build(&model.map(|(i, _, value)| if i == 1 { NAN } else { value })), &["row 1", "finite"]);
    Ok(())
}

/// Blocks of two rows whose conditions are about 2 over these gaps, on scales that are far apart.
fn pairs(gaps: [f64; 3]) -> Model {
    let entries = (0..3).zip(gaps).flat_map(|(block, gap)| {
        let (i, near, big) = (2 * block, 1.0 - gap, 1e40);
        [(i, i, big * big), (i, i + 1, near * big), (i + 1, i, near * big), (i + 1, i + 1, 1.0)]
    });
    Model::new((6, 6), entries.map(|(i, j, value)| (i, j, value * ONE)))
}

fn precision_follows_the_condition<T: Scalar>(exec: &Exec) -> Result<()> {
    let counts = |solver: &Solver<T>| {
        [16, 32, 64]
            .map(|bits| solver.preconditioner().notes().count(&format!("blocks_in_{bits}_bits")).unwrap_or(0))
    };
    let (model, builder) = (pairs([0.5, 1e-4, 1e-9]), Cg::new().precond(BlockJacobi::uniform(2)));
    let mut solver = builder.clone().build(&model.csr::<T>(exec)?)?;
    assert_eq!(counts(&solver), [1, 1, 1]);
    let x = [1e40, -1.0, 0.3e40, 0.9, -1e40, 0.2].map(C64::from);
    let found = model.times(&image(&solver.preconditioner(), &x)?);
    assert_each_close(&found, &x, |i| 0.02 * [1e40, 1.0][i % 2], "a block times its inverse");

    solver.update(&pairs([1e-9, 0.5, 0.5]).csr::<T>(exec)?)?;
    assert_eq!(counts(&solver), [2, 0, 1]);
    assert_eq!(counts(&builder.precision(Precision::Full).build(&model.csr::<T>(exec)?)?), [0, 0, 3]);
    Ok(())
}

fn real_blocks_act_on_complex_vectors<T: Scalar>(exec: &Exec) -> Result<()> {
    let system = System::<T>::solved(exec, &ragged(T::KIND, N, false, 1))?;
    let mut solver = Idr::new(2).shadow(Shadow::Complex).precond(BlockJacobi::new()).build(&system.a)?;
    system.assert_solved_by(&system.solve(&mut solver)?);
    Ok(())
}

fn bad_settings_are_refused(exec: &Exec) -> Result<()> {
    let a = laplacian(5, 1).csr::<f64>(exec)?;
    assert_invalid(BlockJacobi::uniform(33).build(&a), &["size is 33", "1 to 32"]);
    assert_invalid(BlockJacobi::merged(0).build(&a), &["merge is 0"]);
    assert_invalid(BlockJacobi::with_sizes(&[5, 0]).build(&a), &["block 1 is 0"]);
    assert_invalid(BlockJacobi::with_sizes(&[2, 2]).build(&a), &["4 rows in all", "has 5"]);
    assert_invalid(BlockJacobi::new().accuracy(f64::NAN).build(&a), &["accuracy is NaN"]);
    assert_invalid(BlockJacobi::new().build(&hidden(Operator::new(a))?), &["no entries"]);
    Ok(())
}
