//! A supervised program whose streams belong to the caller.

use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::os::Tree;
use super::streams::{Reader, Streams, Writer};
use crate::outcome::End;

/// Take the streams that you need, and keep reading both outputs or drop them. Dropping the child
/// ends its tree.
pub struct Child {
    pub stdin: Option<Writer>,
    pub stdout: Option<Reader>,
    pub stderr: Option<Reader>,
    /// Closed once the last process has gone.
    end: watch::Receiver<Option<End>>,
    stop: CancellationToken,
}

impl Child {
    /// The future must be spawned.
    pub(super) fn new(
        mut tree: Tree,
        streams: Streams,
        stop: CancellationToken,
    ) -> (Self, impl Future<Output = ()>) {
        let Streams { stdin, stdout, stderr } = streams;
        let (ended, end) = watch::channel(None);
        let child = Self {
            stdin: Some(stdin),
            stdout: Some(stdout),
            stderr: Some(stderr),
            end,
            stop: stop.clone(),
        };
        let follow = async move {
            while let Some(Some(report)) = stop.run_until_cancelled(tree.next()).await {
                ended.send_replace(Some(report.end));
            }
            tree.end().await;
            while tree.next().await.is_some() {}
        };
        (child, follow)
    }

    /// Waits for the program itself. What it started runs on until the child is stopped or dropped.
    pub async fn wait(&self) -> End {
        match self.end.clone().wait_for(Option::is_some).await {
            Ok(end) => end.unwrap_or(End::Cancelled),
            Err(_) => End::Cancelled,
        }
    }

    /// Ends the whole tree, and waits until it is gone.
    pub async fn stop(&self) {
        self.stop.cancel();
        let mut end = self.end.clone();
        while end.changed().await.is_ok() {}
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.stop.cancel();
    }
}
