//! The host's side of `shapes.cu`, `triangles.cu` and `blocks.cu`.

use wollemi_core::Result;
use wollemi_core::algebra::{Compressed, Sparse};
use wollemi_core::buffer::Buffer;
use wollemi_core::executor::{Allocator, Primitives};
use wollemi_core::inverse::{Inverses, Inverter, MAX_BLOCK, MAX_ROW, Shape};
use wollemi_core::matrix::Pattern;
use wollemi_core::scalar::Kind;
use wollemi_core::sweep::Side;

use crate::Cuda;
use crate::generate::type_name;
use crate::launch::{BLOCK, Launch, WARP};

const SHAPES: &str = include_str!("../kernels/shapes.cu");

/// Kernels that solve dense problems in shared memory, and the sizes for which they are compiled.
struct Solvers {
    text: &'static str,
    capacities: &'static [usize],
}

const TRIANGLES: Solvers =
    Solvers { text: include_str!("../kernels/triangles.cu"), capacities: &[4, 8, 16, 32, 48, MAX_ROW] };
const BLOCKS: Solvers =
    Solvers { text: include_str!("../kernels/blocks.cu"), capacities: &[4, 8, 16, MAX_BLOCK] };

impl Solvers {
    fn source(&self, kind: Kind, capacity: usize) -> String {
        format!("#define SCALAR {}\n#define CAPACITY {capacity}\n#line 1\n{}", type_name(kind), self.text)
    }

    /// Launches a kernel with a crew for each problem.
    ///
    /// # Safety
    /// As for [`Launch::run`], and no problem may have more than `largest` rows.
    unsafe fn run(
        &self,
        cuda: &Cuda,
        (name, kind): (&str, Kind),
        [problems, largest]: [usize; 2],
        words: &[&[u64]],
    ) -> Result<()> {
        let capacity =
            *self.capacities.iter().find(|&&capacity| capacity >= largest).expect("core has limited it");
        let (kernel, words) =
            (cuda.device.kernel_for(WARP, &self.source(kind, capacity), name)?, &words.concat());
        // SAFETY: the contract is the same.
        unsafe {
            Launch { kernel, blocks: problems.div_ceil(WARP / capacity.min(WARP)), words }.run(&cuda.device)
        }
    }
}

/// Every source for one scalar: at the largest capacity if that is complex, and otherwise at the least.
pub fn sources(kind: Kind) -> [String; 3] {
    let at_end = |it: Solvers| {
        it.source(kind, it.capacities[if kind.is_complex() { it.capacities.len() - 1 } else { 0 }])
    };
    [at_end(TRIANGLES), at_end(BLOCKS), SHAPES.to_owned()]
}

impl Inverter for Cuda {
    fn nearest(&self, pattern: &Pattern, side: Side, most: usize) -> Result<Compressed> {
        assert!(pattern.shape().0 == pattern.shape().1 && most > 0);
        let mut offsets = self.allocate(Kind::Usize, pattern.shape().0 + 1)?;
        let settings = [u64::from(side == Side::Lower), most as u64, self.device.address(offsets.view())?];
        // SAFETY: there is a length for each row.
        unsafe { self.for_each_row("measure_nearest", pattern, &settings)? };
        let entries = self.scan(&mut offsets)?;
        let (columns, values) = (self.allocate(Kind::U32, entries)?, self.allocate(Kind::F32, entries)?);
        // SAFETY: the offsets are the sums of those lengths, and there is room for all.
        unsafe {
            self.for_each_row(
                "fill_nearest",
                pattern,
                &[&settings[..], &self.device.addresses([&columns])?].concat(),
            )?
        };
        Ok(Compressed { offsets, columns, values })
    }

    fn longest_row(&self, pattern: &Pattern) -> Result<usize> {
        let longest = self.allocate(Kind::Usize, 1)?;
        // SAFETY: the kernel writes one word.
        unsafe { self.for_each_row("longest_row", pattern, &self.device.addresses([&longest])?)? };
        self.device.read_one(&longest)
    }

    fn fsai(&self, a: Sparse, shape: &Shape, values: &mut Buffer) -> Result<()> {
        shape.assert_fsai(a, values);
        let words =
            [&self.sparse(a)?[..], &self.device.pattern(&shape.pattern)?, &self.device.addresses([values])?];
        // SAFETY: only core makes a `Shape`, with its longest row, and the sizes and kinds were checked.
        unsafe { TRIANGLES.run(self, ("fsai", values.kind()), [a.pattern.shape().0, shape.longest], &words) }
    }

    fn isai(&self, factor: Sparse, of_rows: [&Buffer; 2], shape: &Shape, values: &mut Buffer) -> Result<()> {
        shape.assert_isai(factor, of_rows, values);
        let last = [u64::from(shape.side == Side::Lower), self.device.address(values.view())?];
        let words = [
            &self.sparse(factor)?[..],
            &self.device.addresses(of_rows)?,
            &self.device.pattern(&shape.pattern)?,
            &last,
        ];
        // SAFETY: as for `fsai`.
        unsafe {
            TRIANGLES.run(self, ("isai", values.kind()), [factor.pattern.shape().0, shape.longest], &words)
        }
    }

    fn mark_repeats(&self, pattern: &Pattern) -> Result<Buffer> {
        let words = self.allocate(Kind::U32, pattern.shape().0.div_ceil(WARP))?;
        // SAFETY: there is a word for each warp that has a row.
        unsafe { self.for_each_row("mark_repeats", pattern, &self.device.addresses([&words])?)? };
        Ok(words)
    }

    fn invert_blocks(&self, a: Sparse, scales: &Buffer, accuracy: f64, into: &mut Inverses) -> Result<()> {
        into.assert_fits(a, scales);
        let settings = [self.device.address(scales.view())?, accuracy.to_bits()];
        let (words, partition) = ([&self.sparse(a)?[..], &settings, &self.inverses(into)?], into.partition);
        // SAFETY: only core makes a `Partition`, with its largest block, and the sizes and kinds were checked.
        unsafe {
            BLOCKS.run(
                self,
                ("invert_blocks", a.values.kind()),
                [partition.blocks(), partition.largest],
                &words,
            )
        }
    }

    fn encode_blocks(&self, from: &Inverses, words: &mut Buffer) -> Result<()> {
        from.assert_room(words);
        let (words, partition) =
            ([&self.inverses(from)?[..], &self.device.addresses([words])?], from.partition);
        // SAFETY: only core makes `Inverses`, whose places are the sums of what the headers need, and there is room.
        unsafe {
            BLOCKS.run(
                self,
                ("encode_blocks", from.exact.kind()),
                [partition.blocks(), partition.largest],
                &words,
            )
        }
    }
}

impl Cuda {
    /// Launches a kernel of `shapes.cu`, whose parameters are the pattern and then these words.
    ///
    /// # Safety
    /// As for [`Launch::run`].
    unsafe fn for_each_row(&self, name: &str, pattern: &Pattern, rest: &[u64]) -> Result<()> {
        let (kernel, words) =
            (self.device.kernel(SHAPES, name)?, &[&self.device.pattern(pattern)?, rest].concat());
        // SAFETY: the contract is the same.
        unsafe { Launch { kernel, blocks: pattern.shape().0.div_ceil(BLOCK), words }.run(&self.device) }
    }

    fn inverses(&self, Inverses { partition, exact, headers, places, .. }: &Inverses) -> Result<Vec<u64>> {
        let arrays =
            self.device.addresses([&partition.starts, &partition.squares, exact, headers, places])?;
        Ok([&arrays[..], &[partition.blocks() as u64]].concat())
    }
}
