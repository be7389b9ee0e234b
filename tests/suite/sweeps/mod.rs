//! Triangular solves, and all that is built on sweeps.

pub mod colouring;
pub mod incomplete;
pub mod relaxation;
pub mod triangular;

use crate::support::*;

/// Square patterns with awkward sizes and shapes, under a diagonal that outweighs the rest.
fn awkward(kind: Kind, hermitian: bool) -> impl Iterator<Item = Model> {
    let mut draw = Draw::fractions(kind, 3);
    let ragged = SIZES.map(|n| Model::ragged((n, n), &mut draw));
    // One colour and one level for each row; a chain; a grid; and hubs.
    let others = [full_band(150, 150), full_band(700, 1), laplacian(20, 13), power_law(300)];
    ragged.into_iter().chain(others).map(move |links| outweighed(&links.filled(&mut draw), hermitian, kind))
}

/// The seven-point pattern on a cube.
fn grid(side: usize) -> Model {
    let (n, line, plane) = (side.pow(3), side as isize, (side * side) as isize);
    let coordinates = |i: usize| [i % side, i / side % side, i / side / side];
    let steps =
        |i, j| coordinates(i).into_iter().zip(coordinates(j)).map(|(a, b)| a.abs_diff(b)).sum::<usize>();
    part(&band((n, n), &[-plane, -line, -1, 0, 1, line, plane]), |i, j| steps(i, j) <= 1)
}

/// Patterns on which `omp` uses threads: a grid, whose tasks are blocks, and a graph, whose tasks are parts of
/// levels and whose columns need 32 bits.
fn large_patterns() -> [Model; 2] {
    [grid(42), mesh((THREADED, THREADED), 3..6, |i| if i % 2 == 0 { THREADED } else { 2000 })]
}

/// With each row's diagonal entry above the sum of the others in its row and in its column, rounded to a scalar.
fn outweighed(links: &Model, hermitian: bool, kind: Kind) -> Model {
    let model = dominant(links, hermitian);
    model.map(|(i, j, value)| rounded(kind, if i == j { 2.0 * value } else { value }))
}

/// The entries for which something holds of the row and the column.
fn part(model: &Model, holds: impl Fn(usize, usize) -> bool) -> Model {
    Model { entries: model.entries.iter().copied().filter(|&(i, j, _)| holds(i, j)).collect(), ..*model }
}

/// In each row, Ax − b is no more than the rounding of that row's terms.
#[track_caller]
fn assert_solves(model: &Model, x: &[C64], b: &[C64], kind: Kind) {
    let (sizes, lengths) = (model.magnitudes(x), model.row_lengths());
    let tolerance = |i: usize| 2.0 * (lengths[i] + 3) as f64 * kind.epsilon() * sizes[i].re;
    assert_each_close(&model.times(x), b, tolerance, format_args!("{:?}", model.shape));
}

/// The adjoint meets its definition: uᴴ(Mv) = (Mᴴu)ᴴv.
#[track_caller]
fn assert_adjoint<T: Scalar>(m: &Operator<T>) -> Result<()> {
    let (n, mut draw) = (m.shape().0, Draw::fractions(T::KIND, 5));
    let (u, v) = (draw.values(n), draw.values(n));
    let (mv, mu) = (image(m, &v)?, image(&m.adjoint_operator()?, &u)?);
    assert_close(&[dot(&u, &mv)], &[dot(&mu, &v)], 32.0 * T::KIND.epsilon() * norm(&u) * norm(&mv), m.name());
    Ok(())
}
