//! The native half of `warm.sparse`.

pub mod book;
pub mod field;
pub mod filter;
pub mod kinds;
pub mod vectors;
pub mod verbs;
