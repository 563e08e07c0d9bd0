//! Requests to stop, from the keyboard or the operating system.

use pinion_agent::{Error, Result};

/// Ctrl+C, and on Unix the signals by which a supervisor or a closing terminal asks for the same.
pub struct Interrupts {
    #[cfg(unix)]
    signals: Vec<tokio::signal::unix::Signal>,
    #[cfg(windows)]
    signals: Vec<tokio::signal::windows::CtrlC>,
}

impl Interrupts {
    pub fn listen() -> Result<Interrupts> {
        #[cfg(unix)]
        let signals = {
            use tokio::signal::unix::{SignalKind, signal};
            [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()].map(signal)
        };
        #[cfg(windows)]
        let signals = [tokio::signal::windows::ctrl_c()];
        Ok(Interrupts { signals: signals.into_iter().collect::<std::io::Result<_>>().map_err(Error::failed)? })
    }

    pub async fn next(&mut self) {
        futures_util::future::select_all(self.signals.iter_mut().map(|signal| Box::pin(signal.recv()))).await;
    }
}
