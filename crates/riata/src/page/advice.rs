//! What the figures recommend.

use riata_core::{Contender, Result, Standing};
use serde::{Deserialize, Serialize};

use super::Findings;
use super::blocks::{Block, capitalised};
use super::entries::Role;
use crate::plot::draw::brief;
use crate::plot::residuals::{calibration, scatter};
use crate::report::explained;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Advice {
    pub role: Option<Role>,
    /// The first stands on its own.
    pub sentences: Vec<String>,
}

impl Findings {
    fn is_level(&self, role: Role) -> bool {
        let is_fitted = self.entries[role as usize].fitted.is_ok();
        is_fitted && self.score(role).is_some_and(|score| matches!(score.standing, Standing::Best | Standing::Level))
    }

    /// The simplest method that is level with the best and has sound coefficients, or else the best that shrinks.
    fn choice(&self) -> Option<Role> {
        let is_sound = !self.is_collinear() && self.separated().is_none();
        if self.is_level(Role::Null) {
            return Some(Role::Null);
        } else if is_sound && self.is_level(Role::Unpenalised) {
            return Some(Role::Unpenalised);
        }
        let loss = |role: &Role| self.score(*role).map_or(f64::INFINITY, |score| score.mean_loss);
        // The elastic net shares out an effect among correlated columns, where the lasso picks one by chance.
        let is_fickle = |role: Role| role == Role::Lasso && self.is_collinear() && self.is_level(Role::ElasticNet);
        let shrinking = Role::ALL[Role::Ridge as usize..].iter().copied();
        let shrinking = shrinking.filter(|&role| self.is_level(role) && !is_fickle(role));
        shrinking.min_by(|a, b| loss(a).total_cmp(&loss(b))).or(self.contest.best.map(|best| Role::ALL[best]))
    }

    pub(super) fn advice(&self) -> Advice {
        let (family, loss) = (self.subject.family, self.loss_name());
        let Some(role) = self.choice() else {
            let text = "No method could be scored on held-out rows, so none is recommended.";
            return Advice { role: None, sentences: vec![text.into()] };
        };
        if role == Role::Null {
            let sentences = [
                "These columns predict held-out rows no better than a model without them, so no method is recommended.",
                "Do not read much into the coefficients: the data need more rows, or other columns.",
            ];
            return Advice { role: Some(role), sentences: sentences.map(String::from).into() };
        }
        let (name, plain) = (role.phrase(family), Role::Unpenalised.phrase(family));
        let standing = if self.contest.best == Some(role as usize) { "the least" } else { "level with the least" };
        let mut sentences = vec![format!("Use {name}: its held-out {loss} is {standing}.")];
        if let (Some(own), Some(null)) =
            (self.score(role), self.score(Role::Null).filter(|null| null.mean_loss.is_finite()))
        {
            let (share, own, none) =
                (explained(own.mean_loss, null.mean_loss), brief(own.mean_loss), brief(null.mean_loss));
            sentences.push(format!("At {own}, it is {share} under the {none} of a model with no columns."));
            let doubt = "That gain is within two standard errors, so it may be chance.";
            sentences.extend((null.standing == Standing::Behind).then(|| doubt.into()));
        }
        let flaw = if self.separated().is_some() {
            Some("separation makes some of its coefficients infinite")
        } else {
            self.is_collinear().then_some("collinearity makes its single coefficients unreliable")
        };
        sentences.push(match (role == Role::Unpenalised, self.is_level(Role::Unpenalised), flaw) {
            (true, _, None) => "Shrinking gains nothing here, and without it coefficients come with tests.".into(),
            (true, _, Some(flaw)) => format!("Trust it for predictions alone, as {flaw}."),
            (false, true, Some(flaw)) => format!("{} predicts as well, but {flaw}.", capitalised(&plain)),
            (false, _, _) if self.score(Role::Unpenalised).is_none() => {
                format!("{} has no score.", capitalised(&plain))
            }
            (false, _, Some(flaw)) => format!("{} predicts worse, and {flaw}.", capitalised(&plain)),
            (false, _, None) => format!("{} predicts worse.", capitalised(&plain)),
        });
        let lasso = self.entries[Role::Lasso as usize].kept().filter(|_| self.is_level(Role::Lasso));
        if let Some((kept, all)) = lasso.filter(|(kept, all)| kept < all) {
            let lead = if role == Role::Lasso { "The lasso" } else { "For a shorter model, the lasso is level and" };
            sentences.push(format!("{lead} keeps {kept} of its {all} columns."));
            let caution = "Its pick among correlated columns is partly chance; `stability` shows how much.";
            sentences.extend(self.is_collinear().then(|| caution.into()));
        }
        if role != Role::Unpenalised && self.is_level(Role::Posterior) {
            sentences.push(match role {
                Role::Posterior => "The posterior's intervals also show how much the data leave open.".into(),
                _ => "For intervals, use the posterior, which is level too.".into(),
            });
        }
        Advice { role: Some(role), sentences }
    }

    pub(super) fn recommendation(&self, advice: &Advice) -> Result<Vec<Block>> {
        let mut blocks = vec![Block::text(&advice.sentences.join(" "))];
        let Some(role) = advice.role.filter(|&role| role != Role::Null) else { return Ok(blocks) };
        let (command, call) = match self.entries[role as usize].contender {
            Contender::Penalised(share) => (format!("cv --l1-ratio {share}"), format!("cv(l1_ratio={share}).best")),
            Contender::Posterior(_) => ("posterior".into(), "posterior()".into()),
            Contender::Null | Contender::Unpenalised => ("fit".into(), "fit()".into()),
        };
        blocks.push(Block::text(&format!(
            "To fit it, run `riata {command}` on the same file, formula and options, or `model.{call}` in Python."
        )));
        let figures =
            self.entries[Role::Unpenalised as usize].fit().and_then(|fit| fit.inference.as_ref()?.glm.as_ref());
        blocks.extend(figures.filter(|figures| figures.is_overdispersed()).map(|figures| {
            Block::warning(&format!(
                "The response varies {} times as much as its family allows, so every interval here is too narrow. For \
                 counts, try the negative binomial family.",
                brief(figures.pearson_dispersion)
            ))
        }));
        if let Some(residuals) = self.contest.residuals(role as usize) {
            let name = role.phrase(self.subject.family);
            blocks.push(Block::text(&format!(
                "Every method here assumes the same formula and family. These plots check them on the held-out \
                 predictions of {name}."
            )));
            blocks.push(Block::figure(|width| Ok(scatter(&residuals, "Held-out residuals", width)))?);
            blocks.push(Block::figure(|width| Ok(calibration(&residuals, "Held-out calibration", width)))?);
        }
        Ok(blocks)
    }
}
