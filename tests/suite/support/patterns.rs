//! The patterns that packing tells apart. Their values mean nothing until they are filled.

use std::ops::Range;

use super::*;

/// Far enough that a [`mesh`] has no common diagonal, and near enough for narrow indices.
pub const NEAR: usize = 300;

pub fn band((rows, cols): (usize, usize), offsets: &[isize]) -> Model {
    let row = |i: usize| offsets.iter().filter_map(move |&offset| Some((i, i.checked_add_signed(offset)?)));
    Model::new((rows, cols), []).with((0..rows).flat_map(row).filter(|&(_, j)| j < cols))
}

/// A band of `2·half + 1` diagonals side by side.
pub fn full_band(n: usize, half: isize) -> Model {
    band((n, n), &Vec::from_iter(-half..=half))
}

/// A tridiagonal pattern that wraps around.
pub fn periodic(n: usize) -> Model {
    full_band(n, 1).with([(0, n - 1), (n - 1, 0)])
}

/// Rows of random lengths, each with its entries scattered within its `reach` of the diagonal.
pub fn mesh((rows, cols): (usize, usize), lengths: Range<usize>, reach: impl Fn(usize) -> usize) -> Model {
    let (mut draw, mut entries) = (Draw::whole(Kind::F32, 7), Vec::new());
    for i in 0..rows {
        let (first, end) = (i.min(cols - 1).saturating_sub(reach(i)), cols.min(i + reach(i)));
        let row = Model::with_lengths(&[draw.rng.usize(lengths.clone())], end - first, &mut draw);
        entries.extend(row.entries.iter().map(|&(_, j, value)| (i, first + j, value)));
    }
    Model { shape: (rows, cols), entries }
}

/// A [`mesh`] with `size` unknowns to a node, and rows of so many blocks. The last blocks may be cut off.
pub fn blocks((rows, cols): (usize, usize), size: usize, lengths: Range<usize>) -> Model {
    let nodes = mesh((rows.div_ceil(size), cols.div_ceil(size)), lengths, |_| NEAR).entries;
    let block =
        |&(i, j, _): &Entry| (0..size * size).map(move |k| (i * size + k / size, j * size + k % size));
    Model::new((rows, cols), []).with(nodes.iter().flat_map(block).filter(|&(i, j)| i < rows && j < cols))
}

/// A graph whose few hubs hold most of the entries.
pub fn power_law(n: usize) -> Model {
    let lengths = Vec::from_iter((0..n).map(|i| 1 + n / (1 + i * 7919 % n)));
    Model::with_lengths(&lengths, n, &mut Draw::whole(Kind::F32, 8))
}

/// Some diagonals with gaps, scattered entries and long rows, of which any may be missing.
pub fn mixture(shape: (usize, usize), draw: &mut Draw) -> Model {
    let rng = &mut draw.rng;
    let offsets = Vec::from_iter((0..rng.usize(..12)).map(|_| rng.isize(-200..200) >> rng.u32(..8)));
    let (mut model, gaps) = (band(shape, &offsets), rng.f64().powi(3) / 2.0);
    model.entries.retain(|_| rng.f64() >= gaps);
    let scattered = mesh(shape, 0..[1, 1, 2, 12][rng.usize(..4)], |_| NEAR);
    let long_rows = Vec::from_iter((0..rng.usize(..6).saturating_sub(2)).map(|_| rng.usize(..shape.0)));
    let model = model.with(scattered.entries.iter().map(|entry| (entry.0, entry.1)));
    model.with_rows(&long_rows, rng.usize(1..150)).filled(draw)
}

/// A square matrix for each packed form, after its name.
pub fn packed_forms(n: usize, draw: &mut Draw) -> [(&'static str, Model); 7] {
    let (band, periodic) = (band((n, n), &[-40, -1, 0, 1, 40]).filled(draw), periodic(n).filled(draw));
    let mesh = mesh((n, n), 2..8, |_| NEAR);
    [
        ("mirrored diagonals", band.mirrored(|value| value.conj())),
        ("diagonals", band),
        ("mirrored diagonals and slices", periodic.mirrored(|value| value.conj())),
        ("diagonals and slices", periodic),
        ("blocks", blocks((n, n), 3, 4..5).filled(draw)),
        ("slices", mesh.filled(draw)),
        ("slices", mesh.with_rows(&[n / 2], n / 8).filled(draw)),
    ]
}

impl Model {
    /// With entries in these positions too.
    pub fn with(&self, positions: impl IntoIterator<Item = (usize, usize)>) -> Self {
        let added = positions.into_iter().map(|(i, j)| (i, j, ONE));
        Self::new(self.shape, self.entries.iter().copied().chain(added))
    }

    /// With `len` entries spread evenly over each of these rows too.
    pub fn with_rows(&self, rows: &[usize], len: usize) -> Self {
        self.with(rows.iter().flat_map(|&i| (0..len).map(move |k| (i, k * self.shape.1 / len))))
    }

    /// Keeps these unknowns of a square matrix, in this order.
    pub fn select(&self, unknowns: &[usize]) -> Self {
        let mut places = vec![None; self.shape.0];
        unknowns.iter().enumerate().for_each(|(place, &unknown)| places[unknown] = Some(place));
        let moved = self.entries.iter().filter_map(|&(i, j, value)| Some((places[i]?, places[j]?, value)));
        Self::new((unknowns.len(), unknowns.len()), moved)
    }

    pub fn filled(&self, draw: &mut Draw) -> Self {
        self.map(|_| draw.value())
    }

    /// The upper triangle, its `image` below, and the real part of the diagonal.
    pub fn mirrored(&self, image: fn(C64) -> C64) -> Self {
        let upper = self.entries.iter().copied().filter(|entry| entry.0 <= entry.1);
        let lower = upper.clone().filter(|entry| entry.0 < entry.1).map(|(i, j, a)| (j, i, image(a)));
        Self::new(self.shape, upper.chain(lower)).map(|(i, j, a)| if i == j { a.re.into() } else { a })
    }
}
