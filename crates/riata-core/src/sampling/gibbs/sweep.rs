//! One sweep of a chain. Whatever a step integrates out is drawn anew before any later step conditions on it.

use rand::RngExt;

use super::births::Births;
use super::likelihood::{Columns, Likelihood};
use super::logistic::LogisticRows;
use super::mixture::{Mixture, Scales, State};
use super::moves::{Moves, Position};
use super::tall::Tall;
use super::trajectory::Trajectory;
use super::wide::Wide;
use super::{accepts, billiards, ordered, residuals, slice};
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

/// What a chain of any family but the Gaussian needs besides.
struct Augmented<'a> {
    likelihood: Likelihood<'a>,
    rows: LogisticRows<'a>,
    predictor: Vec<f64>,
    moves: Moves<'a>,
    trajectory: Option<Trajectory>,
}

impl Augmented<'_> {
    /// Whether to take the end of a step that is reversible under the rows' logistic forms. If so, it is noted.
    fn follows(&mut self, columns: &Columns<'_>, theta: &[f64], dispersion: f64, random: &mut Random) -> bool {
        let (Self { likelihood, rows, predictor, .. }, moved) = (self, columns.predictor(theta));
        let mut excess = |at: &[f64]| likelihood.log_likelihood(at, dispersion) - rows.log_likelihood(at, dispersion);
        let is_taken = rows.are_exact() || accepts(excess(&moved) - excess(predictor), random);
        if is_taken {
            *predictor = moved;
        }
        is_taken
    }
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
                likelihood: Likelihood::new(columns.data),
                rows: LogisticRows::new(columns.data),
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
        self.move_rows(random);
        for round in 1..=rounds {
            self.augment(random)?;
            // Weights hold the scales back, so there one draw of them does as much as two.
            let draws_scales = round == rounds || self.augmented.is_none();
            self.corrected(if draws_scales { Self::draw_block::<true> } else { Self::draw_block::<false> }, random)?;
            if round == WIDE_ROUNDS {
                self.corrected(Self::renew, random)?;
            }
        }

        let Self { state, columns, mixture, .. } = self;
        if let Some(Augmented { likelihood, predictor, moves, .. }) = &mut self.augmented {
            moves.apply(&mut Position { state, predictor, likelihood }, random);
        } else if let Form::Tall(tall) = &mut self.form {
            let squares = tall.move_to(columns, &state.theta);
            if mixture.priors.scale.known().is_none() {
                draw_sigma(mixture, state, squares, columns.data.observations, random);
            }
        }
        mixture.draw_local(state, random);
        if let Some(Augmented { likelihood, predictor, trajectory: Some(trajectory), .. }) = &mut self.augmented {
            trajectory.apply(columns, mixture, Position { state, predictor, likelihood }, random);
        }
        self.watch.advance(1)
    }

    /// Learns from warm-up sweep number `sweep`.
    pub fn adapt(&mut self, sweep: usize) -> Result<()> {
        let state = &mut self.state;
        if let Form::Wide(_, births) = &mut self.form {
            births.iter_mut().for_each(|births| births.adapt(self.mixture, state));
        }
        let Some(Augmented { likelihood, rows, predictor, trajectory, .. }) = &mut self.augmented else {
            return Ok(());
        };
        rows.adapt(sweep, predictor);
        let at = Position { state, predictor, likelihood };
        trajectory.as_mut().map_or(Ok(()), |trajectory| trajectory.adapt(sweep, self.columns, at, self.watch))
    }

    /// The moves that are open to a model with more columns than rows.
    fn move_rows(&mut self, random: &mut Random) {
        let Self { state, columns, mixture, form: Form::Wide(wide, births), augmented: Some(it), .. } = self else {
            return;
        };
        if mixture.priors.scale.known().is_none() {
            let at = Position { state, predictor: &mut it.predictor, likelihood: &mut it.likelihood };
            residuals::stretch(wide, (columns, mixture), at, random);
        }
        // A horseshoe keeps the predictor small.
        if births.is_empty()
            && let Some(theta) = billiards::propose(wide, (columns, mixture, &it.rows), (state, &it.predictor), random)
            && it.follows(columns, &theta, state.scales.noise, random)
        {
            state.theta = theta;
        }
    }

    /// Takes a `step` that is exact given the weights. If those belong to stand-ins, it is only a proposal, which
    /// must be reversible: so half of the time its parts run in the opposite order.
    fn corrected(&mut self, step: fn(&mut Self, bool, &mut Random) -> Option<()>, random: &mut Random) -> Result<()> {
        let is_proposal = self.augmented.as_ref().is_some_and(|augmented| !augmented.rows.are_exact());
        let wide = || if let Form::Wide(wide, _) = &self.form { Some(wide.clone()) } else { None };
        let before = is_proposal.then(|| (self.state.clone(), wide()));
        step(self, is_proposal && random.random(), random).ok_or_else(singular)?;
        let State { theta, scales, .. } = &self.state;
        if !theta.iter().all(|value| value.is_finite()) {
            return Err(singular());
        }
        let is_taken = self.augmented.as_mut().is_none_or(|it| it.follows(self.columns, theta, scales.noise, random));
        if let Some((state, kept)) = before.filter(|_| !is_taken) {
            self.state = state;
            if let (Form::Wide(wide, _), Some(kept)) = (&mut self.form, kept) {
                *wide = kept;
            }
        }
        Ok(())
    }

    /// Draws the Pólya-Gamma weights, if the model has any.
    fn augment(&mut self, random: &mut Random) -> Result<()> {
        let Some(Augmented { rows, predictor, .. }) = &self.augmented else { return Ok(()) };
        let working = rows.augment(predictor, self.state.scales.noise, random);
        match &mut self.form {
            Form::Tall(tall) => tall.set_working(self.columns, &working, self.watch)?,
            Form::Wide(wide, _) => wide.set_working(&working, predictor, self.columns.data.offset()),
        }
        Ok(())
    }

    /// Births and the scales with the coefficients integrated out, and then the coefficients.
    fn draw_block<const SCALES: bool>(&mut self, is_reversed: bool, random: &mut Random) -> Option<()> {
        let mixture = self.mixture;
        if SCALES && is_reversed {
            self.draw_scales(true, random);
        }
        if let Form::Wide(wide, births) = &mut self.form {
            for group in ordered(births.len(), is_reversed) {
                births[group].sweep(wide, (mixture, &mut self.state), is_reversed, random)?;
            }
        }
        if SCALES && !is_reversed {
            self.draw_scales(false, random);
        }
        self.state.theta = match &self.form {
            Form::Tall(tall) => tall.draw(mixture, &self.state, random)?,
            Form::Wide(wide, _) => wide.normal(mixture, &self.state)?.draw(random),
        };
        Some(())
    }

    fn renew(&mut self, is_reversed: bool, random: &mut Random) -> Option<()> {
        if let Form::Wide(wide, _) = &self.form {
            wide.renew(self.mixture, &mut self.state, is_reversed, random);
        }
        Some(())
    }

    fn draw_scales(&mut self, is_reversed: bool, random: &mut Random) {
        let Self { state, mixture, form, .. } = self;
        for group in ordered(state.scales.shared.len(), is_reversed) {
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
