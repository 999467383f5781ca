//! Tables of estimates with their intervals, and of tests.

use riata_core::{CoefficientTable, Family, Link, Reference, TermTest, Test};

use super::{Field, Grid, foremost, not_shown, number, pvalue};
use crate::wording::shorten;

/// How a table of estimates is headed.
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub(crate) struct Estimates {
    pub family: Family,
    pub level: f64,
    pub exponentiated: bool,
}

impl Estimates {
    /// What the exponential of a coefficient is, where the link gives it a meaning.
    pub fn ratio_name(family: Family) -> Option<&'static str> {
        match family {
            Family::Gaussian | Family::Binomial(Link::Probit) => None,
            Family::Binomial(Link::Logit) => Some("odds ratio"),
            Family::Binomial(Link::Cloglog) => Some("hazard ratio"),
            Family::Poisson | Family::NegativeBinomial(_) => Some("rate ratio"),
            Family::Gamma => Some("mean ratio"),
        }
    }

    /// The headings of an estimate and the ends of its interval.
    pub fn headings(self) -> [String; 3] {
        let estimate = if self.exponentiated { Self::ratio_name(self.family).unwrap_or("ratio") } else { "estimate" };
        let percent = (self.level * 1e8).round() / 1e6;
        [estimate.into(), format!("{percent}% from"), "to".into()]
    }

    pub fn fields<'a>(self) -> [(&'static str, Field<'a>); 2] {
        [("level", Field::Number(self.level)), ("exponentiated", Field::Flag(self.exponentiated))]
    }

    /// Each of `coef` with its test and interval, from `table`. With more than `rows` slopes it shows those that
    /// diverge and then the most significant, in the model's order.
    pub fn text(
        self,
        table: &CoefficientTable,
        coef: &[f64],
        slopes: usize,
        reference: Reference,
        rows: usize,
    ) -> String {
        let [estimate, from, to] = self.headings();
        let mut header =
            vec!["", "estimate", "std. error", if reference == Reference::Normal { "z" } else { "t" }, "p"];
        header.extend(self.exponentiated.then_some(estimate.as_str()).into_iter().chain([from.as_str(), to.as_str()]));
        let mut grid = Grid::new(&format!("l{}", "r".repeat(header.len() - 1)), header);

        let first = coef.len() - slopes;
        let merit = |at: usize| if coef[at].is_finite() { table.statistic[at].abs() } else { f64::INFINITY };
        let mut shown = foremost(slopes, rows, |slope| merit(first + slope));
        shown.sort_unstable();
        for at in (0..first).chain(shown.into_iter().map(|slope| first + slope)) {
            let known = |text: String| if table.stderr[at].is_nan() { String::new() } else { text };
            let test = [number(table.stderr[at]), statistic(table.statistic[at]), pvalue(table.pvalue[at])];
            let mut cells = vec![shorten(&table.names[at]), number(coef[at])];
            cells.extend(test.map(known));
            cells.extend(self.exponentiated.then(|| number(table.estimate[at])));
            cells.extend([table.lower[at], table.upper[at]].map(number).map(known));
            grid.push(cells);
        }
        let diverges = coef[first..].iter().any(|coef| !coef.is_finite());
        let which = if diverges { "those that diverge, then the most significant" } else { "the most significant" };
        format!("{grid}{}", not_shown(rows, slopes, "column", which))
    }
}

fn statistic(value: f64) -> String {
    if value.abs() < 1e6 { format!("{value:.2}") } else { number(value) }
}

/// The tests of terms. With more than `rows`, it shows the most significant, in the model's order.
pub(crate) fn tests(terms: &[&TermTest], headings: [&str; 2], rows: usize) -> String {
    let mut grid = Grid::new("lrrr", [headings[0], "df", headings[1], "p"]);
    let mut shown = foremost(terms.len(), rows, |at| -terms[at].test.pvalue);
    shown.sort_unstable();
    for TermTest { name, test } in shown.into_iter().map(|at| terms[at]) {
        grid.push([shorten(name), test.df.to_string(), statistic(test.statistic), pvalue(test.pvalue)]);
    }
    format!("{grid}{}", not_shown(rows, terms.len(), "term", "the most significant"))
}

pub(crate) fn test_field<'a>(test: Option<Test>) -> Field<'a> {
    test.map_or(Field::Absent, |Test { statistic, df, pvalue }| {
        Field::Map(vec![
            ("statistic", Field::Number(statistic)),
            ("df", Field::Count(df)),
            ("pvalue", Field::Number(pvalue)),
        ])
    })
}

/// Each term's test, by its name.
pub(crate) fn test_fields(terms: &[TermTest]) -> Field<'_> {
    Field::lazy(|| Field::Map(terms.iter().map(|term| (term.name.as_str(), test_field(Some(term.test)))).collect()))
}
