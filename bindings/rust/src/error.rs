//! The one type of error.

use std::{fmt, io, sync::PoisonError};

#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// A bad option or argument.
    Invalid(String),
    /// Its kind tells a missing file or process from a missing permission, and so on.
    IoError(io::Error),
    /// What [`Error::new`] makes.
    AdHoc(String),
}

pub type PyroscopeError = Error;
pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub fn new(message: &str) -> Self {
        Self::AdHoc(message.into())
    }

    pub(crate) fn of_library(code: i32, message: String) -> Self {
        let kind = match code {
            3 => return Self::Invalid(message),
            2 => io::ErrorKind::OutOfMemory,
            4 => io::ErrorKind::InvalidData,
            5 => io::ErrorKind::NotFound,
            6 => io::ErrorKind::PermissionDenied,
            7 => io::ErrorKind::Unsupported,
            _ => io::ErrorKind::Other,
        };
        Self::IoError(io::Error::new(kind, message))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Invalid(message) | Self::AdHoc(message) => f.write_str(message),
            Self::IoError(error) => error.fmt(f),
        }
    }
}

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::IoError(error)
    }
}

impl<T> From<PoisonError<T>> for Error {
    fn from(error: PoisonError<T>) -> Self {
        Self::AdHoc(error.to_string())
    }
}
