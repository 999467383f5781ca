//! Minimises the [`Quadratic`] by cyclic coordinate descent (Friedman, Hastie and Tibshirani 2010).
//!
//! After a slow sweep it also minimises over the plane of that sweep's move and the move before, as conjugate gradients
//! would, which takes the slow directions that descent alone crawls along.

use faer::Mat;

use super::quadratic::{Gap, Quadratic};
use crate::threads::Watch;
use crate::{Result, kernels};

/// While each sweep leaves less than this share of the breach, extrapolating costs more than it gains.
const BRISK: f64 = 0.25;

/// A Hessian `H`, seen through an *image* of each move `δ` that is linear in it.
pub(crate) trait Curvature {
    /// Whether it only approximates the Hessian, so that the caller checks the answer against the data.
    fn is_rough(&self) -> bool {
        false
    }
    fn image_length(&self) -> usize;
    fn diagonal(&self, j: usize) -> f64;
    /// `(H·δ)[j]`
    fn slope(&self, j: usize, image: &[f64]) -> f64;
    /// Updates the image when `δ[j]` grows by `change`.
    fn add(&self, j: usize, change: f64, image: &mut [f64]);
    /// `aᵀ·H·b`
    fn inner(&self, a: &Move, b: &Move) -> f64;
}

#[derive(Clone)]
pub(crate) struct Move {
    pub coef: Vec<f64>,
    pub image: Vec<f64>,
}

impl Move {
    fn add(&mut self, scale: f64, other: &Self) {
        kernels::add_scaled(&mut self.coef, scale, &other.coef);
        kernels::add_scaled(&mut self.image, scale, &other.image);
    }

    fn set(&mut self, hessian: &impl Curvature, j: usize, value: f64) {
        if self.coef[j] != value {
            hessian.add(j, value - self.coef[j], &mut self.image);
            self.coef[j] = value;
        }
    }
}

/// An explicit Hessian. The image is `H·δ`.
pub(crate) struct Gram<'a>(pub &'a Mat<f64>);

impl Curvature for Gram<'_> {
    fn image_length(&self) -> usize {
        self.0.nrows()
    }

    fn diagonal(&self, j: usize) -> f64 {
        self.0[(j, j)]
    }

    fn slope(&self, j: usize, image: &[f64]) -> f64 {
        image[j]
    }

    fn add(&self, j: usize, change: f64, image: &mut [f64]) {
        kernels::add_scaled(image, change, self.0.col_as_slice(j));
    }

    fn inner(&self, a: &Move, b: &Move) -> f64 {
        kernels::dot(&a.coef, &b.image)
    }
}

pub(crate) struct Outcome {
    pub coef: Vec<f64>,
    pub converged: bool,
}

/// Starts at the origin and takes at most `sweeps` sweeps.
pub(crate) fn minimise(
    hessian: &impl Curvature,
    problem: &Quadratic<'_>,
    sweeps: usize,
    watch: &Watch,
) -> Result<Outcome> {
    let mut coef = problem.origin.to_vec();
    let still = Move { coef: vec![0.0; coef.len()], image: vec![0.0; hessian.image_length()] };
    let (mut total, mut last_move) = (still.clone(), still);
    let mut last_breach = 0.0;
    for done in 0..sweeps {
        watch.check()?;
        let before = total.clone();
        let (breach, gap) = sweep(hessian, problem, &mut coef, &mut total);
        // These are from before each move. Where the caller checks the answer, the pace so far says what is left.
        let pace = (breach / std::mem::replace(&mut last_breach, breach)).clamp(0.2, 1.0);
        let left = if hessian.is_rough() && breach > 0.0 { pace } else { 1.0 };
        if left * breach <= problem.breach && left * gap.value() <= problem.gap {
            return Ok(Outcome { coef, converged: true });
        }
        if done > 0 && pace >= BRISK {
            let mut this_move = total.clone();
            this_move.add(-1.0, &before);
            extrapolate(hessian, problem, &mut coef, &mut total, [this_move, last_move]);
        }
        last_move = total.clone();
        last_move.add(-1.0, &before);
    }
    Ok(Outcome { coef, converged: false })
}

/// Returns the largest breach and the gap, from the slope that each coefficient had at its turn.
fn sweep(hessian: &impl Curvature, problem: &Quadratic<'_>, coef: &mut [f64], total: &mut Move) -> (f64, Gap) {
    let (mut breach, mut gap) = (0.0, Gap::default());
    for (j, (term, b)) in problem.terms.iter().zip(coef).enumerate() {
        let curvature = hessian.diagonal(j);
        let gradient = problem.gradient[j] + hessian.slope(j, &total.image);
        let best =
            if curvature + term.l2 > 0.0 { term.minimiser(curvature * *b - gradient, curvature) } else { term.rest() };
        let change = best - *b;
        let slope = (curvature + term.l2) * change;
        gap.add(term, *b, slope);
        if change != 0.0 {
            breach = f64::max(breach, slope.abs() * term.unit);
            hessian.add(j, change, &mut total.image);
            total.coef[j] += change;
            *b = best;
        }
    }
    (breach, gap)
}

/// Moves the free coefficients to the best point in the span of the directions, if that gains.
fn extrapolate(
    hessian: &impl Curvature,
    problem: &Quadratic<'_>,
    coef: &mut [f64],
    total: &mut Move,
    mut directions: [Move; 2],
) {
    let (mut slopes, mut ridge) = ([0.0; 2], [0.0; 3]);
    for (j, (term, &b)) in problem.terms.iter().zip(&*coef).enumerate() {
        if term.is_free(b) {
            let slope = problem.gradient[j] + term.l2 * b + term.l1.copysign(b);
            let (u, v) = (directions[0].coef[j], directions[1].coef[j]);
            slopes = [slopes[0] + slope * u, slopes[1] + slope * v];
            ridge = [ridge[0] + term.l2 * u * u, ridge[1] + term.l2 * u * v, ridge[2] + term.l2 * v * v];
        } else {
            directions.iter_mut().for_each(|direction| direction.set(hessian, j, 0.0));
        }
    }
    let [u, v] = &directions;
    let (su, sv) = (slopes[0] + hessian.inner(u, total), slopes[1] + hessian.inner(v, total));
    let (uu, uv, vv) = (ridge[0] + hessian.inner(u, u), ridge[1] + hessian.inner(u, v), ridge[2] + hessian.inner(v, v));
    let determinant = uu * vv - uv * uv;
    let (along_u, along_v) = if determinant > 1e-10 * uu * vv {
        ((uv * sv - vv * su) / determinant, (uv * su - uu * sv) / determinant)
    } else {
        (-su / uu, 0.0)
    };
    if !(along_u + along_v).is_finite() {
        return;
    }
    // Coefficients stop at their kinks, which can spoil a long step but never a short enough one.
    for length in [1.0, 0.25, 0.03] {
        let mut step = Move { coef: vec![0.0; coef.len()], image: vec![0.0; total.image.len()] };
        step.add(length * along_u, u);
        step.add(length * along_v, v);
        let mut targets = coef.to_vec();
        let mut change = 0.0;
        for (j, (term, target)) in problem.terms.iter().zip(&mut targets).enumerate() {
            if step.coef[j] != 0.0 {
                let (b, piece) = (*target, term.piece(*target, 0.0));
                *target = (b + step.coef[j]).clamp(piece.low, piece.high);
                if *target != b + step.coef[j] {
                    step.set(hessian, j, *target - b);
                }
                change += problem.gradient[j] * step.coef[j] + term.change(b, *target);
            }
        }
        change += hessian.inner(&step, total) + 0.5 * hessian.inner(&step, &step);
        if change < 0.0 {
            coef.copy_from_slice(&targets);
            total.add(1.0, &step);
            return;
        }
    }
}
