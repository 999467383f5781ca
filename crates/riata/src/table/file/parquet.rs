//! Parquet files, a row group to a part.

use std::io::SeekFrom;

use arrow_schema::DataType;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder};
use parquet::file::metadata::{ColumnChunkMetaData, RowGroupMetaData};
use parquet::file::reader::ChunkReader;
use riata_core::Result;

use super::batches::{self, check_cells, check_unpacked, damaged, guarded};
use super::stored::{Handle, Seekable, Stored};
use super::{Contents, Encoded, Parts, Pass, Pick, Piece, Pieces, Source, piece_rows, thrift};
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
        check_footer(&stored.footer(b"PAR1")?)?;
        let metadata = match stored.handle()? {
            Handle::File(file) => guarded(|| ArrowReaderMetadata::load(&file, Default::default()))?,
            Handle::Memory(bytes) => guarded(|| ArrowReaderMetadata::load(&bytes, Default::default()))?,
        };
        let is_sound = |group: &RowGroupMetaData| {
            group.columns().iter().all(|column| (0..=column.num_values()).contains(&group.num_rows()))
        };
        if !metadata.metadata().row_groups().iter().filter(|group| group.num_rows() != 0).all(is_sound) {
            return Err(damaged());
        }
        let group_rows = metadata.metadata().row_groups().iter().map(|group| group.num_rows() as usize).collect();
        Ok(Self { stored, names: batches::names(metadata.schema()), metadata, group_rows })
    }
}

/// Fails unless the footer holds as much as it claims.
fn check_footer(mut footer: &[u8]) -> Result<()> {
    const CHILDREN_IN_SCHEMA: [i64; 2] = [2, 5];
    let (possible, mut is_sound) = (0..footer.len() as i64, true);
    let mut visit = |fields: &[i64], count| is_sound &= fields != CHILDREN_IN_SCHEMA || possible.contains(&count);
    if thrift::walk(&mut footer, &mut visit).is_ok() && is_sound { Ok(()) } else { Err(damaged()) }
}

/// Fails unless every page of a column lies within the file, and can be unpacked.
fn check_pages(mut reader: &mut dyn Seekable, length: u64, column: &ColumnChunkMetaData) -> Result<()> {
    let mut start = column.dictionary_page_offset().unwrap_or(column.data_page_offset()) as u64;
    let end = start.checked_add(column.compressed_size() as u64).filter(|&end| end <= length).ok_or_else(damaged)?;
    while start < end {
        let [mut unpacked, mut packed, mut entries] = [0; 3];
        let mut visit = |fields: &[i64], number: i64| match fields {
            [2] => unpacked = number as u64,
            [3] => packed = number as u64,
            [7, 1] => entries = number as u64,
            _ => {}
        };
        let header = reader.seek(SeekFrom::Start(start)).and_then(|_| thrift::walk(&mut reader, &mut visit));
        start = header.and_then(|()| reader.stream_position()).map_err(|_| damaged())?.saturating_add(packed);
        // Each of a dictionary's entries takes a bit at least.
        if start > end || entries / 8 > unpacked {
            return Err(damaged());
        }
        check_unpacked(unpacked.saturating_add(entries.saturating_mul(8)))?;
    }
    Ok(())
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
        let (mut reader, chunks) = (self.stored.reader()?, self.metadata.metadata().row_group(self.index).columns());
        for (_, chunk) in chunks.iter().enumerate().filter(|(leaf, _)| columns.leaf_included(*leaf)) {
            check_pages(&mut *reader, self.stored.length(), chunk)?;
        }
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
        if self.metadata.metadata().row_group(self.index).num_rows() == 0 {
            return Box::new(std::iter::empty());
        }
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
