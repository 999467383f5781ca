//! Files and clusters as the engines of streamed models, and the workers' side of a pass.

use std::path::PathBuf;
use std::sync::Arc;

use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use riata::stream::{self, Engine, Partial, Progress, Task};
use riata::{Error, Result};

use crate::calls::{DataError, detached, exception};
use crate::tables::{ReadOptions, Table};

/// Files that a model may stream.
#[pyclass(frozen, module = "riata")]
pub struct Files(pub stream::Files);

#[pymethods]
impl Files {
    #[new]
    fn new(py: Python<'_>, path: PathBuf, options: &ReadOptions) -> PyResult<Self> {
        detached(py, || stream::Files::open(path, &options.0)).map(Self)
    }
}

/// An adapter in Python.
pub struct Cluster {
    pub head: riata::table::Table,
    /// Takes a task, its columns and whether it only counts rows, and returns the merged result.
    pub run: Arc<Py<PyAny>>,
}

impl Engine for Cluster {
    fn head(&self) -> Result<riata::table::Table> {
        Ok(self.head.clone())
    }

    fn run(&self, task: &Task, progress: &Progress<'_>) -> Result<Partial> {
        progress(0)?;
        let (run, bytes) = (self.run.clone(), task.to_bytes()?);
        let (columns, only_counts) = (task.columns().to_vec(), task.only_counts());
        let ask = move |py: Python<'_>| {
            let found = run.call1(py, (PyBytes::new(py, &bytes), columns, only_counts));
            found.and_then(|found| Ok(found.extract::<&[u8]>(py)?.to_vec())).map_err(|raised| {
                if raised.is_instance_of::<PyException>(py) {
                    return Error::Data(format!("the cluster could not read the rows: {raised}"));
                }
                raised.restore(py);
                Error::Interrupted
            })
        };
        // On the caller's thread, Ctrl-C reaches the engine's own code, which can then cancel its tasks.
        let partial = Partial::from_bytes(&stream::on_caller(|| Python::attach(ask))?)?;
        progress(partial.rows() as usize).map(|()| partial)
    }
}

fn to_python(py: Python<'_>, partial: Result<Partial>) -> PyResult<Bound<'_, PyBytes>> {
    Ok(PyBytes::new(py, &partial.unwrap_or_else(Partial::failed).to_bytes().map_err(exception)?))
}

/// A task's result for the tables of one partition. Bad data make a result too, so that no engine tries them again.
#[pyfunction]
pub fn apply_task<'py>(
    py: Python<'py>,
    task: &[u8],
    partition: u64,
    tables: Py<PyAny>,
) -> PyResult<Bound<'py, PyBytes>> {
    let (tables, mut raised, mut rows) = (tables.bind(py).try_iter()?.unbind(), None, 0);
    let next = || {
        Python::attach(|py| {
            match tables.bind(py).clone().next()?.and_then(|next| Ok(next.cast::<Table>()?.get().0.clone())) {
                Ok(table) => {
                    rows += table.rows();
                    Some(Ok(table.clone().after(rows - table.rows())))
                }
                Err(error) if error.is_instance_of::<DataError>(py) => {
                    Some(Err(Error::Data(format!("partition {partition}: {}", error.value(py)))))
                }
                Err(error) => {
                    raised = Some(error);
                    None
                }
            }
        })
    };
    let source = format!("partition {partition}");
    let partial = py.detach(|| Ok(Task::from_bytes(task)?.apply(partition, &source, std::iter::from_fn(next))));
    raised.map_or_else(|| to_python(py, partial), Err)
}

/// The results of consecutive partitions as one.
#[pyfunction]
pub fn merge_results<'py>(py: Python<'py>, results: Vec<Bound<'py, PyBytes>>) -> PyResult<Bound<'py, PyBytes>> {
    let results: Vec<&[u8]> = results.iter().map(|bytes| bytes.as_bytes()).collect();
    let merge = |mut total: Partial, bytes: &&[u8]| {
        total.merge(Partial::from_bytes(bytes)?);
        Ok(total)
    };
    to_python(py, py.detach(|| results.iter().try_fold(Partial::default(), merge)))
}

/// The result of a task that only counts, from each partition's number and rows.
#[pyfunction]
pub fn counted(py: Python<'_>, counts: Vec<(u64, u64)>) -> PyResult<Bound<'_, PyBytes>> {
    let mut total = Partial::default();
    counts.into_iter().for_each(|(partition, rows)| total.merge(Partial::of_count(partition, rows)));
    to_python(py, Ok(total))
}
