//! What `warm.store` and `warm.distributed` do with a memory: its entries and pages, in and out.

use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyBytes, PyIterator};
use warm_core::hash::{Hash, hash};
use warm_core::memory::{self, Growing, Keys, Memory as Core, Need, Page, Source};
use warm_core::{Error, Result};

use crate::error::{Raise, callback};
use crate::memory::Memory;
use crate::scalars;
use crate::sparse::filter::Filter;
use crate::stored::Stored;
use crate::work::{self, SLOW};

/// BLAKE3 of `parts`, end to end, under one of the specification's purposes.
#[pyfunction]
#[pyo3(signature = (purpose, *parts))]
pub fn blake3(py: Python<'_>, purpose: &str, parts: Vec<PyBackedBytes>) -> Hash {
    let parts: Vec<&[u8]> = parts.iter().map(AsRef::as_ref).collect();
    work::run(py, parts.iter().map(|part| part.len()).sum(), || hash(purpose, &parts))
}

#[pyclass(frozen, module = "warm._core")]
pub struct Storage {
    #[pyo3(get)]
    memory: Py<Stored>,
}

/// A record: its entry's number, whether it adds, the value and the count.
type Event<'py> = (usize, bool, Option<Bound<'py, PyAny>>, u64);

/// Calls `sink(hash, body)`.
fn page_sink(sink: &Py<PyAny>) -> impl FnMut(Page<'_>) -> Result<()> {
    |page| callback(|py| sink.call1(py, (page.hash, PyBytes::new(py, page.body))).map(drop))
}

#[pymethods]
impl Storage {
    #[new]
    fn new(memory: Py<Stored>) -> Self {
        Self { memory }
    }

    /// For a new, empty memory with these stored settings.
    #[staticmethod]
    fn empty(py: Python<'_>, settings: &[u8]) -> PyResult<Self> {
        let core = work::run(py, settings.len(), || Core::empty(settings)).raise()?;
        Ok(Self::new(Stored::view(py, core)?))
    }

    fn settings(&self, py: Python<'_>) -> Vec<u8> {
        self.memory.get().core.read(py, 0, Core::pack_settings)
    }

    /// A copy of all of the memory as it is now, which costs nothing until one of them changes.
    fn snapshot(&self, py: Python<'_>) -> PyResult<Py<Stored>> {
        Stored::view(py, self.whole(py)?)
    }

    /// Gives `on_entry` a journal of the present contents, and `on_page` the pages of the same
    /// contents, root last. Either may be None.
    fn export(
        &self,
        py: Python<'_>,
        on_entry: Option<Py<PyAny>>,
        on_page: Option<Py<PyAny>>,
    ) -> PyResult<()> {
        self.on_whole(py, |core| {
            if let Some(sink) = &on_entry {
                core.entries(&mut |entry| callback(|py| sink.call1(py, (entry,)).map(drop)))?;
            }
            on_page.iter().try_for_each(|sink| core.pages(false, &mut page_sink(sink)).map(drop))
        })
    }

    /// Applies an entry. Returns how many records it has, and whether any is of a snapshot.
    fn replay(&self, py: Python<'_>, entry: &[u8], place: &str) -> PyResult<(usize, bool)> {
        self.write(py, entry.len() * 64, |core| core.replay(entry, place))
    }

    /// Starts the memory again from a root page. `source(hash)` gives the others when needed.
    fn attach(&self, py: Python<'_>, root: &[u8], source: Py<PyAny>) -> PyResult<()> {
        let read = move |hash: &Hash| {
            callback(|py| Ok(source.call1(py, (*hash,))?.extract::<&[u8]>(py)?.to_vec()))
        };
        self.write(py, 0, |core| core.attach(root, Source(Arc::new(read))))
    }

    /// Reads all the pages that are left, and forgets their source.
    fn detach(&self, py: Python<'_>) -> PyResult<()> {
        self.write(py, 0, Core::detach)
    }

    /// Reads the strengths from the whole `journal`, unless the memory has them or needs none.
    fn restore_upkeep(&self, py: Python<'_>, journal: Py<PyIterator>) -> PyResult<()> {
        let core = &self.memory.get().core;
        let lacking = |core: &Core| {
            core.growing()
                .ok()
                .filter(|tree| !tree.has_upkeep())
                .map(|tree| tree.settings().clone())
        };
        let Some(settings) = core.read(py, 0, lacking) else { return Ok(()) };
        let mut next_entry = || {
            callback(|py| {
                let entry = journal.bind(py).clone().next().transpose()?;
                entry
                    .map(|entry| entry.extract::<&[u8]>().map(<[u8]>::to_vec).map_err(PyErr::from))
                    .transpose()
            })
        };
        let upkeep = Growing::read_upkeep(settings.encoder(), &mut next_entry).raise()?;
        self.write(py, 0, |core| core.growing_mut().map(|tree| tree.restore_upkeep(upkeep)))
    }

    fn starts_filled(&self, py: Python<'_>) -> bool {
        self.memory.get().core.read(py, 0, Core::starts_filled)
    }

    fn is_whole(&self, py: Python<'_>) -> bool {
        self.memory.get().core.read(py, 0, Core::is_whole)
    }

    /// The entries, and the number of records, for the writes since the last call.
    /// The first call starts the log.
    fn take_log(&self, py: Python<'_>) -> PyResult<(Vec<Vec<u8>>, usize)> {
        let log = self.write(py, 0, |core| Ok(core.swap_log(Some(Default::default()))))?;
        Ok(log.map(|log| (log.entries, log.records)).unwrap_or_default())
    }

    /// The pages, besides the root, that the next `checkpoint` replaces.
    fn take_outdated(&self, py: Python<'_>) -> PyResult<Vec<Hash>> {
        self.write(py, 0, Core::take_outdated)
    }

    /// Gives `on_page` the pages that the file lacks, and returns the root's hash.
    fn checkpoint(&self, py: Python<'_>, on_page: Py<PyAny>) -> PyResult<Hash> {
        self.write(py, SLOW, |core| {
            let written = core.pages(true, &mut page_sink(&on_page))?;
            let root = written.root;
            core.note_filed(written);
            Ok(root)
        })
    }

    /// Folds every page and compares it with `stored(hash)`, which may be None.
    /// Returns the root's hash, and the number of pages and of shards.
    fn compare(&self, py: Python<'_>, stored: Py<PyAny>) -> PyResult<(Hash, usize, usize)> {
        self.on_whole(py, |core| {
            let (mut pages, mut shards) = (0, 0);
            let written = core.pages(false, &mut |page| {
                (pages, shards) = (pages + 1, shards + page.shards.len());
                let fault =
                    callback(|py| Ok(page.fault_in(stored.call1(py, (page.hash,))?.extract(py)?)))?;
                fault.map_or(Ok(()), |fault| Err(Error::Damaged(fault)))
            })?;
            Ok((written.root, pages, shards))
        })
    }

    /// The records of `key` in `entries`.
    fn history<'py>(
        &self,
        key: &Bound<'py, PyAny>,
        entries: &Bound<'py, PyAny>,
    ) -> PyResult<Vec<Event<'py>>> {
        let (py, mut events) = (key.py(), Vec::new());
        let (key, is_vector) = match self.memory.bind(py).cast::<Filter>() {
            Ok(filter) => filter.get().journal_key(key)?,
            Err(_) => {
                let key = self.memory.bind(py).cast::<Memory>()?.get().one_key(key)?;
                (key.bytes(0).to_vec(), matches!(key, Keys::Vectors(_)))
            }
        };
        for (entry, number) in entries.try_iter()?.zip(1..) {
            for (adds, value, count) in
                memory::history(entry?.extract()?, &key, is_vector).raise()?
            {
                let value = value.map(|value| scalars::to_python(py, value.view())).transpose()?;
                events.push((number, adds, value, count));
            }
        }
        Ok(events)
    }

    fn landmarks(&self, py: Python<'_>, step: usize) -> PyResult<Vec<Vec<u8>>> {
        self.on_whole(py, |core| Ok(core.growing()?.landmarks(step)))
    }

    fn split(&self, py: Python<'_>, bounds: Vec<Vec<u8>>) -> PyResult<Vec<Vec<Vec<u8>>>> {
        self.on_whole(py, |core| core.growing()?.split(&bounds))
    }

    fn inner_pages(&self, py: Python<'_>, on_page: Py<PyAny>) -> PyResult<Vec<u8>> {
        self.on_whole(py, |core| core.growing()?.inner_pages(&mut page_sink(&on_page)))
    }
}

impl Storage {
    fn write<T: Send>(
        &self,
        py: Python<'_>,
        work: usize,
        job: impl FnOnce(&mut Core) -> Result<T> + Send,
    ) -> PyResult<T> {
        self.memory.get().core.write(py, work, job).raise()
    }

    /// Runs `job` on all of the memory as it is now, holding neither its lock nor the GIL.
    fn on_whole<T: Send>(
        &self,
        py: Python<'_>,
        job: impl FnOnce(&Core) -> Result<T> + Send,
    ) -> PyResult<T> {
        let core = self.whole(py)?;
        py.detach(|| job(&core)).raise()
    }

    fn whole(&self, py: Python<'_>) -> PyResult<Arc<Core>> {
        self.memory.get().core.fetch(py, Need::All)?;
        Ok(self.memory.get().core.snapshot(py))
    }
}
