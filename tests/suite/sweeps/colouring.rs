//! Colouring.

use std::collections::BTreeSet;

use wollemi::sweep::Colouring;

use super::*;

tests!(; untyped: each_row_has_the_first_free_colour, large_patterns_are_coloured_alike, grids_have_few_colours);

fn check(exec: &Exec, model: &Model) -> Result<()> {
    let (n, mut expected) = (model.shape.0, Vec::new());
    let earlier = part(&model.hermitian_part(), |i, j| j < i);
    for bounds in earlier.offsets().windows(2) {
        let taken =
            BTreeSet::from_iter(earlier.entries[bounds[0]..bounds[1]].iter().map(|entry| expected[entry.1]));
        expected.extend((0..).find(|colour: &u32| !taken.contains(colour)));
    }
    let (colouring, mut order) = (Colouring::new(&model.csr::<f32>(exec)?)?, Vec::from_iter(0..n));
    order.sort_by_key(|&row| expected[row]);
    assert!(colouring.colours()? == expected && colouring.order()? == order, "{n} rows");
    assert_eq!(colouring.count(), BTreeSet::from_iter(expected).len());
    Ok(())
}

fn each_row_has_the_first_free_colour(exec: &Exec) -> Result<()> {
    let random = seeds(exec, 24, 6).map(|seed| mixture((400, 400), &mut Draw::whole(Kind::F32, seed)));
    awkward(Kind::F32, false).chain(random).try_for_each(|model| check(exec, &model))?;
    assert_invalid(Colouring::new(&band((3, 4), &[0]).csr::<f32>(exec)?), &["must be square"]);
    Ok(())
}

fn large_patterns_are_coloured_alike(exec: &Exec) -> Result<()> {
    large_patterns().iter().try_for_each(|model| pool(4).install(|| check(exec, model)))
}

fn grids_have_few_colours(exec: &Exec) -> Result<()> {
    assert_eq!(Colouring::new(&laplacian(20, 13).csr::<f32>(exec)?)?.count(), 2);
    Ok(())
}
