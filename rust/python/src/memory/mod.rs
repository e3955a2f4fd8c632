//! The native half of every memory. The classes in `warm.memory` show the methods that apply.

mod storage;
mod writes;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use numpy::PyArray1;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyKeyError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyIterator, PyList, PyTuple};
pub use storage::{Storage, blake3};
use warm_core::evidence::{Ask, Ranking};
use warm_core::hash::hex;
use warm_core::memory::{Fact, Growing, Holographic, Keys, Kind, Memory as Core, Need, Settings};

use crate::codebook::Codebook;
use crate::encoder::{self, Encoder};
use crate::error::{Raise, reserve};
use crate::field::Field;
use crate::matches::{Match, Matches};
use crate::vector::PhaseVector;
use crate::work::{SLOW, Shared};
use crate::{batch, scalars};

#[pyclass(frozen, module = "warm._core")]
pub struct Memory {
    core: Shared<Core>,
    // These never change, so they are read without the lock.
    settings: Arc<Settings>,
    kind: Kind,
    warned: AtomicBool,
}

impl From<Core> for Memory {
    fn from(core: Core) -> Self {
        Arc::new(core).into()
    }
}

impl From<Arc<Core>> for Memory {
    fn from(core: Arc<Core>) -> Self {
        let (settings, kind) = (core.settings().clone(), core.kind());
        Self { core: Shared::new(core), settings, kind, warned: AtomicBool::new(false) }
    }
}

#[pymethods]
impl Memory {
    #[staticmethod]
    fn growing(
        encoder: &Encoder,
        #[pyo3(from_py_with = scalars::dim)] dim: usize,
        #[pyo3(from_py_with = scalars::seed)] seed: u64,
        error_rate: f64,
        min_score: Option<f64>,
    ) -> PyResult<Self> {
        let settings = Settings::new(encoder.inner.clone(), dim, seed, error_rate, min_score);
        Ok(Core::Growing(settings.and_then(Growing::new).raise()?).into())
    }

    #[staticmethod]
    fn holographic(
        encoder: &Encoder,
        #[pyo3(from_py_with = scalars::dim)] dim: usize,
        #[pyo3(from_py_with = scalars::seed)] seed: u64,
        error_rate: f64,
        min_score: Option<f64>,
        values: Option<&Codebook>,
    ) -> PyResult<Self> {
        let settings =
            Settings::new(encoder.inner.clone(), dim, seed, error_rate, min_score).raise()?;
        let memory = Holographic::new(settings, values.map(|book| book.inner.clone()));
        Ok(Core::Holographic(memory.raise()?).into())
    }

    #[getter]
    fn kind(&self) -> u8 {
        self.kind as u8
    }

    /// The encoder, dim, seed, error rate and least score.
    fn settings(&self) -> (Encoder, usize, u64, f64, f64) {
        let Settings { embedder, standard } = &*self.settings;
        let encoder = embedder.encoder.clone().into();
        (encoder, embedder.dim, embedder.seed, standard.error_rate(), standard.min_score())
    }

    /// Gives up warning of too many facts.
    fn mute(&self) {
        self.warned.store(true, Relaxed);
    }

    fn total(&self, py: Python<'_>) -> u64 {
        self.core.read(py, 0, Core::total)
    }

    fn nbytes(&self, py: Python<'_>) -> PyResult<usize> {
        self.read(py, Need::All, SLOW, |core| Ok(core.nbytes()))
    }

    fn digest(&self, py: Python<'_>) -> String {
        hex(&self.core.read(py, SLOW, Core::digest))
    }

    /// The rows, the facts and the noise of each field.
    fn shards<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let shards = self.read(py, Need::All, SLOW, Core::shards)?;
        let rows = PyArray1::from_iter(py, shards.iter().map(|shard| shard.rows as i64));
        let facts = PyArray1::from_iter(py, shards.iter().map(|shard| shard.facts as i64));
        let noise = PyArray1::from_iter(py, shards.iter().map(|shard| shard.noise));
        (rows, facts, noise).into_bound_py_any(py)
    }

    fn recall(&self, cue: &Bound<'_, PyAny>, force: bool) -> PyResult<Option<Match>> {
        self.rank_one(cue, Ask { limit: 1, force }).map(Match::best)
    }

    fn top(
        &self,
        cue: &Bound<'_, PyAny>,
        #[pyo3(from_py_with = scalars::k)] k: usize,
        force: bool,
    ) -> PyResult<Vec<Match>> {
        self.rank_one(cue, Ask { limit: k, force }).map(Match::all)
    }

    fn recall_many(&self, cues: &Bound<'_, PyAny>, force: bool) -> PyResult<Matches> {
        let (py, cues, ask) = (cues.py(), self.many_keys(cues, "cues")?, Ask { limit: 1, force });
        self.fetch(py, need(&cues, ask))?;
        Matches::gather(py, cues.count(), |slice| {
            self.core.read(py, SLOW, |core| core.rank(&cues, slice, ask))
        })
    }

    fn insert(&self, key: &Bound<'_, PyAny>, value: &Bound<'_, PyAny>) -> PyResult<()> {
        self.add(key.py(), self.one_key(key)?, vec![scalars::atom(value)?])
    }

    fn insert_many(&self, keys: &Bound<'_, PyAny>, values: &Bound<'_, PyAny>) -> PyResult<()> {
        let (py, keys, values) =
            (keys.py(), self.many_keys(keys, "keys")?, batch::atoms(values, "values")?);
        batch::check_paired(keys.count(), values.len())?;
        self.add(py, keys, values)
    }

    fn remove(&self, key: &Bound<'_, PyAny>, value: &Bound<'_, PyAny>) -> PyResult<()> {
        self.take_away(key.py(), self.one_key(key)?, scalars::atom(value)?)
    }

    fn merge(&self, py: Python<'_>, other: &Self) -> PyResult<()> {
        self.add_all_of(py, other)
    }

    fn get<'py>(&self, key: &Bound<'py, PyAny>) -> PyResult<Option<Bound<'py, PyAny>>> {
        let (py, key) = (key.py(), encoder::key(self.settings.encoder(), key)?);
        let value =
            self.read(py, Need::Key(&key), 0, |core| Ok(core.growing()?.get(&key).cloned()))?;
        value.map(|value| scalars::to_python(py, value.view())).transpose()
    }

    fn contains(&self, key: &Bound<'_, PyAny>) -> PyResult<bool> {
        let (py, key) = (key.py(), encoder::key(self.settings.encoder(), key)?);
        self.read(py, Need::Key(&key), 0, |core| Ok(core.growing()?.contains(&key)))
    }

    fn set(&self, key: &Bound<'_, PyAny>, value: &Bound<'_, PyAny>) -> PyResult<()> {
        let (py, key, value) =
            (key.py(), encoder::key(self.settings.encoder(), key)?, scalars::atom(value)?);
        self.core.write(py, 0, |core| core.growing_mut()?.set(key, value)).raise()
    }

    fn delete(&self, key: &Bound<'_, PyAny>) -> PyResult<()> {
        let canonical = encoder::key(self.settings.encoder(), key)?;
        if self.core.write(key.py(), 0, |core| core.growing_mut()?.delete(&canonical)).raise()? {
            return Ok(());
        }
        Err(PyKeyError::new_err((key.clone().unbind(),)))
    }

    /// A (key, value) pair for every copy of every fact, or only the distinct keys.
    fn items<'py>(&self, py: Python<'py>, keys_only: bool) -> PyResult<Vec<Bound<'py, PyAny>>> {
        let mut facts =
            self.read(py, Need::All, SLOW, |core| core.growing().map(Growing::facts))?;
        let key_of = |fact: &Fact| encoder::key_to_python(py, self.settings.encoder(), &fact.key);
        if keys_only {
            facts.dedup_by(|a, b| a.key == b.key);
            return facts.iter().map(key_of).collect();
        }
        let mut items = reserve(facts.iter().map(|fact| fact.count as usize).sum())?;
        for fact in &facts {
            let pair = (key_of(fact)?, scalars::to_python(py, fact.value.view())?);
            items.extend(std::iter::repeat_n(pair.into_bound_py_any(py)?, fact.count as usize));
        }
        Ok(items)
    }

    fn correct(
        &self,
        key: &Bound<'_, PyAny>,
        value: &Bound<'_, PyAny>,
        old: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<()> {
        self.replace(
            key.py(),
            self.one_key(key)?,
            scalars::atom(value)?,
            old.map(scalars::atom).transpose()?,
        )
    }

    fn capacity(&self, py: Python<'_>) -> PyResult<u64> {
        self.core.read(py, 0, |core| Ok(core.holographic()?.capacity(false))).raise()
    }

    fn field(&self, py: Python<'_>) -> PyResult<Field> {
        self.core.read(py, 0, |core| Ok(Field(core.holographic()?.field().clone()))).raise()
    }

    fn codebook(&self, py: Python<'_>) -> PyResult<Codebook> {
        self.core.read(py, 0, |core| Ok(core.holographic()?.book()?.clone().into())).raise()
    }

    fn with_field(&self, py: Python<'_>, field: &Field) -> PyResult<Self> {
        let frozen = self.core.read(py, 0, |core| core.holographic()?.with_field(field.0.clone()));
        Ok(Core::Holographic(frozen.raise()?).into())
    }
}

impl Memory {
    fn one_key(&self, key: &Bound<'_, PyAny>) -> PyResult<Keys> {
        match key.cast::<PhaseVector>().map(Bound::get) {
            Ok(vector) if self.kind != Kind::Growing && vector.single => {
                Ok(Keys::Vectors(vector.phases.clone()))
            }
            Ok(_) if self.kind != Kind::Growing => Err(PyValueError::new_err(
                "expected one vector; for a batch use insert_many or recall_many",
            )),
            _ => Ok(Keys::Plain(vec![encoder::key(self.settings.encoder(), key)?])),
        }
    }

    fn many_keys(&self, keys: &Bound<'_, PyAny>, name: &str) -> PyResult<Keys> {
        if self.kind != Kind::Growing {
            if keys.cast::<PhaseVector>().is_ok_and(|vector| vector.get().single) {
                return Err(PyValueError::new_err(
                    "expected a batch; for one vector use insert or recall",
                ));
            }
            // Only its first item tells whether an iterator gives vectors.
            if keys.is_instance_of::<PyIterator>() {
                return self.many_keys(&keys.py().get_type::<PyList>().call1((keys,))?, name);
            }
            let is_list = keys.is_instance_of::<PyList>() || keys.is_instance_of::<PyTuple>();
            let first = if is_list { keys.get_item(0).ok() } else { None };
            if first.as_ref().unwrap_or(keys).is_instance_of::<PhaseVector>() {
                return Ok(Keys::Vectors(PhaseVector::stack(keys)?.phases));
            }
        }
        encoder::keys(self.settings.encoder(), keys, name).map(Keys::Plain)
    }

    fn rank_one(&self, cue: &Bound<'_, PyAny>, ask: Ask) -> PyResult<Ranking> {
        let (py, cue) = (cue.py(), self.one_key(cue)?);
        let (work, is_whole) = self.core.read(py, 0, |core| (core.recall_work(), core.is_whole()));
        if !is_whole {
            self.fetch(py, need(&cue, ask))?;
        }
        Ok(self.core.read(py, work, |core| core.rank(&cue, 0..1, ask)).raise()?.remove(0))
    }

    /// Reads from the file, if there is one, the pages that a call needs.
    fn fetch(&self, py: Python<'_>, need: Need<'_>) -> PyResult<()> {
        if self.core.read(py, 0, Core::is_whole) {
            return Ok(());
        }
        self.core.write(py, 0, |core| core.fetch(need)).raise()
    }

    fn read<T: Send>(
        &self,
        py: Python<'_>,
        need: Need<'_>,
        work: usize,
        job: impl FnOnce(&Core) -> warm_core::Result<T> + Send,
    ) -> PyResult<T> {
        self.fetch(py, need)?;
        self.core.read(py, work, job).raise()
    }
}

fn need(cues: &Keys, ask: Ask) -> Need<'_> {
    if let Keys::Plain(cues) = cues { Need::Cues(cues, ask) } else { Need::All }
}
