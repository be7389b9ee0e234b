//! Work on vectors, for a league of blocks.

use wollemi_core::packing::Arrangement;
use wollemi_core::scalar::Kind;
use wollemi_core::tape::plan::{Layout, Op, Pass, Place, Plan, Reduction, RowFold, Slot, Span};

use super::{index, operand, type_name};

/// As in `pass.cuh`.
const STAGED_SUMS: usize = 32;
/// The bytes of one vector that a thread of a wide pass loads at once. A basis or a set of diagonals has
/// many loads as it is.
const BYTES_PER_THREAD: usize = 32;
const BYTES_PER_THREAD_OF_MANY: usize = 16;

/// How many rows a pass has for each thread.
#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    /// One at most.
    Narrow,
    /// Plenty.
    Wide,
    /// Those of one block of so many threads.
    Solo(usize),
}

pub struct PassText {
    pub members: String,
    pub variables: Vec<usize>,
    pub sums: usize,
    pub rows_per_thread: usize,
}

impl PassText {
    pub fn empty() -> Self {
        let members =
            "u64 rows;\nvoid pass(const League&) const {}\nvoid finish(const League&) const {}\n".into();
        Self { members, variables: Vec::new(), sums: 0, rows_per_thread: 1 }
    }

    /// If the product `is_ready`, the pass reads it from a last variable, after the matrix.
    pub fn new(plan: &Plan, pass: &Pass, shape: Shape, is_ready: bool) -> Self {
        let mut writer = Writer {
            plan,
            wide: shape == Shape::Wide,
            is_ready,
            variables: Vec::new(),
            stored: Vec::new(),
            sums: Vec::new(),
            positions: 0,
            parts: Parts::default(),
        };
        pass.ops.iter().enumerate().for_each(|(i, (kind, op))| writer.operation(i, *kind, op));
        writer.publish_sums();
        let (matrix, tiles) = match pass.fold() {
            Some((kind, fold)) => (writer.matrix(kind, fold), "matrix, fold(league)"),
            None => (String::new(), "rows"),
        };
        let Writer { variables, positions, parts: Parts { before, loads, body, after, finish }, .. } = writer;
        let rows_per_thread = rows_per_thread(pass, shape);
        let fields: String = (0..variables.len()).map(|i| format!("Variable v{i};\n")).collect();
        let members = format!(
            "u64 rows;\n{fields}{matrix}\
             void pass(const League& league) const {{\nconstexpr int R = {rows_per_thread};\nc64* const n = league.numbers;\n\
             {before}for_each_tile<R>(league, {tiles}, [&](const Rows<R>& tile, auto produce) {{\n{loads}{body}}});\n{after}}}\n\
             void finish(const League& league) const {{\nc64* const n = league.numbers;\n{finish}}}\n"
        );
        Self { members, variables, sums: positions, rows_per_thread }
    }
}

fn is_sorted(arrangement: &Arrangement) -> bool {
    arrangement.packing.slots > 0 && arrangement.packing.split.sorts()
}

pub fn matrix_type(layout: &Layout) -> String {
    match layout {
        Layout::Packed(it) if it.packing.split.block > 1 => format!("Blocks<{}>", it.packing.split.block),
        Layout::Packed(it) => {
            format!("Packed<{}, {}, {}>", it.unit_diagonal, it.packing.slots > 0, is_sorted(it))
        }
        _ => "Csr".into(),
    }
}

/// Whether a thread can take any number of rows of its product.
pub fn has_plain_rows(layout: &Layout) -> bool {
    matches!(layout, Layout::Packed(it) if !is_sorted(it) && it.packing.split.block == 1)
}

fn rows_per_thread(pass: &Pass, shape: Shape) -> usize {
    let largest = pass.ops.iter().map(|(kind, _)| kind.size()).max().unwrap_or(1);
    let has_basis = pass.ops.iter().any(|(_, op)| matches!(op, Op::Combine(_) | Op::Project(..)));
    let layout = pass.fold().map(|(_, fold)| &fold.layout);
    let most = match has_basis || layout.is_some() {
        true => BYTES_PER_THREAD_OF_MANY / largest,
        false => (BYTES_PER_THREAD / largest).min(4),
    };
    match shape {
        Shape::Wide if layout.is_none_or(has_plain_rows) => most,
        Shape::Solo(threads) => pass.rows.div_ceil(threads).clamp(1, most),
        _ => 1,
    }
}

/// The text of a pass, in the order in which it runs.
#[derive(Default)]
struct Parts {
    /// Once for each thread: addresses, numbers and empty sums.
    before: String,
    /// For each tile. Loads go first, where the compiler could not move them past a store by itself.
    loads: String,
    body: String,
    /// Once for each block, and once for the whole league.
    after: String,
    finish: String,
}

/// One real number that all rows add to.
struct Sum {
    value: String,
    reduction: Reduction,
    target: String,
}

struct Writer<'a> {
    plan: &'a Plan,
    wide: bool,
    is_ready: bool,
    variables: Vec<usize>,
    stored: Vec<usize>,
    sums: Vec<Sum>,
    /// The partial sums that have been given a place.
    positions: usize,
    parts: Parts,
}

impl Writer<'_> {
    /// Operation `i` has its register in `r{i}`, and what it prepares in `p{i}`.
    fn operation(&mut self, i: usize, kind: Kind, op: &Op) {
        let t = type_name(kind);
        let each = |value: String| format!("{t} r{i}[R]; EACH r{i}[k] = {value};\n");
        let load = || each(format!("tile.has[k] ? p{i}[tile.at[k]] : {t}{{}}"));
        let number = |number| format!("cast<{t}>({})", operand(number));
        let (prepared, text) = match *op {
            Op::Fold(_) if self.is_ready => (Some(format!("league.vector<{t}>(products)")), load()),
            Op::Fold(_) => (None, format!("{t} r{i}[R]; produce(r{i});\n")),
            Op::Load(place) => (Some(self.place(t, place)), load()),
            Op::Store(place, a) => {
                self.stored.push(place.variable);
                (Some(self.place(t, place)), format!("EACH if (tile.has[k]) p{i}[tile.at[k]] = r{a}[k];\n"))
            }
            Op::Fill(value) => (Some(number(value)), each(format!("p{i}"))),
            Op::Random(seed, stream) => (
                Some(index(stream, "LAST_INDEX")),
                each(format!("random_number<{t}>({seed}ull, p{i}, tile.at[k])")),
            ),
            Op::Convert(a) => (None, each(format!("cast<{t}>(r{a}[k])"))),
            Op::Unary(function, a) => (None, each(format!("{function:?}(r{a}[k])"))),
            Op::Binary(function, a, b) => (None, each(format!("{function:?}(r{a}[k], r{b}[k])"))),
            Op::Scale(factor, a) => (Some(number(factor)), each(format!("p{i} * r{a}[k]"))),
            Op::AddScaled { base, factor, scaled, subtract } => {
                let sign = if subtract { '-' } else { '+' };
                (Some(number(factor)), each(format!("r{base}[k] {sign} p{i} * r{scaled}[k]")))
            }
            Op::Combine(span) => {
                (Some(self.span(t, span)), format!("{t} r{i}[R]; p{i}.combine(tile, r{i});\n"))
            }
            Op::Project(span, a) => {
                (Some(self.projection(i, kind, span)), format!("p{i}.add(tile, r{a});\n"))
            }
            Op::Reduce(reduction, slot) => self.reduction(i, reduction, slot),
        };
        self.parts.before.extend(prepared.map(|value| format!("auto p{i} = {value};\n")));
        let is_early = matches!(op, Op::Load(place) if !self.stored.contains(&place.variable));
        *(if is_early { &mut self.parts.loads } else { &mut self.parts.body }) += &text;
    }

    fn variable(&mut self, variable: usize) -> String {
        let position = self.variables.iter().position(|&known| known == variable).unwrap_or_else(|| {
            self.variables.push(variable);
            self.variables.len() - 1
        });
        format!("v{position}")
    }

    fn place(&mut self, t: &str, Place { variable, index: at }: Place) -> String {
        let at = at.map_or("0".into(), |at| index(at, self.plan.variables[variable].count - 1));
        format!("league.vector<{t}>({}, {at})", self.variable(variable))
    }

    fn span(&mut self, t: &str, Span { basis, array, start, end }: Span) -> String {
        let (count, v) = (self.plan.variables[basis].count, self.variable(basis));
        let (start, end, array) = (index(start, count), index(end, count), array.first.index);
        format!("Span<{t}, {count}>{{league.vector<{t}>({v}), {v}.vector_step, {start}, {end}, n + {array}}}")
    }

    fn projection(&mut self, i: usize, kind: Kind, span: Span) -> String {
        let (t, count, position) = (type_name(kind), self.plan.variables[span.basis].count, self.positions);
        let span = self.span(t, span);
        self.positions += count * (1 + usize::from(kind.is_complex()));
        self.parts.after += &format!("p{i}.publish(league, {position});\n");
        self.parts.finish += &format!("finish_projection(league, {position}, {span});\n");
        format!("Projection<{t}, {count}, {}>{{{span}}}", self.wide && position == 0)
    }

    fn reduction(
        &mut self,
        i: usize,
        reduction: Reduction,
        Slot { index, complex }: Slot,
    ) -> (Option<String>, String) {
        for (part, field) in [("real", "re"), ("imaginary", "im")].into_iter().take(1 + usize::from(complex))
        {
            self.sums.push(Sum {
                value: format!("{part}_part(p{i})"),
                reduction,
                target: format!("n[{index}].{field}"),
            });
        }
        let next = match reduction {
            Reduction::Dot(a, b) => format!("p{i} + dot_term(r{a}[k], r{b}[k])"),
            Reduction::Norm(a) => format!("p{i} + real_part(dot_term(r{a}[k], r{a}[k]))"),
            Reduction::Largest(a) => format!("larger(p{i}, magnitude(r{a}[k]))"),
        };
        (
            Some(if complex { "c64{}" } else { "0.0" }.into()),
            format!("EACH if (tile.has[k]) p{i} = {next};\n"),
        )
    }

    fn publish_sums(&mut self) {
        for sums in self.sums.chunks(STAGED_SUMS) {
            let mut largest = 0u32;
            for (staged, Sum { value, reduction, target }) in sums.iter().enumerate() {
                let is_largest = matches!(reduction, Reduction::Largest(_));
                let (join, position) =
                    (if is_largest { "Maximum{}" } else { "Sum{}" }, self.positions + staged);
                let result = if matches!(reduction, Reduction::Norm(_)) { "sqrt(total)" } else { "total" };
                largest |= u32::from(is_largest) << staged;
                self.parts.after += &format!("stage_sum({staged}, {value}, {join});\n");
                self.parts.finish += &format!(
                    "if (warp() == {position} % WARPS) {{\nconst double total = total_of(league, {position}, {join});\n\
                     if (lane() == 0) {target} = {result};\n}}\n"
                );
            }
            self.parts.after +=
                &format!("publish_staged(league, {}, {}, {largest}u);\n", self.positions, sums.len());
            self.positions += sums.len();
        }
    }

    fn matrix(
        &mut self,
        kind: Kind,
        RowFold { fold, layout, values, source, long_rows }: &RowFold,
    ) -> String {
        let (t, v) = (type_name(kind), type_name(self.plan.variables[*values].kind));
        let [values, x, long_rows] =
            [(v, Some(*values)), (t, *source), (t, *long_rows)].map(|(t, variable)| {
                variable.map_or("nullptr".into(), |variable| self.place(t, Place { variable, index: None }))
            });
        let operands = format!("{{matrix.pattern, {values}, {x}}}");
        let fold = match layout {
            Layout::Packed(_) => format!("PackedProduct<{v}, {t}>{{{{{operands}}}, {long_rows}}}"),
            _ => format!("{fold:?}<{v}, {t}>{{{operands}}}"),
        };
        let (matrix, products) =
            (matrix_type(layout), if self.is_ready { "Variable products;\n" } else { "" });
        format!("{matrix} matrix;\n{products}auto fold(const League& league) const {{ return {fold}; }}\n")
    }
}
