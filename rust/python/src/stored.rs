//! What every structure that goes into a file has in common.

use std::sync::Arc;

use pyo3::prelude::*;
use warm_core::hash::hex;
use warm_core::memory::{Kind, Memory as Core, Need};

use crate::classifier::Classifier;
use crate::coded::Coded;
use crate::error::Raise;
use crate::memory::Memory;
use crate::mnemonic::Mnemonics;
use crate::sparse::filter::Filter;
use crate::work::{SLOW, Shared};

#[pyclass(frozen, subclass, module = "warm._core")]
pub struct Stored {
    pub core: Arc<Shared<Core>>,
    kind: Kind,
}

#[pymethods]
impl Stored {
    #[getter]
    fn kind(&self) -> u8 {
        self.kind as u8
    }

    fn total(&self, py: Python<'_>) -> u64 {
        self.core.read(py, 0, Core::total)
    }

    fn nbytes(&self, py: Python<'_>) -> PyResult<usize> {
        self.core.fetch(py, Need::All)?;
        Ok(self.core.read(py, SLOW, Core::nbytes))
    }

    fn digest(&self, py: Python<'_>) -> PyResult<String> {
        Ok(hex(&self.core.read(py, SLOW, Core::digest).raise()?))
    }
}

impl Stored {
    /// `core` as the subclass that has the methods of its kind.
    pub fn view(py: Python<'_>, core: impl Into<Arc<Core>>) -> PyResult<Py<Self>> {
        let core: Arc<Core> = core.into();
        let (shared, kind) = (Arc::new(Shared::new(core.clone())), core.kind());
        let base = PyClassInitializer::from(Self { core: shared.clone(), kind });
        let view = match &*core {
            Core::Coded(store) => {
                Bound::new(py, base.add_subclass(Coded(store.clone())))?.into_super()
            }
            Core::Filter(filter) => {
                let filter = Filter::over(shared, *filter.layout());
                Bound::new(py, base.add_subclass(filter))?.into_super()
            }
            Core::Mnemonics(mnemonics) => {
                let mnemonics = Mnemonics::over(shared, mnemonics.design().clone());
                Bound::new(py, base.add_subclass(mnemonics))?.into_super()
            }
            Core::Classifier(_) => {
                Bound::new(py, base.add_subclass(Classifier(shared)))?.into_super()
            }
            _ => {
                let memory = Memory::over(shared, core.settings().raise()?.clone(), kind);
                Bound::new(py, base.add_subclass(memory))?.into_super()
            }
        };
        Ok(view.unbind())
    }
}

impl Shared<Core> {
    /// Reads from the file, if there is one, the pages that a call needs.
    pub fn fetch(&self, py: Python<'_>, need: Need<'_>) -> PyResult<()> {
        if self.read(py, 0, Core::is_whole) {
            return Ok(());
        }
        self.write(py, 0, |core| core.fetch(need)).raise()
    }
}
