//! The priors behind a result.

use riata_core::{Distribution, Horseshoe, Hyperprior, Marginal, Names, Prior, PriorsInUse, Shape};

use super::{Field, Grid, names_of, not_shown, number};
use crate::PriorCall;
use crate::wording::shorten;

fn call(Marginal { shape, loc, scale, per_sigma }: Marginal) -> PriorCall {
    let prior = match shape {
        Shape::Flat => Prior::flat(),
        Shape::Normal => Prior::normal(loc, scale),
        Shape::StudentT(1.0) => Prior::cauchy(loc, scale),
        Shape::StudentT(df) => Prior::student_t(df, loc, scale),
        Shape::Laplace => Prior::laplace(loc, scale),
        Shape::NormalLaplace(rate) => {
            Distribution::NormalLaplace { loc: vec![loc], normal_scale: vec![scale], laplace_scale: vec![scale / rate] }
                .into()
        }
    };
    Prior { per_sigma, ..prior }.into()
}

fn multiplier(prior: Hyperprior) -> PriorCall {
    match prior {
        Hyperprior::Learned(prior) => prior.into(),
        Hyperprior::Horseshoe { global_scale, slab_scale, slab_df } => {
            let [global_scale, slab_scale, slab_df] = [global_scale, slab_scale, slab_df].map(Some);
            Prior::from(Distribution::Horseshoe(Horseshoe { global_scale, nonzero: None, slab_scale, slab_df })).into()
        }
    }
}

/// Each prior as text that can be given back as one.
pub(crate) fn priors_field<'a>(priors: &'a PriorsInUse, names: &'a Names) -> Field<'a> {
    let text = |call: Option<PriorCall>| call.map_or(Field::Absent, |call| Field::String(call.to_string()));
    let all = |marginals: &[Marginal]| Field::strings(marginals.iter().map(|&prior| call(prior).to_string()));
    Field::lazy(move || {
        let groups = priors.groups.iter().map(|group| {
            Field::Map(vec![
                ("names", Field::columns(names, &group.columns)),
                ("prior", text(Some(multiplier(group.hyperprior)))),
            ])
        });
        Field::Map(vec![
            ("per_sd", all(&priors.per_sd)),
            ("per_unit", all(&priors.per_unit)),
            ("joint", Field::List(priors.joint.iter().map(|columns| Field::columns(names, columns)).collect())),
            ("learned", Field::List(groups.collect())),
            ("intercept", text(priors.intercept.map(call))),
            ("intercept_at_zero", Field::Flag(priors.intercept_at_zero)),
            ("sigma", text(priors.sigma.map(PriorCall::from))),
            ("dispersion", text(priors.dispersion.map(PriorCall::from))),
        ])
    })
}

/// The priors of the first `rows` columns, per standard deviation and per unit, and then the others.
pub(crate) fn priors_table(priors: &PriorsInUse, names: &Names, rows: usize) -> String {
    let short = |call: PriorCall| {
        call.spelled(|value| {
            let text = number(value);
            let has_padding = text.contains('.') && !text.contains('e');
            if has_padding { text.trim_end_matches('0').trim_end_matches('.').into() } else { text }
        })
    };
    let mut grid = Grid::new("lll", ["prior of", "per sd", "per unit"]);
    for (column, (&per_sd, &per_unit)) in priors.per_sd.iter().zip(&priors.per_unit).enumerate().take(rows) {
        grid.push([shorten(&names.get(column)), short(call(per_sd)), short(call(per_unit))]);
    }
    let mut lines = Vec::new();
    lines.extend((!names.is_empty()).then(|| format!("{grid}{}", not_shown(rows, names.len(), "prior", "the first"))));
    lines.extend(priors.joint.iter().map(|columns| format!("Jointly normal: {}", names_of(names, columns, 8))));
    lines.extend(priors.groups.iter().map(|group| {
        let (columns, prior) = (names_of(names, &group.columns, 4), short(multiplier(group.hyperprior)));
        format!("The scales of {columns} are multiplied by learned ones: {prior}")
    }));
    let place = if priors.intercept_at_zero { "zero" } else { "the column means" };
    lines.extend(priors.intercept.map(|prior| format!("Prior of the intercept at {place}: {}", short(call(prior)))));
    for (name, prior) in [("sigma", priors.sigma), ("dispersion", priors.dispersion)] {
        let label = |is_known: bool| if is_known { "Known" } else { "Prior of" };
        lines.extend(prior.map(|prior| format!("{} {name}: {}", label(prior.known().is_some()), short(prior.into()))));
    }
    lines.join("\n")
}
