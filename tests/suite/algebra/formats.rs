//! Blocks as a way in, and packed forms by name.

use wollemi::{BlockOrder, Bsr, Storage};

use super::*;
use crate::products::check_products;

tests![
    blocks_in_either_order,
    malformed_blocks_name_their_cause,
    each_form_by_name,
    a_solver_keeps_a_form_by_name,
    random_mixtures_in_each_form,
    a_form_that_does_not_suit_is_refused
];

const FORMS: [Storage; 7] = [
    Storage::Csr,
    Storage::Diagonals,
    Storage::MirroredDiagonals,
    Storage::Slices,
    Storage::DiagonalsAndSlices,
    Storage::MirroredDiagonalsAndSlices,
    Storage::Blocks(2),
];

fn blocks_in_either_order<T: Scalar>(exec: &Exec) -> Result<()> {
    let mut draw = Draw::whole(T::KIND, 1);
    let cases =
        shapes().zip([(1, 1), (3, 3), (2, 5), (4, 1)].into_iter().cycle()).chain([((3000, 2000), (3, 3))]);
    for (index, (grid, (height, width))) in cases.enumerate() {
        let mut blocks = Model::ragged(grid, &mut draw);
        let offsets = blocks.offsets();
        if index % 3 == 0 {
            offsets.windows(2).for_each(|bounds| draw.rng.shuffle(&mut blocks.entries[bounds[0]..bounds[1]]));
        }
        let (shape, size) = ((grid.0 * height, grid.1 * width), height * width);
        for order in [BlockOrder::RowMajor, BlockOrder::ColumnMajor] {
            let model_of = |values: &[C64]| {
                let entries = values.iter().enumerate().map(|(k, &value)| {
                    let ((i, j, _), k) = (blocks.entries[k / size], k % size);
                    let (p, q) = if order == BlockOrder::RowMajor {
                        (k / width, k % width)
                    } else {
                        (k % height, k / height)
                    };
                    (i * height + p, j * width + q, value)
                });
                Model::new(shape, entries)
            };
            let [first, second] = [(); 2].map(|()| draw.values(blocks.entries.len() * size));
            let (block, columns) = (((height, width), order), blocks.columns());
            let mut matrix = Bsr::<T>::from_raw(exec, shape, block, &offsets, &columns, &narrow(&first))?;
            let before = matrix.to_csr();
            matrix.set_values(&narrow(&second))?;
            assert_eq!(
                (Model::of(&before)?, Model::of(&matrix.to_csr())?),
                (model_of(&first), model_of(&second))
            );
            let x = draw.values(shape.1);
            assert_same(
                &image(&Operator::new(matrix.clone()), &x)?,
                &model_of(&second).times(&x),
                "a product",
            );
            matrix.set_values(&narrow(&first))?;
            assert_same(&image(&Operator::new(matrix), &x)?, &model_of(&first).times(&x), "after a refill");
        }
    }
    Ok(())
}

fn malformed_blocks_name_their_cause<T: Scalar>(exec: &Exec) -> Result<()> {
    let build = |block, offsets: &[usize], columns: &[u32], values| {
        Bsr::from_raw(exec, (4, 6), (block, BlockOrder::RowMajor), offsets, columns, &vec![T::one(); values])
    };
    assert_invalid(build((3, 3), &[0, 1], &[0], 9), &["3 x 3", "tile", "4 x 6"]);
    assert_invalid(build((0, 3), &[0], &[], 0), &["0 x 3", "tile"]);
    assert_invalid(build((2, 3), &[0, 1, 2], &[0, 1], 11), &["11 values", "2 blocks of 2 x 3"]);
    assert_invalid(build((2, 3), &[0, 2], &[0, 1], 12), &["in blocks", "2 rows need 3 offsets"]);
    assert_invalid(build((2, 3), &[0, 3, 2], &[0, 1], 12), &["in blocks", "row 0 ends at offset 3"]);
    assert_invalid(build((2, 3), &[0, 1, 2], &[0, 2], 12), &["in blocks", "row 1", "column 2"]);
    assert_invalid(build((2, 3), &[0, 0, 3], &[1, 0, 1], 18), &["in blocks", "row 1 has column 1 twice"]);
    assert_invalid(
        build((2, 3), &[0, 1, 2], &[0, 1], 12)?.set_values(&[T::one()]),
        &["12 entries", "1 values"],
    );
    Ok(())
}

fn each_form_by_name<T: Scalar>(exec: &Exec) -> Result<()> {
    let mut draw = Draw::fractions(T::KIND, 2);
    let model = periodic(1030).filled(&mut draw).mirrored(|a| a.conj());
    let matrix = model.csr::<T>(exec)?;
    let packed = FORMS.map(|form| matrix.pack_as(form).map(Operator::new));
    let packed = packed.into_iter().collect::<Result<Vec<_>>>()?;
    let names = [
        "csr",
        "diagonals",
        "mirrored diagonals",
        "slices",
        "diagonals and slices",
        "mirrored diagonals and slices",
        "blocks",
    ];
    assert_eq!(Vec::from_iter(packed.iter().map(LinOp::name)), names);
    check_products(&packed, &model, 2, &mut draw)
}

fn a_solver_keeps_a_form_by_name<T: Scalar>(exec: &Exec) -> Result<()> {
    let system = System::<T>::ring(exec, N, true)?;
    for form in FORMS {
        let packed = system.a.pack_as(form)?;
        let mut solver = Cg::new().precond(Jacobi).build(&packed)?;
        for _ in 0..2 {
            let answer = system.solve(&mut solver)?;
            system.assert_solved_by(&answer);
            answer.assert_storage(packed.name());
            solver.update(&system.a)?;
        }
    }
    Ok(())
}

/// Small matrices fit every form, whatever their pattern.
fn random_mixtures_in_each_form<T: Scalar>(exec: &Exec) -> Result<()> {
    for seed in seeds(exec, 40, 8) {
        let mut draw = Draw::whole(T::KIND, seed);
        let [rows, cols] = [(); 2].map(|()| [1, 31, 33, 64, 150][draw.rng.usize(..5)]);
        let hermitian = mixture((rows, rows), &mut draw).mirrored(|a| a.conj());
        let general = mixture((rows, cols), &mut draw);
        for (index, form) in FORMS.into_iter().enumerate() {
            let model = if index % 3 == 2 { &hermitian } else { &general };
            match model.csr::<T>(exec)?.pack_as(form) {
                Ok(packed) => check_products(&[Operator::new(packed)], model, 1, &mut draw)?,
                refused if cols == 1 => assert_invalid(refused, &["Blocks(2)", "no more than the matrix"]),
                refused => assert_invalid(refused, &["does not suit", "too long for a slice"]),
            }
        }
    }
    Ok(())
}

fn a_form_that_does_not_suit_is_refused<T: Scalar>(exec: &Exec) -> Result<()> {
    let pack = |model: Model, form| model.csr::<T>(exec)?.pack_as(form);
    let scattered = || mesh((2000, 2000), 2..8, |_| 2000);
    assert_invalid(pack(scattered(), Storage::Diagonals), &["diagonals", "times the bytes", "limit is 8"]);
    assert_eq!(pack(scattered(), Storage::Slices)?.name(), "slices");
    assert_invalid(
        pack(mesh((1, THREADED), 5000..5001, |_| THREADED), Storage::Diagonals),
        &["5000 diagonals"],
    );
    for size in [0, 1, 6] {
        assert_invalid(pack(scattered(), Storage::Blocks(size)), &["not on offer", "2 to 5"]);
    }
    let arrow = band((2000, 2000), &[0]).with_rows(&[3, 4], 2000);
    assert_invalid(pack(arrow, Storage::Slices), &["Slices", "more than 64"]);
    for lopsided in [band((33, 33), &[-1, 0, 2]), band((33, 31), &[0])] {
        assert_invalid(pack(lopsided, Storage::MirroredDiagonals), &["mirror image"]);
    }
    assert_eq!(pack(Model::new((33, 33), []), Storage::Diagonals)?.name(), "csr");
    Ok(())
}
