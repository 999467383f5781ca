//! NumPy's arrays as buffers, and SciPy's as designs.

use numpy::{Element, PyArrayDyn, PyArrayMethods, PyReadonlyArray1, PyUntypedArrayMethods};
use pyo3::prelude::*;
use riata::{Buffer, Indices, Order};

use crate::calls::detached;

/// A smaller array is copied, which costs less than checking before each answer that it has not changed.
const BORROWED_FROM_BYTES: usize = 1 << 20;

/// A contiguous array, and whether anyone else can reach it.
#[derive(FromPyObject)]
pub struct Array<'py, T: Element>(Bound<'py, PyArrayDyn<T>>, bool);

impl<T: Element + Copy + 'static> Array<'_, T> {
    pub fn buffer(&self) -> PyResult<Buffer<T>> {
        let Self(array, is_the_callers) = self;
        let view = array.try_readonly()?;
        let values = view.as_slice()?;
        if size_of_val(values) < BORROWED_FROM_BYTES {
            return Ok(values.to_vec().into());
        }
        let held = Held { values: std::ptr::from_ref(values), _array: array.clone().into_any().unbind() };
        Ok(if *is_the_callers { Buffer::borrowed(held) } else { Buffer::shared(held) })
    }
}

/// An array's memory, and the reference that keeps NumPy from freeing or resizing it.
struct Held<T> {
    values: *const [T],
    _array: Py<PyAny>,
}

// SAFETY: the pointer is only read through, and `Py` may be sent to any thread.
unsafe impl<T: Sync> Send for Held<T> {}
// SAFETY: as for `Send`.
unsafe impl<T: Sync> Sync for Held<T> {}

impl<T> AsRef<[T]> for Held<T> {
    fn as_ref(&self) -> &[T] {
        // SAFETY: it was a slice of `_array`, which is alive. As with NumPy's own functions, callers must not write
        // to an array from another thread during a call that reads it.
        unsafe { &*self.values }
    }
}

/// A copy of a short vector, such as a grid of alphas.
pub struct Numbers(pub Vec<f64>);

impl<'py> FromPyObject<'_, 'py> for Numbers {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        Ok(Self(object.extract::<PyReadonlyArray1<'py, f64>>()?.to_vec()?))
    }
}

#[derive(FromPyObject)]
enum IndexArray<'py> {
    Narrow(Array<'py, i32>),
    Wide(Array<'py, i64>),
}

impl IndexArray<'_> {
    fn indices(&self) -> PyResult<Indices> {
        match self {
            Self::Narrow(array) => array.buffer().map(Indices::Narrow),
            Self::Wide(array) => array.buffer().map(Indices::Wide),
        }
    }
}

#[pyclass(frozen, module = "riata._native")]
pub struct Design(pub riata::Design);

#[pymethods]
impl Design {
    #[staticmethod]
    fn dense(py: Python<'_>, values: Array<'_, f64>, shape: (usize, usize)) -> PyResult<Self> {
        let order = if values.0.is_fortran_contiguous() { Order::ColumnMajor } else { Order::RowMajor };
        let values = values.buffer()?;
        detached(py, || riata::Design::dense(values, shape.0, shape.1, order)).map(Self)
    }

    #[staticmethod]
    fn sparse(
        py: Python<'_>,
        starts: IndexArray<'_>,
        indices: IndexArray<'_>,
        values: Array<'_, f64>,
        shape: (usize, usize),
        by_row: bool,
    ) -> PyResult<Self> {
        let (starts, indices, values) = (starts.indices()?, indices.indices()?, values.buffer()?);
        let order = if by_row { Order::RowMajor } else { Order::ColumnMajor };
        detached(py, || riata::Design::sparse(starts, indices, values, shape, order)).map(Self)
    }
}
