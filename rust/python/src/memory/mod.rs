//! The native half of every memory. The classes in `warm.memory` show the methods that apply.

mod writes;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use numpy::PyArray1;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyKeyError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyIterator, PyList, PyTuple};
use warm_core::encode;
use warm_core::evidence::{Ask, Ranking};
use warm_core::memory::{Fact, Growing, Holographic, Keys, Kind, Memory as Core, Need, Settings};
use warm_core::spread::Spread;

use crate::codebook::Codebook;
use crate::encoder::{self, Encoder};
use crate::error::{Raise, reserve};
use crate::field::Field;
use crate::matches::{Decoded, Match, Matches};
use crate::stored::Stored;
use crate::vector::PhaseVector;
use crate::work::{self, SLOW, Shared};
use crate::{arrays, batch, scalars};

#[pyclass(frozen, extends = Stored, module = "warm._core")]
pub struct Memory {
    pub core: Arc<Shared<Core>>,
    // These never change, so they are read without the lock.
    pub settings: Arc<Settings>,
    kind: Kind,
    warned: AtomicBool,
}

#[pymethods]
impl Memory {
    #[staticmethod]
    fn growing(py: Python<'_>, settings: SettingsTuple<'_>) -> PyResult<Py<Stored>> {
        Stored::view(py, Core::Growing(Growing::new(to_settings(settings)?).raise()?))
    }

    #[staticmethod]
    fn holographic(
        py: Python<'_>,
        settings: SettingsTuple<'_>,
        values: Option<&Codebook>,
        ladder_db: &Bound<'_, PyAny>,
        #[pyo3(from_py_with = scalars::coupling)] coupling: usize,
    ) -> PyResult<Py<Stored>> {
        let spread = Spread::new(scalars::float("ladder_db", ladder_db)?, coupling).raise()?;
        let memory =
            Holographic::new(to_settings(settings)?, values.map(|book| book.inner.clone()), spread);
        Stored::view(py, Core::Holographic(memory.raise()?))
    }

    /// A memory that is fitted to these facts, and how many it reads wrongly.
    #[staticmethod]
    fn solve(
        settings: SettingsTuple<'_>,
        keys: &Bound<'_, PyAny>,
        values: &Bound<'_, PyAny>,
    ) -> PyResult<(Py<Stored>, usize)> {
        let (py, settings) = (keys.py(), to_settings(settings)?);
        let keys = keys_or_vectors(settings.encoder(), keys, "keys")?;
        let values = batch::atoms(values, "values")?;
        batch::check_paired(keys.count(), values.len())?;
        let solve = || Holographic::solve(settings, &keys, &values, &mut work::watch());
        let (memory, wrong) = py.detach(solve).raise()?;
        Ok((Stored::view(py, Core::Holographic(memory))?, wrong))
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
        self.core.fetch(py, need(&cues, ask))?;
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
        if !keys_only {
            return self.pairs(py, &facts);
        }
        facts.dedup_by(|a, b| a.key == b.key);
        facts
            .iter()
            .map(|fact| encoder::key_to_python(py, self.settings.encoder(), &fact.key))
            .collect()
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

    fn decode(
        &self,
        keys: &Bound<'_, PyAny>,
        erased: Option<&Bound<'_, PyAny>>,
        force: bool,
    ) -> PyResult<Py<Decoded>> {
        let (py, keys) = (keys.py(), self.many_keys(keys, "keys")?);
        let erased = erased.map(arrays::mask).transpose()?;
        let core = self.core.snapshot(py);
        let decode =
            || core.holographic()?.decode(&keys, erased.as_deref(), force, &mut work::watch());
        Decoded::of(py, py.detach(decode).raise()?)
    }

    /// The ladder's span in dB, the blocks of coupling, and whether the field was solved for.
    fn design(&self, py: Python<'_>) -> PyResult<(f64, usize, bool)> {
        self.one_field(py, |holo| {
            Ok((holo.spread().ladder_db(), holo.spread().blocks(), holo.is_solved()))
        })
    }

    fn capacity(&self, py: Python<'_>) -> PyResult<u64> {
        self.one_field(py, |holo| Ok(holo.capacity(false)))
    }

    fn bits(&self, py: Python<'_>) -> PyResult<u32> {
        self.one_field(py, |holo| Ok(holo.bits()))
    }

    fn field(&self, py: Python<'_>) -> PyResult<Field> {
        self.one_field(py, |holo| Ok(Field(holo.field().into_owned())))
    }

    fn codebook(&self, py: Python<'_>) -> PyResult<Codebook> {
        self.one_field(py, |holo| Ok(holo.book()?.clone().into()))
    }

    fn with_field(&self, py: Python<'_>, field: &Field) -> PyResult<Py<Stored>> {
        let frozen = self.one_field(py, |holo| holo.with_field(field.0.clone()))?;
        Stored::view(py, Core::Holographic(frozen))
    }

    fn quantize(
        &self,
        py: Python<'_>,
        #[pyo3(from_py_with = scalars::bits)] bits: usize,
    ) -> PyResult<Py<Stored>> {
        Stored::view(py, Core::Holographic(self.one_field(py, |holo| holo.quantize(bits))?))
    }
}

/// An encoder, dim, seed, error rate and least score, as Python gives them.
type SettingsTuple<'py> = (
    PyRef<'py, Encoder>,
    Bound<'py, PyAny>,
    Bound<'py, PyAny>,
    Bound<'py, PyAny>,
    Option<Bound<'py, PyAny>>,
);

fn to_settings(
    (encoder, dim, seed, error_rate, min_score): SettingsTuple<'_>,
) -> PyResult<Settings> {
    let (dim, seed) = (scalars::dim(&dim)?, scalars::seed(&seed)?);
    let error_rate = scalars::float("error_rate", &error_rate)?;
    let min_score = min_score.map(|score| scalars::float("min_score", &score)).transpose()?;
    let embedder = encoder.embedder(encoder.py(), dim, seed)?;
    Settings::sharing((*embedder).clone(), error_rate, min_score).raise()
}

impl Memory {
    pub fn over(core: Arc<Shared<Core>>, settings: Arc<Settings>, kind: Kind) -> Self {
        Self { core, settings, kind, warned: AtomicBool::new(false) }
    }

    /// A (key, value) tuple for each copy of each fact.
    pub fn pairs<'py>(&self, py: Python<'py>, facts: &[Fact]) -> PyResult<Vec<Bound<'py, PyAny>>> {
        let mut pairs = reserve(facts.iter().map(|fact| fact.count as usize).sum())?;
        for fact in facts {
            let key = encoder::key_to_python(py, self.settings.encoder(), &fact.key)?;
            let pair = (key, scalars::to_python(py, fact.value.view())?);
            pairs.extend(std::iter::repeat_n(pair.into_bound_py_any(py)?, fact.count as usize));
        }
        Ok(pairs)
    }

    fn one_field<T: Send>(
        &self,
        py: Python<'_>,
        job: impl FnOnce(&Holographic) -> warm_core::Result<T> + Send,
    ) -> PyResult<T> {
        self.core.read(py, 0, |core| job(core.holographic()?)).raise()
    }

    pub fn one_key(&self, key: &Bound<'_, PyAny>) -> PyResult<Keys> {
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
        if self.kind == Kind::Growing {
            return encoder::keys(self.settings.encoder(), keys, name).map(Keys::Plain);
        }
        keys_or_vectors(self.settings.encoder(), keys, name)
    }

    fn rank_one(&self, cue: &Bound<'_, PyAny>, ask: Ask) -> PyResult<Ranking> {
        let (py, cue) = (cue.py(), self.one_key(cue)?);
        let (work, is_whole) = self.core.read(py, 0, |core| (core.recall_work(), core.is_whole()));
        if !is_whole {
            self.core.fetch(py, need(&cue, ask))?;
        }
        Ok(self.core.read(py, work, |core| core.rank(&cue, 0..1, ask)).raise()?.remove(0))
    }

    fn read<T: Send>(
        &self,
        py: Python<'_>,
        need: Need<'_>,
        work: usize,
        job: impl FnOnce(&Core) -> warm_core::Result<T> + Send,
    ) -> PyResult<T> {
        self.core.fetch(py, need)?;
        self.core.read(py, work, job).raise()
    }
}

fn keys_or_vectors(
    encoder: &encode::Encoder,
    keys: &Bound<'_, PyAny>,
    name: &str,
) -> PyResult<Keys> {
    if keys.cast::<PhaseVector>().is_ok_and(|vector| vector.get().single) {
        return Err(PyValueError::new_err("expected a batch; for one vector use insert or recall"));
    }
    // Only its first item tells whether an iterator gives vectors.
    if keys.is_instance_of::<PyIterator>() {
        return keys_or_vectors(encoder, &keys.py().get_type::<PyList>().call1((keys,))?, name);
    }
    let is_list = keys.is_instance_of::<PyList>() || keys.is_instance_of::<PyTuple>();
    let first = if is_list { keys.get_item(0).ok() } else { None };
    if first.as_ref().unwrap_or(keys).is_instance_of::<PhaseVector>() {
        return Ok(Keys::Vectors(PhaseVector::stack(keys)?.phases));
    }
    encoder::keys(encoder, keys, name).map(Keys::Plain)
}

fn need(cues: &Keys, ask: Ask) -> Need<'_> {
    if let Keys::Plain(cues) = cues { Need::Cues(cues, ask) } else { Need::All }
}
