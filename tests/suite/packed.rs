//! The storage that `Csr::pack` chooses, and the products with each.

use wollemi::Storage;

use crate::products::check_products;
use crate::solvers::repeatability::assert_same_in_every_pool;
use crate::support::*;

tests![
    diagonals,
    only_exactly_hermitian_values_are_mirrored,
    irregular_rows_go_to_slices,
    slices_of_odd_and_even_widths,
    narrow_and_wide_slices_side_by_side,
    indices_at_the_limit_of_sixteen_bits,
    blocks_of_each_size,
    blocks_with_gaps_and_long_rows,
    blocks_only_where_they_pay,
    long_rows,
    arrow,
    rectangles,
    sizes_around_a_slice_and_a_window,
    shuffled_rows,
    a_power_law_stays_csr,
    random_mixtures,
    packing_saves_bytes,
    a_packed_matrix_keeps_its_values,
    padding_does_not_pass_on_nan,
    large_matrix_of_each_form,
    large_groups_of_columns_have_the_bits_of_single_ones,
    large_products_for_any_number_of_threads,
];

/// Four windows and a part of a slice.
const ROWS: usize = 1030;

fn diagonals<T: Scalar>(exec: &Exec) -> Result<()> {
    for offsets in [&[0][..], &[1], &[-3], &[-1, 1], &[0, 1, 2], &[-257, -32, -1, 0, 1, 31, 256]] {
        assert_eq!(storage::<T>(exec, &band((ROWS, ROWS), offsets))?, "diagonals", "{offsets:?}");
    }
    assert_eq!(storage::<T>(exec, &full_band(ROWS, 23))?, "diagonals");
    assert_eq!(storage::<T>(exec, &full_band(ROWS, 40))?, if exec.is_host() { "diagonals" } else { "csr" });
    Ok(())
}

fn only_exactly_hermitian_values_are_mirrored<T: Scalar>(exec: &Exec) -> Result<()> {
    let mut draw = Draw::fractions(T::KIND, 1);
    let model = band((ROWS, ROWS), &[-300, -33, -1, 0, 1, 33, 300]).filled(&mut draw);
    let (hermitian, symmetric) = (model.mirrored(|a| a.conj()), model.mirrored(|a| a));
    let nudged = |row: usize| {
        let pair = hermitian.map(|(i, j, a)| if i + j == 2 * row - 1 { ONE } else { a });
        pair.map(|(i, j, a)| if (i, j) == (row, row - 1) { a + T::KIND.epsilon() } else { a })
    };
    let mut storage = |model: &Model| check::<T>(exec, model, &mut draw);
    assert_eq!(storage(&hermitian)?, "mirrored diagonals");
    assert_eq!(storage(&symmetric)? == "diagonals", symmetric != hermitian);
    for row in [1, 500, ROWS - 1] {
        assert_eq!(storage(&nudged(row))?, "diagonals", "one bit differs in row {row}");
    }
    let changed =
        |value: &dyn Fn(usize, usize) -> Option<C64>| hermitian.map(|(i, j, a)| value(i, j).unwrap_or(a));
    let crossed = changed(&|i, j| match (i, j) {
        (4, 5) | (9, 8) => Some(ONE),
        (5, 4) | (8, 9) => Some(-ONE),
        _ => None,
    });
    assert_eq!(storage(&crossed)?, "diagonals", "two differences do not cancel");
    let zeros = changed(&|i, j| (i + j == 9).then(|| if i < j { ZERO } else { -ZERO }));
    assert_eq!(storage(&zeros)?, "mirrored diagonals", "the sign of a zero does not count");
    Ok(())
}

fn irregular_rows_go_to_slices<T: Scalar>(exec: &Exec) -> Result<()> {
    let is_in_a_hole = |i: usize| (i % 40).abs_diff(20) < 4 && (i / 40 % 20).abs_diff(10) < 2;
    let holed = laplacian(40, 40).select(&Vec::from_iter((0..1600).filter(|&i| !is_in_a_hole(i))));
    for pattern in [periodic(ROWS), full_band(ROWS, 2).with_rows(&[0, 255, 256, ROWS - 1], 9), holed] {
        assert_eq!(storage::<T>(exec, &pattern)?, "diagonals and slices");
        assert_eq!(hermitian_storage::<T>(exec, &pattern)?, "mirrored diagonals and slices");
    }
    Ok(())
}

fn slices_of_odd_and_even_widths<T: Scalar>(exec: &Exec) -> Result<()> {
    for lengths in [1..2, 2..3, 3..4, 8..9, 9..10, 17..18, 0..12, 20..40] {
        for (cols, reach) in [(520, NEAR), (THREADED, THREADED)] {
            let pattern = mesh((512, cols), lengths.clone(), |_| reach);
            let name = storage::<T>(exec, &pattern)?;
            // Wide indices save nothing, so any padding may rule them out.
            assert!(name == "slices" || (reach > NEAR && lengths.len() > 1), "{lengths:?} as {name}");
        }
    }
    Ok(())
}

fn narrow_and_wide_slices_side_by_side<T: Scalar>(exec: &Exec) -> Result<()> {
    for period in [100, 512] {
        let pattern = mesh((ROWS, THREADED), 3..9, |i| if i % period == 70 { THREADED } else { NEAR });
        assert_eq!(storage::<T>(exec, &pattern)?, "slices");
        assert_eq!(storage::<T>(exec, &pattern.with((0..ROWS).map(|i| (i, i))))?, "slices");
    }
    Ok(())
}

/// Each distance has a window to itself, so that no other makes its slice wide.
fn indices_at_the_limit_of_sixteen_bits<T: Scalar>(exec: &Exec) -> Result<()> {
    let distances = [-32_769, -32_768, -32_767, 32_766, 32_767, 32_768];
    let bases = (130 * 256usize..).step_by(256);
    let far = bases.zip(distances).map(|(base, distance)| (base + 5, base.wrapping_add_signed(distance)));
    let pattern = mesh((136 * 256, THREADED), 2..4, |_| NEAR).with(far);
    let mut draw = Draw::whole(T::KIND, 2);
    assert_eq!(check::<T>(exec, &pattern.filled(&mut draw), &mut draw)?, "slices");
    Ok(())
}

fn blocks_of_each_size<T: Scalar>(exec: &Exec) -> Result<()> {
    let mut draw = Draw::whole(T::KIND, 10);
    for size in 2..=5 {
        let window = 256 * size;
        for shape in
            [(2 * window, 2 * window), (2 * window + 1, 2 * window - 1), (window - 1, 3 * window + 1)]
        {
            let model = blocks(shape, size, 1..3).filled(&mut draw);
            assert_eq!(check::<T>(exec, &model, &mut draw)?, "blocks", "{size} in {shape:?}");
            let (matrix, dense) = (model.csr::<T>(exec)?, model.entries.len() * size_of::<T>());
            assert_eq!(
                matrix.pack()?.bytes(),
                matrix.pack_as(Storage::Blocks(size))?.bytes(),
                "the size is found"
            );
            assert!(matrix.pack()?.bytes() < dense * 3 / 2, "{size} in {shape:?}");
        }
    }
    Ok(())
}

/// Fixed unknowns and zeros that were dropped leave gaps, and constraints make long rows.
fn blocks_with_gaps_and_long_rows<T: Scalar>(exec: &Exec) -> Result<()> {
    let (mut pattern, mut rng) = (blocks((2 * ROWS, 2 * ROWS), 3, 4..6), fastrand::Rng::with_seed(11));
    pattern.entries.retain(|&(i, _, _)| i % 50 != 7 && rng.usize(..20) > 0);
    for rows in [&[][..], &[0], &[767, 768], &[1000, 1001, 2 * ROWS - 1]] {
        assert_eq!(storage::<T>(exec, &pattern.with_rows(rows, 400))?, "blocks", "{rows:?}");
    }
    Ok(())
}

fn blocks_only_where_they_pay<T: Scalar>(exec: &Exec) -> Result<()> {
    let grid = Model::new((ROWS, ROWS), []).with(
        full_band(ROWS / 2, 3)
            .entries
            .iter()
            .flat_map(|&(i, j, _)| [(0, 0), (0, 1), (1, 0), (1, 1)].map(|(k, l)| (2 * i + k, 2 * j + l))),
    );
    assert_eq!(storage::<T>(exec, &grid)?, "diagonals");
    // Each row is made of whole runs, but its neighbours' lie elsewhere.
    let runs = mesh((ROWS, ROWS / 3), 4..5, |_| ROWS).entries;
    let runs = Model::new((ROWS, ROWS), [])
        .with(runs.iter().flat_map(|&(i, j, _)| (0..3).map(move |k| (i, 3 * j + k))));
    assert_eq!(storage::<T>(exec, &runs)?, "slices");
    Ok(())
}

fn long_rows<T: Scalar>(exec: &Exec) -> Result<()> {
    let (band, mesh) = (full_band(ROWS, 6), mesh((ROWS, ROWS), 10..16, |_| NEAR));
    for rows in [&[0][..], &[500], &[256, 257, 300, 511], &[255, 256], &[3, 1024, ROWS - 1]] {
        assert_eq!(storage::<T>(exec, &band.with_rows(rows, 200))?, "diagonals", "{rows:?}");
        assert_eq!(storage::<T>(exec, &mesh.with_rows(rows, 200))?, "slices", "{rows:?}");
    }
    Ok(())
}

/// The neighbours of the long row read their mirror images from it.
fn arrow<T: Scalar>(exec: &Exec) -> Result<()> {
    for tip in [0, 500, ROWS - 1] {
        let pattern = full_band(ROWS, 10).with((0..ROWS).flat_map(|i| [(i, tip), (tip, i)]));
        assert_eq!(storage::<T>(exec, &pattern)?, "diagonals and slices");
        assert_eq!(hermitian_storage::<T>(exec, &pattern)?, "mirrored diagonals and slices");
    }
    Ok(())
}

fn rectangles<T: Scalar>(exec: &Exec) -> Result<()> {
    for shape in [(ROWS, 760), (760, ROWS), (300, 5000)] {
        assert_eq!(storage::<T>(exec, &band(shape, &[-33, -1, 0, 1, 33]))?, "diagonals", "{shape:?}");
    }
    for shape in [(ROWS, 760), (760, ROWS), (5000, 300), (300, 5000)] {
        assert_eq!(storage::<T>(exec, &mesh(shape, 3..9, |_| NEAR))?, "slices", "{shape:?}");
    }
    Ok(())
}

fn sizes_around_a_slice_and_a_window<T: Scalar>(exec: &Exec) -> Result<()> {
    for n in [32, 64, 224, 256, 288, 512, 768].into_iter().flat_map(|n| n - 1..=n + 1) {
        let mut draw = Draw::whole(T::KIND, 3);
        for (expected, model) in packed_forms(n, &mut draw) {
            let name = check::<T>(exec, &model, &mut draw)?;
            // In a smaller matrix the padding may outweigh the gain.
            assert!(name == expected || n < 500, "{n} rows of {expected} as {name}");
        }
    }
    Ok(())
}

fn shuffled_rows<T: Scalar>(exec: &Exec) -> Result<()> {
    let mut order = Vec::from_iter(0..1600);
    fastrand::Rng::with_seed(4).shuffle(&mut order);
    let pattern = laplacian(40, 40).select(&order);
    assert_eq!([storage::<T>(exec, &pattern)?, hermitian_storage::<T>(exec, &pattern)?], ["slices"; 2]);
    Ok(())
}

fn a_power_law_stays_csr<T: Scalar>(exec: &Exec) -> Result<()> {
    assert_eq!(storage::<T>(exec, &power_law(ROWS))?, "csr");
    Ok(())
}

fn random_mixtures<T: Scalar>(exec: &Exec) -> Result<()> {
    let mut names = std::collections::BTreeSet::new();
    for seed in seeds(exec, 60, 60) {
        let mut draw = Draw::whole(T::KIND, seed);
        let (rows, is_square) = (draw.rng.usize(1..900), draw.rng.usize(..4) > 0);
        let mut model = mixture((rows, if is_square { rows } else { draw.rng.usize(1..900) }), &mut draw);
        if is_square && draw.rng.bool() {
            model = model.mirrored(|a| a.conj());
        }
        names.insert(check::<T>(exec, &model, &mut draw)?);
    }
    assert!(names.len() >= 5, "the seeds reach only {names:?}");
    Ok(())
}

fn packing_saves_bytes<T: Scalar>(exec: &Exec) -> Result<()> {
    for (name, model) in packed_forms(5000, &mut Draw::whole(T::KIND, 5)) {
        let (bytes, values) = (model.csr::<T>(exec)?.pack()?.bytes(), model.entries.len() * size_of::<T>());
        let bound = match name {
            "mirrored diagonals" => values * 2 / 3,
            "diagonals" => values * 11 / 10,
            "blocks" => values * 5 / 4,
            // With values this large, the padding of slices outweighs their indices.
            "slices" if size_of::<T>() > 8 => continue,
            _ => values + 4 * model.entries.len() + 8 * 5001,
        };
        assert!(bytes < bound, "{name} take {bytes} bytes, not under {bound}");
    }
    Ok(())
}

fn a_packed_matrix_keeps_its_values<T: Scalar>(exec: &Exec) -> Result<()> {
    let mut draw = Draw::whole(T::KIND, 6);
    for pattern in [periodic(ROWS), power_law(ROWS)] {
        let model = pattern.filled(&mut draw);
        let mut csr = model.csr::<T>(exec)?;
        let packed = Operator::new(csr.pack()?);
        csr.set_values(&pattern.filled(&mut draw).values())?;
        check_products(&[packed], &model, 1, &mut draw)?;
    }
    Ok(())
}

fn padding_does_not_pass_on_nan<T: Scalar>(exec: &Exec) -> Result<()> {
    let mut draw = Draw::whole(T::KIND, 7);
    for (name, model) in packed_forms(ROWS, &mut draw) {
        // The padding of the first window points to the first column.
        let model =
            Model::new(model.shape, model.entries.iter().copied().filter(|&(i, j, _)| i != 0 && j != 0));
        let mut x = draw.values(ROWS);
        let expected = model.times(&x);
        x[0] = NAN;
        assert_same(&image(&Operator::new(model.csr::<T>(exec)?.pack()?), &x)?, &expected, name);
    }
    Ok(())
}

fn large_matrix_of_each_form<T: Scalar>(exec: &Exec) -> Result<()> {
    let (n, mut draw) = (if exec.fuses() { WIDE } else { 5000 }, Draw::whole(T::KIND, 8));
    let far = mesh((n, n), 2..6, |i| if i % 1000 == 0 { n } else { NEAR }).filled(&mut draw);
    let long = full_band(n, 2).with_rows(&[0, n / 2, n - 1], n / 16).filled(&mut draw);
    let x = draw.values(n);
    for (name, model) in packed_forms(n, &mut draw).into_iter().chain([("slices", far), ("diagonals", long)])
    {
        let a = Operator::new(model.csr::<T>(exec)?.pack()?);
        assert_eq!(a.name(), name);
        assert_same(&image(&a, &x)?, &model.times(&x), name);
    }
    Ok(())
}

/// Eleven columns make whole groups and a part of one on every executor.
fn large_groups_of_columns_have_the_bits_of_single_ones<T: Scalar>(exec: &Exec) -> Result<()> {
    // A host shares the rows of so many among its threads, and a GPU of fewer would not group the columns.
    let n = if !exec.is_host() {
        WIDE
    } else if exec.fuses() {
        THREADED
    } else {
        ROWS
    };
    let (mut draw, columns) = (Draw::fractions(T::KIND, 12), 11);
    let x = draw.values(n * columns);
    // Nor would it for a matrix with shorter rows.
    let half = if exec.is_host() { 2 } else { 10 };
    let mirrored = full_band(n, half).with([(0, n - 1)]).filled(&mut draw).mirrored(|a| a.conj());
    let [long, blocks, slices] = [
        full_band(n, half / 2).with_rows(&[0, n - 1], 1000),
        blocks((n, n), 3, 4..5),
        mesh((n, n), 10..13, |_| NEAR),
    ]
    .map(|pattern| pattern.filled(&mut draw));
    let packed = [&mirrored, &blocks, &slices, &long].map(|it| it.csr::<T>(exec)?.pack().map(Operator::new));
    for a in packed.into_iter().chain([long.csr(exec).map(Operator::new)]) {
        let (a, mut y) = (a?, rubbish(exec, (n, columns))?);
        a.apply(&dense(exec, (n, columns), &x)?, &mut y)?;
        let y = read(&y)?;
        for j in [0, 3, 7, 10] {
            assert_same(column(&y, n, j), &image(&a, column(&x, n, j))?, format_args!("column {j} of {a:?}"));
        }
    }
    Ok(())
}

fn large_products_for_any_number_of_threads<T: Scalar>(exec: &Exec) -> Result<()> {
    let (n, mut draw) = (if exec.fuses() { THREADED } else { ROWS }, Draw::fractions(T::KIND, 9));
    let x = draw.values(n);
    packed_forms(n, &mut draw).into_iter().try_for_each(|(name, model)| {
        let csr = model.csr::<T>(exec)?;
        assert_same_in_every_pool(name, &|| image(&Operator::new(csr.pack()?), &x))
    })
}

/// Checks the products, and returns the name of the storage.
fn check<T: Scalar>(exec: &Exec, model: &Model, draw: &mut Draw) -> Result<&'static str> {
    let packed = [Operator::new(model.csr::<T>(exec)?.pack()?)];
    check_products(&packed, model, 2, draw).map(|()| packed[0].name())
}

/// The same for a pattern with random values.
fn storage<T: Scalar>(exec: &Exec, pattern: &Model) -> Result<&'static str> {
    let mut draw = Draw::fractions(T::KIND, 0);
    check::<T>(exec, &pattern.filled(&mut draw), &mut draw)
}

fn hermitian_storage<T: Scalar>(exec: &Exec, pattern: &Model) -> Result<&'static str> {
    let mut draw = Draw::fractions(T::KIND, 0);
    check::<T>(exec, &pattern.filled(&mut draw).mirrored(|a| a.conj()), &mut draw)
}
