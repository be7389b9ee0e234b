//! Work on numbers, for one thread.

use std::collections::BTreeSet;

use wollemi_core::tape::plan::{Expression, Operand, STATUS, Slots, Statement};

use super::{index, operand, slot};

/// The member `then`. Each array has a pointer of its own, so that the compiler knows that a write to one
/// changes no other number, and keeps those in registers.
pub fn member(statements: &[Statement]) -> String {
    let mut arrays = BTreeSet::new();
    find_arrays(statements, &mut arrays);
    let parameters: String = arrays.iter().map(|first| format!(", c64* __restrict__ array{first}")).collect();
    let arguments: String = arrays.iter().map(|first| format!(", n + {first}")).collect();
    format!(
        "static void work(c64* __restrict__ n{parameters}) {{\n{}}}\nvoid then(c64* n) const {{ work(n{arguments}); }}\n",
        block(statements)
    )
}

fn find_arrays(statements: &[Statement], arrays: &mut BTreeSet<usize>) {
    for statement in statements {
        match statement {
            Statement::Write(array, ..) | Statement::Assign(_, Expression::Read(array, _)) => {
                arrays.insert(array.first.index);
            }
            Statement::For { body, .. } => find_arrays(body, arrays),
            _ => {}
        }
    }
}

fn block(statements: &[Statement]) -> String {
    statements.iter().map(statement).collect()
}

fn statement(statement: &Statement) -> String {
    match *statement {
        Statement::Assign(to, ref value) => {
            format!("{} = {};\n", slot(to), cast(to.complex, &expression(value)))
        }
        Statement::Write(array, at, value) => {
            format!("{} = {};\n", element(array, at), cast(array.first.complex, &operand(value)))
        }
        Statement::For { counter, start, end, ref body } => format!(
            "for (int i = {}, end = {}; i < end; ++i) {{\n{} = i;\n{}}}\n",
            index(start, "LAST_INDEX"),
            index(end, "LAST_INDEX"),
            slot(counter),
            block(body)
        ),
        Statement::Halt { condition, code, at_once } => format!(
            "if (real_part({}) != 0) {{ if (!is_halted(n)) {} = {code};{} }}\n",
            operand(condition),
            slot(STATUS),
            if at_once { " return;" } else { "" }
        ),
    }
}

fn expression(expression: &Expression) -> String {
    let alike =
        |a: Operand, b: Operand| [a, b].map(|one| cast(a.is_complex() || b.is_complex(), &operand(one)));
    match *expression {
        Expression::Copy(a) => operand(a),
        Expression::Unary(function, a) => format!("{function:?}({})", operand(a)),
        Expression::Binary(function, a, b) => format!("{function:?}({})", alike(a, b).join(", ")),
        Expression::Select(condition, yes, no) => {
            format!("real_part({}) != 0 ? {}", operand(condition), alike(yes, no).join(" : "))
        }
        Expression::Read(array, at) => element(array, at),
    }
}

fn element(Slots { first, len }: Slots, at: Operand) -> String {
    format!("array{}[{}]{}", first.index, index(at, len - 1), if first.complex { "" } else { ".re" })
}

fn cast(complex: bool, value: &str) -> String {
    format!("cast<{}>({value})", if complex { "c64" } else { "double" })
}
