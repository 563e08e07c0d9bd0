//! Pinion's ends of a command's standard streams.

use tokio::io::{AsyncRead, AsyncWrite};

pub type Reader = Box<dyn AsyncRead + Send + Sync + Unpin>;
pub type Writer = Box<dyn AsyncWrite + Send + Sync + Unpin>;

pub(super) struct Streams {
    pub stdin: Writer,
    pub stdout: Reader,
    pub stderr: Reader,
}
