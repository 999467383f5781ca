//! The Arrow C stream interface. It allows buffers at any address, on which the reader of `arrow-array` panics.

use std::ffi::{CStr, c_int};

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi_and_data_type};
use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::{RecordBatch, RecordBatchReader, StructArray};
use arrow_schema::{ArrowError, DataType, Schema, SchemaRef};

/// The record batches of another library. A buffer is copied only if it is not aligned for its type.
#[derive(Debug)]
pub struct CStream {
    stream: FFI_ArrowArrayStream,
    schema: SchemaRef,
}

impl CStream {
    /// Moves the stream out of `raw`.
    ///
    /// # Safety
    ///
    /// `raw` must point to an `ArrowArrayStream` that follows the interface.
    pub unsafe fn from_raw(raw: *mut FFI_ArrowArrayStream) -> Result<Self, ArrowError> {
        // SAFETY: the caller vouches for it.
        let (mut stream, mut schema) = (unsafe { FFI_ArrowArrayStream::from_raw(raw) }, FFI_ArrowSchema::empty());
        let get_schema = stream.release.and(stream.get_schema);
        let get_schema = get_schema.ok_or_else(|| ArrowError::CDataInterface("the stream was read before".into()))?;
        // SAFETY: the stream is not released, and `schema` is empty.
        let status = unsafe { get_schema(&mut stream, &mut schema) };
        check(&mut stream, status)?;
        Ok(Self { stream, schema: Schema::try_from(&schema)?.into() })
    }

    fn batch(&mut self) -> Result<Option<RecordBatch>, ArrowError> {
        let (Some(get_next), mut array) = (self.stream.get_next, FFI_ArrowArray::empty()) else { return Ok(None) };
        // SAFETY: the stream is released only when it is dropped, and `array` is empty.
        let status = unsafe { get_next(&mut self.stream, &mut array) };
        check(&mut self.stream, status)?;
        if array.is_released() {
            return Ok(None);
        }
        // SAFETY: every array of a stream has the stream's schema.
        let mut data = unsafe { from_ffi_and_data_type(array, DataType::Struct(self.schema.fields().clone())) }?;
        data.align_buffers();
        RecordBatch::try_new(self.schema.clone(), StructArray::from(data).into_parts().1).map(Some)
    }
}

fn check(stream: &mut FFI_ArrowArrayStream, status: c_int) -> Result<(), ArrowError> {
    if status == 0 {
        return Ok(());
    }
    // SAFETY: after a failure the stream gives null, or a C string that lasts until its next call.
    let message = stream.get_last_error.and_then(|last_error| unsafe {
        let text = last_error(stream);
        (!text.is_null()).then(|| CStr::from_ptr(text).to_string_lossy().into_owned())
    });
    Err(ArrowError::CDataInterface(message.unwrap_or_else(|| format!("error {status}"))))
}

impl Iterator for CStream {
    type Item = Result<RecordBatch, ArrowError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.batch().transpose()
    }
}

impl RecordBatchReader for CStream {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }
}
