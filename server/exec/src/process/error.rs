//! Why a command did not start.

/// Why a command did not start, or could not be written to.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the folder {} is gone or never existed; run the command in a folder that exists", .0.display())]
    NoFolder(std::path::PathBuf),
    #[error("{} is a file, not a folder; run the command in a folder", .0.display())]
    NotAFolder(std::path::PathBuf),
    #[error("the command could not start: {0}")]
    Start(String),
    #[error("{0} commands are already running in the background; stop one first")]
    TooMany(usize),
    #[error("the process is not reading its input")]
    NotReading,
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::Start(error.to_string())
    }
}
