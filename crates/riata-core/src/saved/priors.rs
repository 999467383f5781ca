//! The priors behind a mode or a posterior.

use super::{Checked, lengths, positions};
use crate::{Group, Hyperprior, Marginal, PriorsInUse, ScalePrior, Shape, saved_as};

saved_as!(struct PriorsInUse {
    "per_unit" => per_unit: Vec<Marginal>,
    "per_sd" => per_sd: Vec<Marginal>,
    "joint" => joint: Vec<Vec<usize>>,
    "learned" => groups: Vec<Group>,
    "intercept" => intercept: Option<Marginal>,
    "intercept_at_zero" => intercept_at_zero: bool,
    "sigma" => sigma: Option<ScalePrior>,
    "dispersion" => dispersion: Option<ScalePrior>,
});

saved_as!(struct Marginal {
    "shape" => shape: Shape,
    "loc" => loc: f64,
    "scale" => scale: f64,
    "per_sigma" => per_sigma: bool,
});

saved_as!(enum Shape {
    "flat" => Flat,
    "normal" => Normal,
    "student_t" => StudentT(f64),
    "laplace" => Laplace,
    "normal_laplace" => NormalLaplace(f64),
});

saved_as!(struct Group { "columns" => columns: Vec<usize>, "prior" => hyperprior: Hyperprior });

saved_as!(enum Hyperprior {
    "scale" => Learned(ScalePrior),
    "horseshoe" => Horseshoe {
        "global_scale" => global_scale: f64,
        "slab_scale" => slab_scale: f64,
        "slab_df" => slab_df: f64,
    },
});

saved_as!(enum ScalePrior {
    "known" => Known(f64),
    "inverse_gamma" => InverseGamma { "shape" => shape: f64, "scale" => scale: f64 },
    "exponential" => Exponential { "rate" => rate: f64 },
    "half_cauchy" => HalfCauchy { "scale" => scale: f64 },
    "half_student_t" => HalfStudentT { "df" => df: f64, "scale" => scale: f64 },
    "half_normal" => HalfNormal { "scale" => scale: f64 },
    "flat" => Flat,
});

impl PriorsInUse {
    pub(crate) fn check_saved(&self, columns: usize) -> Checked {
        lengths(columns, [("per_unit", self.per_unit.len()), ("per_sd", self.per_sd.len())])?;
        positions("joint", self.joint.iter().flatten().copied(), columns)?;
        positions("learned", self.groups.iter().flat_map(|group| &group.columns).copied(), columns)
    }
}
