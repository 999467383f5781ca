//! Reads a file whole: its parts are decoded in parallel, and joined in order.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rayon::prelude::*;
use riata_core::{Error, Result, on_threads, require_memory};

use super::{Encoded, Format, Parts, Pass, Pick, Piece, STREAM_INSTEAD, TableFile, Wanted};
use crate::formula::{Formula, Roles};
use crate::table::labels::Dictionary;
use crate::table::{Column, Origin, SparseRows, Table, Values, recode};

/// Enough to keep the threads busy while the next parts are fetched.
const PARTS_PER_THREAD: usize = 3;
/// A file up to this size is read in full at once, which takes no time to speak of and spares a second visit.
const SMALL_FILE_BYTES: u64 = 1 << 20;

impl TableFile {
    /// All rows of the `wanted` columns.
    pub fn read(&self, wanted: &Wanted) -> Result<Table> {
        let picks = self.picks(wanted)?;
        let table = on_threads(|| self.read_picks(&picks)).map_err(|error| self.labelled(error))?;
        let source = self.label.as_deref().and_then(|path| std::fs::canonicalize(path).ok());
        Ok(Table { source: source.map(Arc::from), ..table })
    }

    /// The whole table, of which only the columns that a model uses are parsed now. Any other is read when it is
    /// asked for, and the file must then be unchanged.
    pub fn read_for(&self, formula: &str, roles: &Roles) -> Result<Table> {
        if !self.is_repeatable() || self.format == Format::Svmlight || self.source.size() <= SMALL_FILE_BYTES {
            return self.read(&Wanted::default());
        }
        let columns = Formula::parse(formula)?.columns_used(&self.header()?, roles)?;
        let used = self.read(&Wanted { columns: Some(columns), ..Wanted::default() })?;
        let cell = |name: &String| (name.clone(), used.columns.get(name).cloned().unwrap_or_default());
        let table = Table::of_parts(used.rows, self.names().iter().map(cell));
        Ok(Table {
            file: Some(self.clone().stopped_by(Arc::default())),
            places: used.places,
            source: used.source,
            ..table
        })
    }

    /// This file, whose [`Self::read`] ends with [`Error::Interrupted`] soon after `stop` is set.
    pub fn stopped_by(self, stop: Arc<AtomicBool>) -> Self {
        Self { stop, ..self }
    }

    fn read_picks(&self, picks: &[Pick]) -> Result<Table> {
        self.source.check_size()?;
        let (mut whole, mut columns) = self.join(picks)?;
        if whole.rows == 0 {
            return Err(Error::Data("the file has no rows of data".into()));
        }
        // Where only some parts have a word, the numbers of the others are needed as they were spelled.
        let mixed = || columns.iter().zip(picks).filter(|(column, _)| matches!(column, Joined::Mixed));
        let again: Vec<Pick> = mixed().map(|(_, pick)| Pick { as_text: true, ..*pick }).collect();
        if !again.is_empty() {
            let mixed = columns.iter_mut().filter(|column| matches!(column, Joined::Mixed));
            mixed.zip(self.join(&again)?.1).for_each(|(column, text)| *column = text);
        }
        whole.columns = columns.into_iter().map(|column| column.finish(whole.rows)).collect();
        self.finish(whole, picks, Pass::Held)
    }

    fn check_room(&self, rows: usize, columns: usize) -> Result<()> {
        let way_out =
            if self.is_streamable() { STREAM_INSTEAD } else { "use fewer rows, or stream a CSV or Parquet file" };
        require_memory([rows, columns], format_args!("reading {rows} rows or more"), way_out)
    }

    /// Whether a model can read it in passes.
    pub(crate) fn is_streamable(&self) -> bool {
        self.is_repeatable() && !matches!(self.format, Format::Svmlight | Format::Xlsx)
    }

    /// The picked columns, and everything else about their rows.
    fn join(&self, picks: &[Pick]) -> Result<(Piece, Vec<Joined>)> {
        let mut parts = self.contents.parts(picks, Pass::Held)?;
        let expected_rows = self.contents.expected_rows();
        self.check_room(expected_rows, picks.len())?;
        let fetch = |parts: &mut Parts| Vec::from_iter(parts.take(PARTS_PER_THREAD * rayon::current_num_threads()));
        let decode = |part: Result<Box<dyn Encoded>>| -> Result<Vec<Piece>> {
            let unless_stopped = |piece| if self.stop.load(Relaxed) { Err(Error::Interrupted) } else { piece };
            part?.pieces(picks).map(unless_stopped).collect()
        };
        let (mut whole, mut columns) = (Piece::default(), Vec::from_iter(picks.iter().map(|_| Joined::Empty)));
        let mut wave = fetch(&mut parts);
        while !wave.is_empty() {
            let append = || -> Result<()> {
                // Collected before failing, so that the error is the file's first at any thread count.
                let decoded: Vec<_> = wave.into_par_iter().with_max_len(1).map(decode).collect();
                let pieces = Vec::from_iter(decoded.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten());
                columns.par_iter_mut().enumerate().for_each(|(at, column)| {
                    pieces.iter().for_each(|piece| column.append(&piece.columns[at], expected_rows));
                });
                for piece in pieces {
                    whole.places.append(&piece.places, whole.rows);
                    whole.evidence.append(piece.evidence, whole.rows);
                    if let Some(sparse) = piece.sparse {
                        whole.sparse.get_or_insert_default().append(sparse);
                    }
                    whole.rows += piece.rows;
                }
                Ok(())
            };
            let (next, appended) = rayon::join(|| fetch(&mut parts), append);
            appended?;
            if whole.rows > expected_rows && !next.is_empty() {
                // What is held may double when it next grows.
                let entries = whole.sparse.as_ref().map_or(0, SparseRows::entries);
                self.check_room(whole.rows, picks.len() + (2 * entries).div_ceil(whole.rows))?;
            }
            wave = next;
        }
        Ok((whole, columns))
    }
}

/// A column so far.
enum Joined {
    Empty,
    Numbers(Vec<f64>),
    Labels(Dictionary, Vec<u32>, Origin),
    Unusable(String),
    /// Numbers in some parts, and text in others.
    Mixed,
}

impl Joined {
    fn append(&mut self, more: &Column, expected_rows: usize) {
        if matches!(self, Self::Empty) {
            *self = match &more.0 {
                Values::Numbers(_) => Self::Numbers(with_room(expected_rows)),
                Values::Labels(labels) => Self::Labels(Dictionary::default(), with_room(expected_rows), labels.origin),
                Values::Unusable { reason, .. } => Self::Unusable(reason.clone()),
            };
        }
        match (&mut *self, &more.0) {
            (Self::Numbers(numbers), Values::Numbers(more)) => numbers.extend_from_slice(more),
            (Self::Labels(dictionary, codes, _), Values::Labels(more)) => {
                let new_codes: Vec<u32> = more.levels.iter().map(|level| dictionary.code(level)).collect();
                codes.extend(recode(more.codes.to_vec(), &new_codes));
            }
            (Self::Unusable(_), _) => {}
            _ => *self = Self::Mixed,
        }
    }

    fn finish(self, rows: usize) -> Column {
        match self {
            Self::Numbers(numbers) => Column::numbers(numbers),
            Self::Labels(dictionary, codes, origin) => Column(Values::Labels(dictionary.into_labels(codes, origin))),
            Self::Unusable(reason) => Column::unusable(rows, reason),
            Self::Empty | Self::Mixed => Column::unusable(rows, "its type changes within the file; give it one type"),
        }
    }
}

/// The count is only an estimate, so it is no failure if there is no room for it.
fn with_room<T>(count: usize) -> Vec<T> {
    let mut values = Vec::new();
    let _ = values.try_reserve_exact(count);
    values
}
