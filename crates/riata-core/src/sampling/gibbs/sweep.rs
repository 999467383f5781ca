//! One sweep of a chain. Whatever a step integrates out is drawn anew before any later step conditions on it.

use super::births::Births;
use super::likelihood::{Columns, Counts};
use super::mixture::{Mixture, Scales, State};
use super::moves::{Moves, Position};
use super::slice;
use super::tall::Tall;
use super::trajectory::Trajectory;
use super::wide::Wide;
use crate::sampling::Random;
use crate::threads::Watch;
use crate::{Error, Family, Result};

/// Draws of the block for each `Z·D·Zᵀ` of a horseshoe, whose births keep that matrix up to date.
const WIDE_ROUNDS: usize = 2;

/// The normal distribution of the coefficients, in whichever dimension is smaller.
#[derive(Clone)]
pub(super) enum Form {
    Tall(Tall),
    Wide(Wide, Vec<Births>),
}

impl Form {
    pub fn new(columns: &Columns<'_>, mixture: &Mixture<'_>, watch: &Watch) -> Result<Self> {
        let rows = (0..columns.data.rows()).filter(|&row| columns.data.repeats(row) > 0.0).count();
        if mixture.shrunk.len() <= rows + mixture.targets.len() {
            return Ok(Self::Tall(Tall::new(columns, mixture.size(), watch)?));
        }
        let horseshoes = (0..mixture.priors.groups.len()).filter(|&group| mixture.is_horseshoe(group));
        Ok(Self::Wide(Wide::new(columns, mixture), horseshoes.map(|group| Births::new(mixture, group, rows)).collect()))
    }

    fn log_evidence(&self, mixture: &Mixture<'_>, state: &State, scales: &Scales) -> f64 {
        let value = match self {
            Self::Tall(tall) => tall.log_evidence(mixture, state, scales),
            Self::Wide(wide, _) => wide.log_evidence(mixture, state, scales),
        };
        value.unwrap_or(f64::NAN)
    }
}

/// What a chain of a binomial or negative binomial model needs besides.
struct Augmented<'a> {
    counts: Counts<'a>,
    predictor: Vec<f64>,
    moves: Moves<'a>,
    trajectory: Option<Trajectory>,
}

pub(super) struct Sweeper<'a> {
    pub state: State,
    columns: &'a Columns<'a>,
    mixture: &'a Mixture<'a>,
    form: Form,
    augmented: Option<Augmented<'a>>,
    watch: &'a Watch,
}

fn singular() -> Error {
    Error::Convergence(
        "the Gibbs sampler met a matrix that is singular within rounding: collinear columns have priors too wide to \
         tell them apart, or the model fits exactly; narrow the priors, drop columns, or give `sigma` a value"
            .into(),
    )
}

impl<'a> Sweeper<'a> {
    pub fn new(
        columns: &'a Columns<'a>,
        mixture: &'a Mixture<'a>,
        mut form: Form,
        state: State,
        watch: &'a Watch,
    ) -> Result<Self> {
        let mut augmented = None;
        if columns.data.family() != Family::Gaussian {
            augmented = Some(Augmented {
                counts: Counts::new(columns.data),
                predictor: columns.predictor(&state.theta),
                moves: Moves::new(columns, mixture),
                trajectory: matches!(form, Form::Tall(_)).then(|| Trajectory::new(columns, watch)).transpose()?,
            });
        } else if let Form::Tall(tall) = &mut form {
            tall.move_to(columns, &state.theta);
        }
        Ok(Self { state, columns, mixture, form, augmented, watch })
    }

    pub fn sweep(&mut self, random: &mut Random) -> Result<()> {
        let mut rounds = 1;
        if let Form::Wide(wide, births) = &mut self.form {
            wide.set_variances(self.mixture, &self.state);
            rounds = if births.is_empty() { 1 } else { WIDE_ROUNDS };
        }
        for round in 1..=rounds {
            self.augment(random)?;
            self.draw_block(round == WIDE_ROUNDS, random).ok_or_else(singular)?;
        }

        let Self { state, columns, mixture, .. } = self;
        if let Some(Augmented { counts, predictor, moves, .. }) = &mut self.augmented {
            moves.apply(&mut Position { state, predictor, counts }, random);
        } else if let Form::Tall(tall) = &mut self.form {
            let squares = tall.move_to(columns, &state.theta);
            if mixture.priors.scale.known().is_none() {
                draw_sigma(mixture, state, squares, columns.data.observations, random);
            }
        }
        mixture.draw_local(state, random);
        if let Some(Augmented { counts, predictor, trajectory: Some(trajectory), .. }) = &mut self.augmented {
            trajectory.apply(columns, mixture, Position { state, predictor, counts }, random);
        }
        self.watch.advance(1)
    }

    /// Learns from warm-up sweep number `sweep`.
    pub fn adapt(&mut self, sweep: usize) -> Result<()> {
        let state = &mut self.state;
        if let Form::Wide(_, births) = &mut self.form {
            births.iter_mut().for_each(|births| births.adapt(self.mixture, state));
        }
        if let Some(Augmented { counts, predictor, trajectory: Some(trajectory), .. }) = &mut self.augmented {
            trajectory.adapt(sweep, self.columns, Position { state, predictor, counts }, self.watch)?;
        }
        Ok(())
    }

    /// Draws the Pólya-Gamma weights, if the model has any.
    fn augment(&mut self, random: &mut Random) -> Result<()> {
        let Some(Augmented { counts, predictor, .. }) = &self.augmented else { return Ok(()) };
        let working = counts.augment(predictor, self.state.scales.noise, random);
        match &mut self.form {
            Form::Tall(tall) => tall.set_working(self.columns, &working, self.watch)?,
            Form::Wide(wide, _) => wide.set_working(&working, predictor, self.columns.data.offset()),
        }
        Ok(())
    }

    /// The scales with the coefficients integrated out, and then the coefficients. A horseshoe's last round `renews`.
    fn draw_block(&mut self, renews: bool, random: &mut Random) -> Option<()> {
        let mixture = self.mixture;
        if let Form::Wide(wide, births) = &mut self.form {
            births.iter().try_for_each(|births| births.sweep(wide, mixture, &mut self.state, random))?;
        }
        self.draw_scales(random);
        self.state.theta = match &self.form {
            Form::Tall(tall) => tall.draw(mixture, &self.state, random),
            Form::Wide(wide, _) => wide.draw(mixture, &self.state, random),
        }?;
        if let (true, Form::Wide(wide, _)) = (renews, &self.form) {
            wide.renew(mixture, &mut self.state, random);
        }
        if let Some(augmented) = &mut self.augmented {
            augmented.predictor = self.columns.predictor(&self.state.theta);
        }
        self.state.theta.iter().all(|value| value.is_finite()).then_some(())
    }

    fn draw_scales(&mut self, random: &mut Random) {
        let Self { state, mixture, form, .. } = self;
        for group in 0..state.scales.shared.len() {
            let (mut scales, present) = (state.scales.clone(), state.scales.shared[group]);
            let factor = slice::factor(1.0, random, |factor| {
                scales.shared[group] = present.times(factor);
                form.log_evidence(mixture, state, &scales) + mixture.log_shared(group, scales.shared[group])
            });
            state.scales.shared[group] = present.times(factor);
        }
        // With many more rows than columns, the coefficients hardly hold σ back, and this step is not worth its cost.
        let is_held = matches!(form, Form::Wide(..)) || 3.0 * mixture.size() as f64 > self.columns.data.observations;
        if is_held && self.augmented.is_none() && mixture.priors.scale.known().is_none() {
            let mut scales = state.scales.clone();
            let factor = slice::factor(1.0, random, |factor| {
                scales.noise = state.scales.noise * factor;
                form.log_evidence(mixture, state, &scales) + mixture.log_noise(scales.noise)
            });
            state.scales.noise *= factor;
        }
    }
}

/// σ given the coefficients, whose residuals have this weighted sum of `squares`.
fn draw_sigma(mixture: &Mixture<'_>, state: &mut State, squares: f64, observations: f64, random: &mut Random) {
    let per_sigma = Vec::from_iter(mixture.shrunk.iter().copied().filter(|&j| mixture.priors.columns[j].per_sigma));
    let (mut scales, present) = (state.scales.clone(), state.scales.noise);
    state.scales.noise *= slice::factor(1.0, random, |factor| {
        scales.noise = present * factor;
        mixture.log_noise(scales.noise) + mixture.log_prior(&per_sigma, &state.theta, &state.local, &scales)
            - observations * factor.ln()
            - 0.5 * squares / scales.noise.powi(2)
    });
}
