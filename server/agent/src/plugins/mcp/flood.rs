//! Cuts off a server that sends without end. The SDK starts a task for each message and queues each
//! answer, so its memory would grow with the flood.

use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use rmcp::RoleClient;
use rmcp::model::JsonRpcMessage;
use rmcp::service::{RxJsonRpcMessage, TxJsonRpcMessage};
use rmcp::transport::Transport;
use tokio::io::AsyncRead;
use tokio::sync::Notify;
use tokio_util::io::InspectReader;
use tokio_util::sync::CancellationToken;

/// A server may send this many at once, and a hundredth as many each second for ever.
const MAX_REQUESTS: f64 = 1_000.0;
const MAX_NOTIFICATIONS: f64 = 50_000.0;
const MAX_LINES: f64 = 100_000.0;
/// A long line counts once more for each this many bytes, and so does a request's long id.
const BYTES_PER_LINE: f64 = 4096.0;

/// What a connection tells its server.
#[derive(Default)]
pub(super) struct Signals {
    /// The lists should be read again.
    pub changed: Notify,
    /// What the server flooded us with. No connection is opened while this is set.
    pub flood: Mutex<Option<&'static str>>,
}

impl Signals {
    /// Why the server was cut off, if it was.
    pub fn flood_reason(&self) -> Option<String> {
        let what = (*self.flood.lock())?;
        Some(format!("it sent a flood of {what}, so it is left out"))
    }
}

/// A token bucket.
struct Allowance {
    most: f64,
    left: f64,
    refilled: Instant,
}

impl Allowance {
    fn of(most: f64) -> Allowance {
        Allowance { most, left: most, refilled: Instant::now() }
    }

    fn take(&mut self, amount: f64) -> bool {
        let since = std::mem::replace(&mut self.refilled, Instant::now());
        let earned = since.elapsed().as_secs_f64() * self.most / 100.0;
        self.left = self.most.min(self.left + earned) - amount;
        self.left >= 0.0
    }
}

/// Watches one connection.
#[derive(Clone)]
pub(super) struct FloodGuard {
    signals: Arc<Signals>,
    tripped: CancellationToken,
}

impl FloodGuard {
    pub fn new(signals: Arc<Signals>) -> FloodGuard {
        FloodGuard { signals, tripped: CancellationToken::new() }
    }

    fn trip(&self, what: &'static str) {
        self.signals.flood.lock().get_or_insert(what);
        self.tripped.cancel();
        self.signals.changed.notify_one();
    }

    /// Counts a program's raw output, since the SDK skips what is no message without telling us.
    pub fn output<R: AsyncRead + Unpin>(&self, output: R) -> impl AsyncRead + Unpin + use<R> {
        let guard = self.clone();
        let mut allowance = Allowance::of(MAX_LINES);
        InspectReader::new(output, move |bytes: &[u8]| {
            let lines = bytes.iter().filter(|byte| **byte == b'\n').count();
            if !allowance.take(lines as f64 + bytes.len() as f64 / BYTES_PER_LINE) {
                guard.trip("output");
            }
        })
    }

    pub fn transport<T>(self, inner: T) -> Guarded<T> {
        Guarded {
            inner,
            guard: self,
            requests: Allowance::of(MAX_REQUESTS),
            notifications: Allowance::of(MAX_NOTIFICATIONS),
        }
    }
}

/// A transport whose input ends at a flood.
pub(super) struct Guarded<T> {
    inner: T,
    guard: FloodGuard,
    requests: Allowance,
    notifications: Allowance,
}

impl<T: Transport<RoleClient>> Transport<RoleClient> for Guarded<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        item: TxJsonRpcMessage<RoleClient>,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        self.inner.send(item)
    }

    async fn receive(&mut self) -> Option<RxJsonRpcMessage<RoleClient>> {
        let message = self.guard.tripped.run_until_cancelled(self.inner.receive()).await??;
        let (is_allowed, what) = match &message {
            JsonRpcMessage::Request(request) => {
                // The id is kept until the server reads the answer.
                let id_bytes = request.id.to_string().len() as f64;
                (self.requests.take(1.0 + id_bytes / BYTES_PER_LINE), "requests")
            }
            JsonRpcMessage::Notification(_) => (self.notifications.take(1.0), "notifications"),
            _ => (self.notifications.take(1.0), "answers"),
        };
        if !is_allowed {
            self.guard.trip(what);
            return None;
        }
        Some(message)
    }

    fn close(&mut self) -> impl Future<Output = Result<(), T::Error>> + Send {
        self.inner.close()
    }
}
