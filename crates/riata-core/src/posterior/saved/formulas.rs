//! The mixture of normals behind an exact posterior or a Laplace approximation.

use std::ops::Range;

use faer::Mat;

use crate::posterior::fold::{Coordinates, Fold};
use crate::posterior::grid::{MOST_NODES, Quantiles, Spacing};
use crate::posterior::mixture::{Mixture, Nodes};
use crate::posterior::root::Units;
use crate::posterior::scale::ScalePosterior;
use crate::posterior::system::Axes;
use crate::posterior::{Found, Source};
use crate::saved::{Checked, lengths, require};
use crate::saved_as;

saved_as!(struct Found { "coefficients" => mixture: Mixture, "scale" => scale: ScalePosterior }
    without { log_evidence: Option<f64>, source: Source });

saved_as!(struct Mixture {
    "units" => units: Units,
    "centre" => centre: Vec<f64>,
    "coordinates" => coordinates: Coordinates,
    "transform" => transform: Mat<f64>,
    "axes" => axes: Axes,
    "average" => average: Vec<f64>,
    "reference_sigma" => sigma: f64,
    "nodes" => nodes: Nodes,
} then checked_mixture);

saved_as!(struct Coordinates {
    "kept" => kept: Vec<usize>,
    "folds" => folds: Vec<Fold>,
    "basis" => basis: Option<Mat<f64>>,
});

saved_as!(struct Fold {
    "scales" => scales: Vec<f64>,
    "per_sigma" => per_sigma: bool,
    "coordinates" => range: Range<usize>,
});

// Only the density of σ, which `scale` has tabulated, reads the rest.
saved_as!(struct Axes {
    "data" => data: Vec<f64>,
    "prior" => prior: Vec<f64>,
    "pull" => pull: Vec<f64>,
    "unbounded" => unbounded: usize,
} without { misfit: f64, irreducible: f64 });

saved_as!(struct Nodes {
    "precisions" => precisions: Vec<f64>,
    "weights" => weights: Vec<f64>,
    "tail" => tail: f64,
    "inflation" => inflation: f64,
} then checked_nodes);

saved_as!(enum ScalePosterior {
    "known" => Known(f64),
    "tabulated" => Tabulated {
        "reference" => reference: f64,
        "mean" => mean: f64,
        "sd" => sd: f64,
        "distribution" => quantiles: Quantiles,
    },
    "log_normal" => LogNormal { "median" => median: f64, "log_sd" => spread: f64 },
} then checked_scale);

saved_as!(struct Quantiles {
    "spacing" => spacing: Spacing,
    "density" => heights: Vec<f64>,
    "below" => below: Vec<f64>,
});

saved_as!(struct Spacing { "mode" => mode: f64, "width" => width: f64, "step" => step: f64, "first" => first: f64 });

fn checked_mixture(mixture: Mixture) -> Checked<Mixture> {
    let Mixture { units, centre, coordinates, transform, axes, average, .. } = &mixture;
    let (size, count) = (units.size(), coordinates.count());
    lengths(size, [("centre", centre.len())])?;
    lengths(count, [("transform", transform.nrows()), ("transform", transform.ncols()), ("average", average.len())])?;
    lengths(count, [("data", axes.data.len()), ("prior", axes.prior.len()), ("pull", axes.pull.len())])?;
    require(axes.unbounded <= count, "`unbounded` exceeds the axes")?;
    let is_folded = !coordinates.folds.is_empty();
    let spans = coordinates.basis.as_ref().map_or(!is_folded && count == size, |basis| basis.shape() == (size, count));
    require(spans, "`basis` does not take the coordinates to the coefficients")?;
    let mut end = coordinates.kept.len();
    for Fold { scales, range, .. } in &coordinates.folds {
        lengths(size, [("scales", scales.len())])?;
        require(range.start == end && range.start <= range.end, "the `folds` do not follow each other")?;
        end = range.end;
    }
    Ok(mixture)
}

fn checked_nodes(nodes: Nodes) -> Checked<Nodes> {
    let Nodes { precisions, weights, .. } = &nodes;
    lengths(weights.len(), [("precisions", precisions.len())])?;
    require(weights.len() <= MOST_NODES, "there are too many `nodes`")?;
    let are_shares = weights.iter().all(|weight| (0.0..=1.0).contains(weight)) && weights.iter().sum::<f64>() > 0.5;
    require(are_shares, "the `weights` are not probabilities")?;
    Ok(nodes)
}

fn checked_scale(scale: ScalePosterior) -> Checked<ScalePosterior> {
    let typical = match &scale {
        ScalePosterior::Known(value) => *value,
        ScalePosterior::Tabulated { reference, quantiles: Quantiles { heights, below, .. }, .. } => {
            require(below.len() > 1, "`below` has no cells")?;
            lengths(2 * below.len() - 1, [("density", heights.len())])?;
            *reference
        }
        ScalePosterior::LogNormal { median, spread } => {
            require((0.0..100.0).contains(spread), "`log_sd` is out of range")?;
            *median
        }
    };
    require(typical > 0.0 && typical.is_finite(), "`scale` is not a positive number")?;
    Ok(scale)
}
