//! Requests to stop, from the keyboard or the operating system.

use pinion_agent::{Error, Result};

/// Ctrl+C, and on Unix the signals by which a supervisor or a closing terminal asks for the same.
/// Once one is made, none of them ends the process by itself any more.
pub struct Interrupts(Vec<platform::Signal>);

impl Interrupts {
    pub fn listen() -> Result<Interrupts> {
        platform::listen().map(Interrupts).map_err(Error::failed)
    }

    pub async fn next(&mut self) {
        futures_util::future::select_all(self.0.iter_mut().map(|signal| Box::pin(signal.recv())))
            .await;
    }

    /// The outcome of `work`, or nothing if an interrupt comes first.
    pub async fn race<T>(&mut self, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            () = self.next() => None,
            outcome = work => Some(outcome),
        }
    }
}

#[cfg(unix)]
mod platform {
    pub use tokio::signal::unix::Signal;
    use tokio::signal::unix::{SignalKind, signal};

    pub fn listen() -> std::io::Result<Vec<Signal>> {
        let hangup = (!ignores_hangups()).then(SignalKind::hangup);
        [SignalKind::interrupt(), SignalKind::terminate()]
            .into_iter()
            .chain(hangup)
            .map(signal)
            .collect()
    }

    /// As under `nohup`, which a handler of our own would undo.
    fn ignores_hangups() -> bool {
        // SAFETY: zeroes are a valid `sigaction`, and with no new action the call only fills it in.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(libc::SIGHUP, std::ptr::null(), &mut action) == 0
                && action.sa_sigaction == libc::SIG_IGN
        }
    }
}

#[cfg(windows)]
mod platform {
    pub use tokio::signal::windows::CtrlC as Signal;

    pub fn listen() -> std::io::Result<Vec<Signal>> {
        Ok(vec![tokio::signal::windows::ctrl_c()?])
    }
}
