use rand::{RngExt, SeedableRng};

use super::*;
use crate::likelihood::saturated::family_at;
use crate::sampling::Random;
use crate::{Design, Indices, Link, ModelSettings, Order, Prior, Priors, Standardize};

const FAMILIES: [Family; 8] = [
    Family::Gaussian,
    Family::Binomial(Link::Logit),
    Family::Binomial(Link::Probit),
    Family::Binomial(Link::Cloglog),
    Family::Poisson,
    Family::Gamma,
    Family::NegativeBinomial(None),
    Family::NegativeBinomial(Some(3.0)),
];

/// Three columns with repeated rows, or 70 sparse ones that are read in place; all with weights and an offset.
fn data(family: Family, is_sparse: bool, random: &mut Random) -> Data {
    let rows = if is_sparse { 60 } else { 600 };
    let mut column = |count: usize, levels: u32, unit: f64| -> Vec<f64> {
        (0..count).map(|_| f64::from(random.random_range(0..levels)) * unit).collect()
    };
    let design = if is_sparse {
        let starts: Vec<i32> = (0..=70).map(|j| 2 * j).collect();
        let indices: Vec<i32> = (0..70).flat_map(|j| [j % 30, 30 + j * 7 % 30]).collect();
        let (starts, indices) = (Indices::Narrow(starts.into()), Indices::Narrow(indices.into()));
        Design::sparse(starts, indices, column(140, 5, 0.5), (rows, 70), Order::ColumnMajor)
    } else {
        Design::dense(column(3 * rows, 4, 0.7), rows, 3, Order::ColumnMajor)
    };
    let response = match family {
        Family::Binomial(_) => column(rows, 3, 0.5),
        Family::Gamma => column(rows, 4, 0.6).iter().map(|y| y + 0.2).collect(),
        _ => column(rows, 5, 1.0),
    };
    let [weights, frequency, offset] =
        [(3, 0.5), (3, 1.0), (2, 0.3)].map(|(n, unit)| Some(column(rows, n, unit).into()));
    let settings =
        ModelSettings { family, weights, frequency, offset, standardize: Standardize::None, intercept: true };
    Data::new(design.unwrap(), response.into(), settings).unwrap()
}

fn priors(family: Family) -> Vec<Priors> {
    let joint = Prior::multivariate_normal(vec![0.2, -0.1], vec![vec![1.0, 0.4], vec![0.4, 0.5]]);
    let all = [
        Prior::normal(0.1, 0.7),
        Prior::student_t(3.0, 0.1, 0.7),
        Prior::laplace(-0.1, 0.4),
        Prior::learned(Shape::StudentT(5.0), 0.2, ScalePrior::InverseGamma { shape: 2.0, scale: 0.5 }),
        Prior::horseshoe(),
    ];
    let in_units = |prior: Prior| if family == Family::Gaussian { prior.per_sigma() } else { prior };
    let mixed = |prior: &Prior| Priors {
        named: vec![(vec![0, 2], in_units(joint.clone()))],
        intercept: Some(in_units(Prior::cauchy(0.3, 2.0))),
        ..in_units(prior.clone()).into()
    };
    all.iter().flat_map(|prior| [prior.clone().into(), mixed(prior)]).collect()
}

fn each_target(check: impl Fn(&Target<'_>, &mut Random)) {
    let mut random = Random::seed_from_u64(1);
    for (family, is_sparse) in FAMILIES.into_iter().flat_map(|family| [(family, false), (family, true)]) {
        let data = data(family, is_sparse, &mut random);
        for priors in priors(family) {
            let priors = Resolved::new(&data, &priors, &Watch::default()).unwrap();
            check(&Target::new(&data, &priors, &Watch::default()).unwrap(), &mut random);
        }
    }
}

#[test]
fn gradients_match_finite_differences() {
    each_target(|target, random| {
        let position: Vec<f64> = (0..target.dimension).map(|_| random.random_range(-0.2..0.2)).collect();
        let (mut gradient, mut space) = (position.clone(), target.workspace());
        target.log_density(&position, &mut gradient, &mut space);
        for (j, slope) in gradient.into_iter().enumerate() {
            let [below, above] = [-1e-6, 1e-6].map(|nudge| {
                let mut moved = position.clone();
                moved[j] += nudge;
                target.log_density(&moved, &mut position.clone(), &mut space)
            });
            let expected = (above - below) / 2e-6;
            let family = target.data.family();
            assert!((slope - expected).abs() < 1e-5 * (1.0 + slope.abs()), "{family:?} {j}: {slope} {expected}");
        }
    });
}

/// The log posterior of a model with no learned scales, from every row as it was given.
fn summed_over_rows(target: &Target<'_>, position: &[f64]) -> f64 {
    let (data, scale, count) = (target.data, target.scale(position), target.data.columns());
    let (coef, intercept) = (&position[..count], position[count]);
    let mut predictor = data.scaling.select(data.matrix(), 0..count).product(intercept, coef);
    kernels::add_scaled(&mut predictor, 1.0, data.offset().unwrap());
    let family = family_at(data.family(), scale);
    let (deviances, (dispersion, sigma)) =
        (family.deviances(&data.response, &predictor), dispersion_and_sigma(family, scale));
    let of_row = |row: usize| {
        let (y, weight) = (data.response[row], data.prior_weight(row));
        let saturated = match family {
            Family::Gamma => family.saturated_log_likelihood(y, 1.0, dispersion / weight),
            _ => family.saturated_log_likelihood(y, weight, dispersion),
        };
        data.repeats(row) * (saturated - 0.5 * weight * deviances[row] / dispersion)
    };
    let likelihood: f64 = (0..data.rows()).filter(|&row| data.repeats(row) > 0.0).map(of_row).sum();
    let prior = target.priors.log_density(intercept, coef, sigma).value + target.priors.log_scale_density(scale).value;
    likelihood + prior + scale.ln()
}

#[test]
fn merged_reduced_and_batched_rows_give_the_density_of_all_rows() {
    each_target(|target, random| {
        if !target.priors.groups.is_empty() {
            return;
        }
        let positions = Mat::from_fn(target.dimension, BATCH, |_, _| random.random_range(-0.2..0.2));
        let (mut space, mut gradient) = (target.workspace(), vec![0.0; target.dimension]);
        let batched = target.log_densities(&positions, &mut space);
        let mut gaps = (0..BATCH).map(|k| {
            let (position, expected) = (positions.col_as_slice(k), summed_over_rows(target, positions.col_as_slice(k)));
            [batched[k] - expected, target.log_density(position, &mut gradient, &mut space) - expected]
        });
        let first = gaps.next().unwrap();
        for gap in gaps {
            let family = target.data.family();
            assert!((gap[0] - first[0]).abs().max((gap[1] - first[1]).abs()) < 1e-7, "{family:?}: {gap:?} {first:?}");
        }
    });
}
