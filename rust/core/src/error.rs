//! Everything that can go wrong. Each message names the value at fault and the remedy.

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The right kind of argument with an unusable value or shape.
    #[error("{0}")]
    Invalid(String),
    /// The wrong kind of argument.
    #[error("{0}")]
    WrongKind(String),
    /// A fact that is not in the memory.
    #[error("{0}")]
    Missing(String),
    /// A result that would not fit its integer type.
    #[error("{0}")]
    Overflow(String),
    #[error("cannot allocate {0} bytes; use a smaller batch or dim")]
    Allocation(u128),
    /// Stored bytes that are malformed or fail a hash.
    #[error("{0}")]
    Damaged(String),
    /// The failure of a caller's own source or sink.
    #[error(transparent)]
    Caller(Box<dyn std::error::Error + Send + Sync>),
}

/// Whatever is wrong with stored bytes is damage.
pub(crate) fn damage_in(place: &str, error: Error) -> Error {
    match error {
        Error::Allocation(_) | Error::Caller(_) => error,
        _ => Error::Damaged(format!("cannot read {place}: {error}")),
    }
}

pub type Result<T> = std::result::Result<T, Error>;

/// Returns the given kind of error, with a formatted message, unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $kind:ident, $($message:tt)+) => {{
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::$kind(format!($($message)+)));
        }
    }};
}
pub(crate) use ensure;
