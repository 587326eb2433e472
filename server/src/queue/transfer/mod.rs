//! Export, and import. A file is read, checked and untangled before any transaction begins.

pub(crate) mod export;
mod file;
pub(crate) mod import;
mod matching;
mod tangles;

pub(crate) use file::File;
