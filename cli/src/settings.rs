//! The flags that describe a solver. Every name in them comes from the library.

use std::iter;
use std::time::Duration;

use clap::builder::PossibleValuesParser;
use wollemi::solver::{Builder, Stop};
use wollemi::{
    Auto, Configure, Direct, Error, Identity, Method, Ordering, Preconditioner, Reordering, Result, Scalar,
    Stopping, methods, precond,
};

use crate::reordering::{self, Wrap};

const AUTO: &str = "auto";
/// Begins a key of the preconditioner that the method has too.
const FOR_PRECONDITIONER: &str = "precond.";

#[derive(clap::Args)]
#[command(next_help_heading = "Solver")]
pub struct Settings {
    /// The method, or a factorization with iterative refinement
    #[arg(long, value_name = "NAME", default_value = AUTO, value_parser = solver_names())]
    solver: String,

    /// The preconditioner
    #[arg(long, value_name = "NAME", default_value = AUTO, value_parser = preconditioner_names())]
    precond: String,

    #[arg(long = "set", value_name = "KEY=VALUE", value_parser = parse_parameter, help = parameters_help())]
    parameters: Vec<(String, String)>,

    #[command(flatten)]
    reordering: reordering::Flags,

    /// Converge at ‖b − Ax‖ ≤ R·‖b‖ [default: 1e-8, or as close as rounding allows]
    #[arg(long, value_name = "R", allow_hyphen_values = true)]
    rtol: Option<f64>,

    /// Converge at ‖b − Ax‖ ≤ A too
    #[arg(long, value_name = "A", allow_hyphen_values = true, default_value_t = Stop::default().atol)]
    atol: f64,

    /// Do not also require 100·R with each row divided by its largest entry
    #[arg(long)]
    no_row_test: bool,

    /// Give up after this many iterations [default: 10000, or more for a large system]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    max_iters: Option<usize>,

    /// Give up after iterating for this long
    #[arg(long, value_name = "SECONDS", allow_hyphen_values = true, value_parser = parse_seconds)]
    time_limit: Option<Duration>,

    /// Whether numbers may be stored in less than the input's precision
    #[arg(long, value_enum, default_value_t = Precision::Auto)]
    precision: Precision,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Precision {
    /// The library chooses
    Auto,
    /// Every stored number keeps the input's precision
    Full,
}

impl Settings {
    /// Checks the settings and applies all that a solver can be built with whatever the matrix is.
    pub fn builder(&self) -> Result<Builder<Identity>> {
        let stop = self.stop()?;
        self.recipe::<f64>(None)?;
        let builder = self.method()?.adjust(|default| *default = stop);
        Ok(builder.precision(match self.precision {
            Precision::Auto => wollemi::Precision::Auto,
            Precision::Full => wollemi::Precision::Full,
        }))
    }

    /// Adds the preconditioner, the ordering and the scaling.
    pub fn complete<T: Scalar>(
        &self,
        builder: Builder<Identity>,
    ) -> Result<Builder<Box<dyn Preconditioner<T>>>> {
        let reordering::Flags { scaling, ordering, wrap } = &self.reordering;
        // A factorization would undo an ordering around it, so it takes that as its own.
        let (own, around) =
            if self.is_direct() { (ordering.clone(), None) } else { (None, ordering.clone()) };
        let (recipe, reordering) =
            (self.recipe(own)?, Reordering::from((*scaling, around.unwrap_or_default())));
        Ok(match wrap {
            Wrap::Solver => builder.reordered(reordering).precond(recipe),
            Wrap::Precond => builder.precond(Box::new(reordering.around(recipe))),
        })
    }

    /// The name of the preconditioner, which a direct solver brings with it.
    pub fn preconditioner(&self) -> &str {
        if direct(&self.solver).is_some() { &self.solver } else { &self.precond }
    }

    /// Whether there is a complete factorization.
    pub fn is_direct(&self) -> bool {
        direct(self.preconditioner()).is_some()
    }

    /// The preconditioner with its parameters, and with an ordering if it is direct.
    fn recipe<T: Scalar>(&self, ordering: Option<Ordering>) -> Result<Box<dyn Preconditioner<T>>> {
        let (name, given) = (self.preconditioner(), &self.precond);
        if given != AUTO && given != name {
            let message = format!(
                "{name} is a direct solver and takes no preconditioner; leave out `--precond {given}`"
            );
            return Err(Error::invalid(message));
        }
        let mut recipe = match direct(name).zip(ordering) {
            Some((direct, ordering)) => Box::new(direct.ordering(ordering)),
            None => precond::by_name(name)?,
        };
        let [_, parameters] = self.share_parameters()?;
        parameters.iter().try_for_each(|(key, value)| recipe.set(key, value))?;
        recipe.check().map(|()| recipe)
    }

    fn method(&self) -> Result<Builder<Identity>> {
        let Some(mut method) = self.named_method()? else {
            return Ok(direct(&self.solver)
                .map_or(Auto::new().precond(Identity), |it| it.solver().precond(Identity)));
        };
        let [parameters, _] = self.share_parameters()?;
        parameters.iter().try_for_each(|(key, value)| method.set(key, value))?;
        method.check().map(|()| method.builder())
    }

    fn named_method(&self) -> Result<Option<Box<dyn Method>>> {
        (self.solver != AUTO && direct(&self.solver).is_none())
            .then(|| methods::by_name(&self.solver))
            .transpose()
    }

    /// The parameters of the method, and those of the preconditioner. The method comes first.
    fn share_parameters(&self) -> Result<[Vec<(&str, &str)>; 2]> {
        let of_method = self.named_method()?.map_or(&[][..], |method| method.parameters());
        let of_recipe = precond::by_name::<f64>(self.preconditioner())?.parameters();
        let mut shares = [Vec::new(), Vec::new()];
        for (key, value) in &self.parameters {
            match key.strip_prefix(FOR_PRECONDITIONER) {
                Some(key) => shares[1].push((key, value.as_str())),
                None if of_method.contains(&key.as_str()) => shares[0].push((key, value)),
                None if of_recipe.contains(&key.as_str()) => shares[1].push((key, value)),
                None => {
                    let list = |keys: &[&str]| if keys.is_empty() { "none".into() } else { keys.join(", ") };
                    let (solver, precond) = (&self.solver, self.preconditioner());
                    let hint =
                        if solver == AUTO { "; to set a method's, name a solver with --solver" } else { "" };
                    return Err(Error::invalid(format!(
                        "there is no parameter `{key}`: the solver {solver} has {}, \
                         and the preconditioner {precond} has {}{hint}",
                        list(of_method),
                        list(of_recipe)
                    )));
                }
            }
        }
        Ok(shares)
    }

    fn stop(&self) -> Result<Stop> {
        let mut stop = Stop::default();
        (stop.rtol, stop.atol) = (self.rtol, self.atol);
        (stop.max_iters, stop.time_limit) = (self.max_iters, self.time_limit);
        stop.row_test = !self.no_row_test;
        stop.check().map(|()| stop)
    }
}

fn direct(name: &str) -> Option<Direct> {
    Direct::all().into_iter().find(|direct| direct.name() == name)
}

fn solver_names() -> PossibleValuesParser {
    let methods = methods::all().into_iter().map(|method| method.name());
    PossibleValuesParser::new(
        iter::once(AUTO).chain(methods).chain(Direct::all().map(|direct| direct.name())),
    )
}

fn preconditioner_names() -> PossibleValuesParser {
    PossibleValuesParser::new(precond::all::<f64>().into_iter().map(|(name, _)| name))
}

fn parameters_help() -> String {
    let methods = methods::all().into_iter().map(|method| (method.name(), method.parameters()));
    let recipes = precond::all::<f64>().into_iter().map(|(name, recipe)| (name, recipe.parameters()));
    let owners = methods.chain(recipes).filter(|(_, keys)| !keys.is_empty());
    let keys: Vec<_> = owners.map(|(name, keys)| format!("{name}: {}", keys.join(", "))).collect();
    format!(
        "A parameter of the method, or else of the preconditioner, as {FOR_PRECONDITIONER}KEY always is; \
         may be repeated [{}]",
        keys.join("; ")
    )
}

fn parse_parameter(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').ok_or("write KEY=VALUE, such as s=8")?;
    Ok((key.to_owned(), value.to_owned()))
}

fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.ok_or("write a number of seconds that is finite and not negative")
}
