//! Fusion: what it must save, and what it must not change.

use wollemi::tape::plan::{Plan, Work};

use super::rig::*;
use crate::support::*;

tests![
    values_outlive_a_store_to_their_variable,
    state_can_be_swapped,
    storing_to_a_gathered_vector,
    vectors_of_several_lengths,
    cg_with_jacobi_is_three_passes_a_cycle,
    a_multiple_of_state_is_not_stored_across_a_cut;
    double: no_method_wastes_a_pass
];

fn values_outlive_a_store_to_their_variable<T: Scalar>(exec: &Exec) -> Result<()> {
    for rows in SIZES {
        let turn = rotation(rows);
        let outcomes = Rig::whole(T::KIND, (rows, 2)).run(exec, &|Given { exec, a, b, .. }| {
            let mut state = a.alike();
            state.set(a + b);
            let size = state.dot(b);
            let old = state.get();
            state -= size * b;
            let same_pass = old - state;
            let gathered = times(exec, T::KIND, &turn, old);
            state.set(b);
            (vec![same_pass, gathered, old, state], vec![])
        })?;
        for Outcome { a, b, vectors, .. } in outcomes {
            let old = zip_with(&a, &b, |a, b| a + b);
            let expected = [scaled(dot(&old, &b), &b), turn.times(&old), old, b];
            assert_same(&vectors.concat(), &expected.concat(), rows);
        }
    }
    Ok(())
}

fn state_can_be_swapped<T: Scalar>(exec: &Exec) -> Result<()> {
    for rows in SIZES {
        let outcomes = Rig::whole(T::KIND, (rows, 2)).run(exec, &|Given { tape, a, b, .. }| {
            let (u, v, cut) = (a.alike(), b.alike(), tape.number(Kind::F64));
            u.set(a + a);
            v.set(b + b);
            cut.set(0);
            let (old_u, old_v) = (u.get(), v.get());
            u.set(old_v);
            v.set(old_u);
            cut.set(1);
            (vec![u, v], vec![])
        })?;
        for Outcome { a, b, vectors, .. } in outcomes {
            assert_same(&vectors.concat(), &scaled(2.0, &[b, a].concat()), rows);
        }
    }
    Ok(())
}

fn storing_to_a_gathered_vector<T: Scalar>(exec: &Exec) -> Result<()> {
    for rows in all_sizes() {
        let turn = rotation(rows);
        let outcomes = Rig::whole(T::KIND, (rows, 2)).run(exec, &|Given { exec, a, b, .. }| {
            let mut x = a.alike();
            x.set(a + b);
            x.set(times(exec, T::KIND, &turn, x));
            x += times(exec, T::KIND, &turn, x);
            (vec![x], vec![])
        })?;
        for Outcome { a, b, vectors, .. } in outcomes {
            let once = turn.times(&zip_with(&a, &b, |a, b| a + b));
            assert_same(&vectors[0], &zip_with(&once, &turn.times(&once), |x, y| x + y), rows);
        }
    }
    Ok(())
}

fn vectors_of_several_lengths<T: Scalar>(exec: &Exec) -> Result<()> {
    for (rows, cols) in shapes() {
        let down = Model::with_lengths(&vec![3; rows], cols, &mut Draw::whole(T::KIND, 2));
        let up = down.adjoint();
        let outcomes = Rig::whole(T::KIND, (cols, 2)).run(exec, &|Given { exec, a, b, .. }| {
            let coarse = times(exec, T::KIND, &down, a);
            let (sum, twice) = (a + b, coarse + coarse);
            (vec![sum + times(exec, T::KIND, &up, twice), coarse], vec![twice.dot(coarse), sum.dot(a)])
        })?;
        for Outcome { a, b, vectors, numbers } in outcomes {
            let (coarse, sum) = (down.times(&a), zip_with(&a, &b, |a, b| a + b));
            assert_same(&vectors[0], &zip_with(&sum, &up.times(&coarse), |s, u| s + 2.0 * u), "fine");
            assert_same(&vectors[1], &coarse, "coarse");
            assert_same(&numbers, &[2.0 * dot(&coarse, &coarse), dot(&sum, &a)], "sums");
        }
    }
    Ok(())
}

fn cg_with_jacobi_is_three_passes_a_cycle<T: Scalar>(exec: &Exec) -> Result<()> {
    let a = Model::diagonal_of(&[2.0 * ONE; 200]).csr::<T>(exec)?;
    let passes = passes_in_the_cycle(Cg::new().precond(Jacobi::new()).build(&a)?.plan());
    assert!(if exec.fuses() { passes == 3 } else { passes > 3 }, "{passes} passes");
    Ok(())
}

fn a_multiple_of_state_is_not_stored_across_a_cut<T: Scalar>(exec: &Exec) -> Result<()> {
    let outcomes = Rig::whole(T::KIND, (N, 2)).run(exec, &|Given { tape, a, b, .. }| {
        let (state, factor) = (a.alike(), tape.number(Kind::F64));
        state.set(a + b);
        factor.set(2);
        let [fixed, varying, overwritten] = [factor.get() * a, factor * b, factor.get() * state];
        factor.set(3);
        state.set(b);
        (vec![fixed, varying, overwritten], vec![])
    })?;
    for Outcome { a, b, vectors, .. } in outcomes {
        let sum = zip_with(&a, &b, |a, b| a + b);
        assert_same(&vectors.concat(), &scaled(2.0, &[a, b, sum].concat()), "twice each");
    }
    Ok(())
}

/// The counts of docs/methods.md, for a whole cycle.
fn no_method_wastes_a_pass<T: Scalar>(exec: &Exec) -> Result<()> {
    let a = Model::diagonal_of(&[2.0 * ONE; N]).csr::<T>(exec)?;
    let counts = [
        ("fcg", 3),
        ("minres", 6),
        ("bicgstab", 4),
        ("gmres", 3),
        ("refinement", 2),
        ("lsqr", 3),
        ("lsmr", 3),
    ];
    for (name, expected) in counts {
        let passes = passes_in_the_cycle(wollemi::methods::by_name(name)?.build(&a)?.plan());
        assert!(
            if exec.fuses() { passes == expected } else { passes > expected },
            "{name} has {passes} passes"
        );
    }
    Ok(())
}

/// The cycle is the section in which an iteration ends.
fn passes_in_the_cycle(plan: &Plan) -> usize {
    let mut sections = plan.sections.iter().map(|section| &plan.stages[section.clone()]);
    let cycle = sections.find(|stages| stages.iter().any(|stage| stage.ends_step)).expect("there is a cycle");
    cycle.iter().filter(|stage| matches!(stage.work, Work::Pass(_))).count()
}
