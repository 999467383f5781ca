//! The report: one page that goes from diagnosis to treatment.

mod advice;
mod blocks;
mod coefficients;
mod diagnosis;
mod entries;
mod scores;

use riata_core::{Contest, ContestSettings, Error, Family, Result, Score};
use serde::{Deserialize, Serialize};

use self::advice::Advice;
use self::blocks::{Block, Section};
use self::entries::{Entry, Role};
use crate::report::{self, Answer, Field, Portable, Subject};
use crate::{Folds, Labelling, Model, PriorOptions, Separation, Vif};

/// The options of [`Model::report`].
#[derive(Clone, Debug)]
pub struct ReportOptions {
    /// How rows are held out: a count or labels, at least three.
    pub folds: Folds,
    /// Rows that must share a fold. It goes with [`Folds::Count`].
    pub groups: Option<Labelling>,
    /// The lasso's share of the elastic net's penalty, between 0 and 1.
    pub l1_ratio: f64,
    /// The posterior's priors. Whatever is left out gets a default.
    pub priors: PriorOptions,
    /// Seeds the folds and the draws.
    pub seed: u64,
}

impl Default for ReportOptions {
    fn default() -> Self {
        Self { folds: Folds::Count(10), groups: None, l1_ratio: 0.5, priors: PriorOptions::default(), seed: 0 }
    }
}

/// A diagnosis of a model's columns, five methods compared on held-out rows, and what that recommends.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    subject: Subject,
    folds: usize,
    /// Each method, with its score or why it has none.
    scores: Vec<(Role, Result<Score, String>)>,
    advice: Advice,
    /// The summary's paragraphs after its heading.
    paragraphs: Vec<String>,
    html: String,
}

/// Everything that a report is written from.
struct Findings {
    model: Model,
    subject: Subject,
    vif: Result<Vif>,
    /// For the families that can have any.
    separation: Option<Result<Separation>>,
    /// In the order of the contest's scores.
    entries: Vec<Entry>,
    contest: Contest,
    has_default_priors: bool,
}

impl Model {
    /// Diagnoses the columns, and compares least squares or maximum likelihood, ridge, the lasso, the elastic net and
    /// the posterior on the same folds. A part that cannot be computed says why, and the rest stand.
    pub fn report(&self, options: &ReportOptions) -> Result<Report> {
        self.apart_from(&options.folds, options.groups.as_ref())?.report_on_all_terms(options)
    }

    fn report_on_all_terms(&self, options: &ReportOptions) -> Result<Report> {
        let ReportOptions { l1_ratio, seed, .. } = *options;
        if !(l1_ratio > 0.0 && l1_ratio < 1.0) {
            let reason = "the report has ridge and the lasso already, so it must be between 0 and 1";
            return Err(Error::Model(format!("`l1_ratio` is {l1_ratio}; {reason}")));
        }
        let (plain, penalised) = (self.coded(false)?, self.coded(true)?);
        let folds = self.align_folds(&options.folds, options.groups.as_ref())?;
        let mut settings = ContestSettings { contenders: Vec::new(), folds, seed };
        // With no contenders this only checks the folds, before anything slow.
        plain.core.contest(&penalised.core, &settings)?;
        let entries: Vec<Entry> = Role::ALL.iter().map(|role| role.enter(self, options)).collect::<Result<_>>()?;
        settings.contenders = entries.iter().map(|entry| entry.contender.clone()).collect();
        let subject = plain.subject();
        let can_separate = !matches!(subject.family, Family::Gaussian | Family::Gamma);
        Report::of(&Findings {
            vif: unless_interrupted(self.vif())?,
            separation: can_separate.then(|| unless_interrupted(self.separation())).transpose()?,
            contest: plain.core.contest(&penalised.core, &settings)?,
            has_default_priors: options.priors == PriorOptions::default(),
            model: self.clone(),
            subject,
            entries,
        })
    }
}

/// Any other failure is a finding.
fn unless_interrupted<T>(outcome: Result<T>) -> Result<Result<T>> {
    if let Err(Error::Interrupted) = outcome { Err(Error::Interrupted) } else { Ok(outcome) }
}

impl Report {
    fn of(findings: &Findings) -> Result<Self> {
        let advice = findings.advice();
        let sections = [
            Section::new("Rows", findings.rows()),
            Section::new("Collinearity", findings.collinearity()?),
            Section::new("Separation", findings.separation()),
            Section::new("Held-out error", findings.scores()?),
            Section::new("Coefficients", findings.coefficients()?),
            Section::new("Recommendation", findings.recommendation(&advice)?),
        ];
        let verdicts = [Some(findings.collinearity_verdict()), findings.separation_verdict()];
        let verdicts = Vec::from_iter(verdicts.into_iter().flatten());
        let brief = Vec::from_iter(verdicts.iter().chain(&advice.sentences[..1]).map(|text| Block::text(text)));
        let title = findings.subject.origin.formula().map_or_else(|| "A model of arrays".into(), report::clipped);
        let mut paragraphs = vec![report::paragraph(&verdicts.join(" ")), findings.scores_text()];
        paragraphs.push(report::paragraph(&advice.sentences.join(" ")));
        let roles = findings.entries.iter().map(|entry| entry.role);
        Ok(Self {
            html: blocks::render(&title, &brief, &sections),
            subject: findings.subject.clone(),
            folds: findings.contest.folds(),
            scores: roles
                .zip(findings.contest.scores.iter().map(|score| score.clone().map_err(|why| why.to_string())))
                .collect(),
            advice,
            paragraphs,
        })
    }

    /// The page, which needs no other file and no network.
    pub fn html(&self) -> &str {
        &self.html
    }

    /// Writes the page, whole or not at all, and never over the model's own file.
    pub fn save(&self, path: impl AsRef<std::path::Path>) -> Result<()> {
        crate::store::create_sparing(&self.subject.origin, path.as_ref())?.finish_with(&self.html)
    }

    /// The method that the figures favour, unless none could be scored.
    pub fn recommended(&self) -> Option<&'static str> {
        self.advice.role.map(Role::word)
    }

    /// `null`, `unpenalised`, `ridge`, `lasso`, `elastic_net` and `posterior`, each with its score or why it has none.
    pub fn scores(&self) -> impl Iterator<Item = (&'static str, &Result<Score, String>)> {
        self.scores.iter().map(|(role, score)| (role.word(), score))
    }
}

impl Answer for Report {
    fn fields(&self) -> Vec<(&'static str, Field<'_>)> {
        let scores = self.scores().filter_map(|(method, score)| Some((method, scores::field(score.as_ref().ok()?))));
        let failure = |score: &Result<Score, String>| Some(Field::String(score.as_ref().err()?.clone()));
        let failures = self.scores().filter_map(|(method, score)| Some((method, failure(score)?)));
        let mut fields = self.subject.fields();
        fields.extend([
            ("folds", Field::Count(self.folds)),
            ("scores", Field::Map(scores.collect())),
            ("failures", Field::Map(failures.collect())),
            ("recommended", self.recommended().map_or(Field::Absent, Field::Text)),
            ("recommendation", Field::String(self.advice.sentences.join(" "))),
        ]);
        fields
    }

    fn summary(&self, _rows: usize) -> String {
        let heading = self.subject.heading(&format!("Methods compared on the same {} folds", self.folds));
        format!("{heading}\n\n{}", self.paragraphs.join("\n\n"))
    }
}

impl Portable for Report {
    const KIND: &str = "report";
}
