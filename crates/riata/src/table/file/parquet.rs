//! Parquet files, a row group to a part.

use arrow_schema::DataType;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder};
use parquet::file::reader::ChunkReader;
use riata_core::Result;

use super::batches::{self, check_cells, guarded};
use super::stored::{Handle, Stored};
use super::{Contents, Encoded, Parts, Pass, Pick, Piece, Pieces, Source, piece_rows};
use crate::table::spelling::plain_number;
use crate::table::{Labels, Values};

pub(super) struct Parquet {
    stored: Stored,
    metadata: ArrowReaderMetadata,
    names: Vec<String>,
    group_rows: Vec<usize>,
}

impl Parquet {
    pub fn open(source: &Source) -> Result<Self> {
        let stored = Stored::new(source)?;
        let metadata = match stored.handle()? {
            Handle::File(file) => guarded(|| ArrowReaderMetadata::load(&file, Default::default()))?,
            Handle::Memory(bytes) => guarded(|| ArrowReaderMetadata::load(&bytes, Default::default()))?,
        };
        let group_rows = metadata.metadata().row_groups().iter().map(|group| group.num_rows() as usize).collect();
        Ok(Self { stored, names: batches::names(metadata.schema()), metadata, group_rows })
    }
}

impl Contents for Parquet {
    fn names(&self) -> &[String] {
        &self.names
    }

    fn parts(&self, picks: &[Pick], pass: Pass) -> Result<Parts> {
        check_cells(self.stored.size(), self.expected_rows(), picks.len(), pass)?;
        let (stored, metadata) = (self.stored.clone(), self.metadata.clone());
        Ok(Box::new(batches::rows_before(&self.group_rows).into_iter().enumerate().map(move |(index, rows_before)| {
            Ok(Box::new(RowGroup { stored: stored.clone(), metadata: metadata.clone(), index, rows_before }) as _)
        })))
    }

    fn expected_rows(&self) -> usize {
        self.group_rows.iter().copied().fold(0, usize::saturating_add)
    }
}

struct RowGroup {
    stored: Stored,
    metadata: ArrowReaderMetadata,
    index: usize,
    rows_before: usize,
}

impl RowGroup {
    fn reader(&self, input: impl ChunkReader + 'static, picks: &[Pick]) -> Result<ParquetRecordBatchReader> {
        let columns = ProjectionMask::roots(self.metadata.parquet_schema(), batches::positions(picks));
        let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(input, self.metadata.clone());
        let builder = builder.with_row_groups(vec![self.index]).with_projection(columns);
        guarded(|| builder.with_batch_size(piece_rows(picks.len())).build())
    }

    /// Parquet keeps no order for a dictionary of numbers, and the reader makes one up from the order of the rows.
    fn with_sorted_levels(&self, mut piece: Piece, picks: &[Pick]) -> Piece {
        for (column, pick) in piece.columns.iter_mut().zip(picks) {
            if let DataType::Dictionary(_, entries) = self.metadata.schema().field(pick.position).data_type()
                && let (true, Values::Labels(labels)) = (entries.is_numeric(), &mut column.0)
                && let Some(levels) = labels.levels.iter().map(|level| plain_number(level)).collect::<Option<Vec<_>>>()
            {
                let number = |&code: &u32| levels.get(code as usize).copied().unwrap_or(f64::NAN);
                *labels = Labels::of_numbers(&Vec::from_iter(labels.codes.iter().map(number)));
            }
        }
        piece
    }
}

impl Encoded for RowGroup {
    fn pieces<'a>(&'a self, picks: &'a [Pick]) -> Pieces<'a> {
        let mut reader = Some(self.stored.handle().and_then(|handle| match handle {
            Handle::File(file) => self.reader(file, picks),
            Handle::Memory(bytes) => self.reader(bytes, picks),
        }));
        let mut rows_before = self.rows_before;
        let next_batch = move || {
            let read = reader.take()?.and_then(|mut open| Ok((guarded(|| open.next().transpose())?, open)));
            let batch = read.map(|(batch, open)| batch.inspect(|_| reader = Some(Ok(open)))).transpose()?;
            let start = rows_before;
            rows_before += batch.as_ref().map_or(0, |batch| batch.num_rows());
            Some(batches::pieces(batch, picks, start))
        };
        Box::new(std::iter::from_fn(next_batch).flatten().map(|piece| Ok(self.with_sorted_levels(piece?, picks))))
    }
}
