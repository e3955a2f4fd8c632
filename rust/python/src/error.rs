//! The one place where the core's errors become Python's.

use pyo3::exceptions::{
    PyException, PyKeyError, PyMemoryError, PyOverflowError, PyTypeError, PyUserWarning,
    PyValueError,
};
use pyo3::{create_exception, prelude::*};
use warm_core::Error;

create_exception!(warm, StoreError, PyException, "A file could not be written or read.");
create_exception!(warm, VerificationError, StoreError, "A file is damaged, or not as expected.");
create_exception!(warm, CapacityWarning, PyUserWarning, "A memory is too full to answer well.");

pub trait Raise<T> {
    fn raise(self) -> PyResult<T>;
}

impl<T> Raise<T> for warm_core::Result<T> {
    #[inline]
    fn raise(self) -> PyResult<T> {
        self.map_err(|error| {
            let message = error.to_string();
            match error {
                Error::Invalid(_) => PyValueError::new_err(message),
                Error::WrongKind(_) => PyTypeError::new_err(message),
                Error::Missing(_) => PyKeyError::new_err(message),
                Error::Overflow(_) => PyOverflowError::new_err(message),
                Error::Allocation(_) => PyMemoryError::new_err(message),
                Error::Damaged(_) => VerificationError::new_err(message),
                Error::Caller(error) => *error.downcast().expect("only `callback` makes these"),
            }
        })
    }
}

/// Runs Python code on the core's behalf. Its exception comes back out of `raise` unchanged.
pub fn callback<T>(job: impl FnOnce(Python<'_>) -> PyResult<T>) -> warm_core::Result<T> {
    Python::attach(job).map_err(|error| Error::Caller(Box::new(error)))
}

/// A `TypeError` that says what was wanted and names the type of what was given.
pub fn wrong_type(wanted: &str, given: &Bound<'_, PyAny>) -> PyErr {
    let name = given.get_type().name().map_or_else(|_| "this".into(), |name| name.to_string());
    PyTypeError::new_err(format!("{wanted}, not {}", if given.is_none() { "None" } else { &name }))
}

/// An empty list with room for `len` items, where the caller chose `len`.
pub fn reserve<T>(len: usize) -> PyResult<Vec<T>> {
    warm_core::buffer::reserve(len as u128).raise()
}
