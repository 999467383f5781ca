//! Brings a bounded number of rows to the driver: a random sample, or those that contradict a separating direction.

use faer::Mat;
use serde::{Deserialize, Serialize};

use super::scramble;
use crate::design::{Matrix, Rows, Spread, TILE_ROWS};
use crate::diagnose::separation::{self, OpenSigns};
use crate::model::Data;
use crate::threads::Watch;
use crate::{Buffer, Design, Indices, ModelSettings, Order, Result};

/// About how many values are gathered in a pass.
const GATHERED_VALUES: usize = 1 << 21;
const FEWEST_ROWS: usize = 2000;
const MOST_ROWS: usize = 50_000;

/// A linear function of a row that is zero but for rounding, up to `tolerance`.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Boundary {
    pub intercept: f64,
    pub direction: Vec<f64>,
    /// Subtracted from the columns; none means zeros.
    pub centres: Vec<f64>,
    pub tolerance: f64,
}

impl Boundary {
    pub fn pushes(&self, matrix: &Matrix) -> Vec<f64> {
        let centre = |column: usize| self.centres.get(column).copied().unwrap_or(0.0);
        matrix.select(0..matrix.columns(), |column| (centre(column), 1.0)).product(self.intercept, &self.direction)
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Gather {
    capacity: usize,
    choice: Choice,
}

#[derive(Clone, Serialize, Deserialize)]
enum Choice {
    /// The rows whose rank is at most this.
    Sample(u64),
    Suspects(Box<Suspects>),
}

/// What the rows gathered so far suggest. Any row that it does not describe is a suspect.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Suspects {
    /// Rows are on it, or at least `margin` to their own side.
    pub separating: Boundary,
    pub margin: f64,
    /// The rows on that boundary are on this one too, which holds the span of the overlapping rows, if there are any.
    pub span: Option<Boundary>,
    /// For the search for solitary separators: all rows' spread, and whether columns are centred.
    pub solitary: Option<(Spread, bool)>,
}

/// How the rows lie about a separating boundary.
#[derive(Serialize, Deserialize)]
pub(crate) struct Sides {
    /// The rows that are off it, with their repeats.
    pub separated: f64,
    pub open: Vec<OpenSigns>,
}

impl Sides {
    pub(super) fn merge(&mut self, other: Self) {
        self.separated += other.separated;
        self.open.iter_mut().zip(other.open).for_each(|(known, more)| known.narrow(more));
    }
}

/// The rows of least rank, in that order.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Gathered {
    capacity: usize,
    rows: Vec<Row>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Row {
    /// Its scrambled position.
    rank: u64,
    response: f64,
    weight: f64,
    offset: f64,
    columns: Vec<u32>,
    values: Vec<f64>,
}

fn capacity(design: &Design) -> usize {
    (GATHERED_VALUES / (design.terms().len() + 8)).clamp(FEWEST_ROWS, MOST_ROWS)
}

impl Gather {
    pub fn sample(design: &Design, rows: u64) -> Self {
        let share = capacity(design) as f64 / rows as f64;
        Self { capacity: capacity(design), choice: Choice::Sample((share * u64::MAX as f64) as u64) }
    }

    pub fn suspects(design: &Design, suspects: Suspects) -> Self {
        Self { capacity: capacity(design), choice: Choice::Suspects(suspects.into()) }
    }

    pub(super) fn over(&self, data: &Data, positions: &[u64], watch: &Watch) -> Result<(Gathered, Option<Sides>)> {
        let used = (0..data.rows()).filter(|&row| data.repeats(row) > 0.0);
        let rank = |row: usize| scramble(!positions[row]);
        let (mut chosen, sides): (Vec<usize>, _) = match &self.choice {
            Choice::Sample(most) => (used.filter(|&row| rank(row) <= *most).collect(), None),
            Choice::Suspects(suspects) => {
                let Suspects { separating, margin, span, solitary } = &**suspects;
                let (pushes, strays) =
                    (separating.pushes(data.matrix()), span.as_ref().map(|span| span.pushes(data.matrix())));
                let is_off = |&row: &usize| pushes[row].abs() > separating.tolerance;
                let is_suspect = |row: &usize| match span.as_ref().zip(strays.as_ref()) {
                    _ if is_off(row) => data.family().side(data.response[*row]) * pushes[*row] < *margin,
                    Some((span, strays)) => strays[*row].abs() > span.tolerance,
                    None => true,
                };
                let all = Vec::from_iter(0..data.columns());
                let open = solitary
                    .as_ref()
                    .map(|(spread, centred)| separation::open_signs(data, &all, (spread, *centred), watch));
                let separated = used.clone().filter(is_off).map(|row| data.repeats(row)).sum();
                (
                    used.filter(is_suspect).collect(),
                    Some(Sides { separated, open: open.transpose()?.unwrap_or_default() }),
                )
            }
        };
        chosen.sort_unstable_by_key(|&row| rank(row));
        chosen.truncate(self.capacity);
        let mut chosen: Vec<u32> = chosen.into_iter().map(|row| row as u32).collect();
        chosen.sort_unstable();

        let (selection, mut rows) = (data.matrix().select(0..data.columns(), |_| (0.0, 1.0)), Vec::new());
        let mut tile = Mat::zeros(TILE_ROWS.min(chosen.len()), data.columns());
        for chosen in chosen.chunks(TILE_ROWS) {
            selection.write(Rows::List(chosen), None, &mut tile);
            for (slot, row) in chosen.iter().map(|&row| row as usize).enumerate() {
                let (columns, values) = (0..).zip(tile.row(slot).iter().copied()).filter(|cell| cell.1 != 0.0).unzip();
                let weight = data.weights().map_or(1.0, |weights| weights[row]);
                let offset = data.offset().map_or(0.0, |offset| offset[row]);
                rows.push(Row { rank: rank(row), response: data.response[row], weight, offset, columns, values });
            }
        }
        rows.sort_unstable_by_key(|row| row.rank);
        Ok((Gathered { capacity: self.capacity, rows }, sides))
    }
}

impl Gathered {
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub(super) fn merge(&mut self, other: Self) {
        self.capacity = self.capacity.max(other.capacity);
        self.add(other);
        self.rows.truncate(self.capacity);
    }

    /// Takes in the rows that are new, however many.
    pub fn add(&mut self, other: Self) {
        self.rows.extend(other.rows);
        self.rows.sort_by_key(|row| row.rank);
        self.rows.dedup_by_key(|row| row.rank);
    }

    /// With only these of `width` columns, in this order.
    pub fn keeping(&self, columns: &[usize], width: usize) -> Self {
        let mut slots = vec![None; width];
        columns.iter().zip(0..).for_each(|(&column, slot)| slots[column] = Some(slot));
        let narrowed = |row: &Row| {
            let cells = row.columns.iter().zip(&row.values);
            let (columns, values) = cells.filter_map(|(&j, &value)| Some((slots[j as usize]?, value))).unzip();
            Row { columns, values, ..*row }
        };
        Self { capacity: self.capacity, rows: self.rows.iter().map(narrowed).collect() }
    }

    /// As the rows of a model like `whole`.
    pub fn data(&self, whole: &Data) -> Result<Data> {
        let vector = |of_row: fn(&Row) -> f64| self.rows.iter().map(of_row).collect::<Buffer<f64>>();
        let mut starts = vec![0];
        self.rows.iter().for_each(|row| starts.push(starts[starts.len() - 1] + row.values.len() as i64));
        let columns = Indices::Narrow(self.rows.iter().flat_map(|row| &row.columns).map(|&j| j as i32).collect());
        let values = Vec::from_iter(self.rows.iter().flat_map(|row| &row.values).copied());
        let design = Design::sparse(
            Indices::Wide(starts.into()),
            columns,
            values,
            (self.len(), whole.columns()),
            Order::RowMajor,
        )?;
        let settings = ModelSettings {
            weights: Some(vector(|row| row.weight)),
            frequency: None,
            offset: whole.offset().map(|_| vector(|row| row.offset)),
            ..whole.settings.clone()
        };
        let mut data =
            Data::of_some_rows(whole.design.with_matrix(design.matrix), vector(|row| row.response), settings)?;
        data.rescale(whole.scaled.clone());
        Ok(data)
    }
}
