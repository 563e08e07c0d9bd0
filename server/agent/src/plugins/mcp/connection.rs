//! One session with a server, over a child's streams or streamable HTTP.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use pinion_exec::process::{Child, Reader, Runner, Spec};
use pinion_workspace::truncate;
use reqwest::header::{AUTHORIZATION, HeaderName, HeaderValue};
use rmcp::model::{ClientCapabilities, ClientConfig, Implementation, ProtocolVersion};
use rmcp::service::{ClientInitializeError, NotificationContext, Peer, RunningService};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::auth::AuthClient;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::{ClientHandler, RoleClient, ServiceError, ServiceExt};
use tokio::io::AsyncReadExt;
use tokio_util::sync::CancellationToken;
use url::Url;

use super::flood::{FloodGuard, Signals};
use super::launch::{Endpoint, Launch};
use super::oauth;
use pinion_config::home::Home;

const MAX_MESSAGE_BYTES: usize = 16 << 20;
const STDERR_BYTES: usize = 1_000;
const REASON_BYTES: usize = 2_000;
/// How long a program that closed its output gets to finish its last words.
const LAST_WORDS: Duration = Duration::from_secs(2);

#[derive(Clone, PartialEq)]
pub(super) enum Failure {
    NeedsSignIn,
    Other(String),
}

impl From<String> for Failure {
    fn from(reason: String) -> Failure {
        Failure::Other(
            truncate::shorten(reason.trim_end_matches(['.', '\n', ' ']), REASON_BYTES).into(),
        )
    }
}

/// Dropping it ends the session, and the program's whole process tree.
pub(super) struct Connection {
    session: RunningService<RoleClient, Client>,
    program: Option<Program>,
    url: Option<Url>,
    is_abandoned: AtomicBool,
    signals: Arc<Signals>,
}

struct Program {
    child: Child,
    stderr: Arc<Mutex<Vec<u8>>>,
    stderr_closed: CancellationToken,
}

struct Client {
    signals: Arc<Signals>,
}

impl ClientHandler for Client {
    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.signals.changed.notify_one();
    }

    async fn on_prompt_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.signals.changed.notify_one();
    }

    fn get_info(&self) -> ClientConfig {
        ClientConfig::new(
            ClientCapabilities::default(),
            Implementation::new("pinion", env!("CARGO_PKG_VERSION")),
        )
        .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
    }
}

impl Connection {
    pub async fn open(
        launch: &Launch,
        runner: &Runner,
        home: &Home,
        signals: Arc<Signals>,
    ) -> Result<Connection, Failure> {
        let client = Client { signals: signals.clone() };
        let (session, program, url) = match launch.endpoint()? {
            Endpoint::Program(spec) => {
                let (session, program) = start_program(&spec, runner, client).await?;
                (session, Some(program), None)
            }
            Endpoint::Http { url, headers } => {
                (reach(&url, headers, launch, home, client).await?, None, Some(url))
            }
        };
        Ok(Connection { session, program, url, is_abandoned: AtomicBool::new(false), signals })
    }

    pub fn peer(&self) -> &Peer<RoleClient> {
        self.session.peer()
    }

    pub fn is_open(&self) -> bool {
        !self.is_abandoned.load(Ordering::Relaxed) && !self.peer().is_transport_closed()
    }

    /// Ends the program, so that the next call starts a new one.
    pub async fn abandon(&self) {
        self.is_abandoned.store(true, Ordering::Relaxed);
        if let Some(program) = &self.program {
            program.child.stop().await;
        }
    }

    /// Says why a request failed, and gives the connection up if it is to blame.
    pub async fn explain(&self, error: ServiceError) -> String {
        if let Some(reason) = self.signals.flood_reason() {
            self.abandon().await;
            return reason;
        }
        let reason = match (&error, &self.program) {
            (ServiceError::McpError(error), _) => return error.message.to_string(),
            (ServiceError::TransportClosed | ServiceError::TransportSend(_), Some(program)) => {
                program.last_words().await
            }
            (ServiceError::TransportSend(error), None) => {
                without_url(&error.error.to_string(), self.url.as_ref())
            }
            (ServiceError::TransportClosed, None) => "the connection was lost".into(),
            _ => return error.to_string(),
        };
        self.abandon().await;
        reason
    }
}

type Session = RunningService<RoleClient, Client>;

async fn start_program(
    spec: &Spec,
    runner: &Runner,
    client: Client,
) -> Result<(Session, Program), Failure> {
    let mut child =
        runner.spawn(spec).await.map_err(|error| format!("{}: {error}", spec.program.display()))?;
    let (Some(stdin), Some(stdout), Some(stderr)) =
        (child.stdin.take(), child.stdout.take(), child.stderr.take())
    else {
        return Err("its streams could not be opened".to_owned().into());
    };
    let program =
        Program { child, stderr: Arc::default(), stderr_closed: CancellationToken::new() };
    tokio::spawn(keep_tail(stderr, program.stderr.clone(), program.stderr_closed.clone()));
    let signals = client.signals.clone();
    let guard = FloodGuard::new(signals.clone());
    let transport = AsyncRwTransport::new(guard.output(stdout), stdin);
    let session = client.serve(guard.transport(transport)).await;
    if let Some(reason) = signals.flood_reason() {
        return Err(reason.into());
    }
    match session {
        Ok(session) => Ok((session, program)),
        Err(
            ClientInitializeError::ConnectionClosed(_)
            | ClientInitializeError::TransportError { .. },
        ) => Err(program.last_words().await.into()),
        Err(error) => Err(error.to_string().into()),
    }
}

async fn keep_tail(mut stream: Reader, tail: Arc<Mutex<Vec<u8>>>, closed: CancellationToken) {
    let mut buffer = vec![0; 16 << 10];
    while let Ok(count @ 1..) = stream.read(&mut buffer).await {
        let mut tail = tail.lock();
        tail.extend_from_slice(&buffer[..count]);
        let excess = tail.len().saturating_sub(STDERR_BYTES);
        tail.drain(..excess);
    }
    closed.cancel();
}

impl Program {
    async fn last_words(&self) -> String {
        let end = tokio::time::timeout(LAST_WORDS, self.child.wait()).await;
        tokio::time::timeout(LAST_WORDS, self.stderr_closed.cancelled()).await.ok();
        let end = end.map_or_else(|_| "closed its output".to_owned(), |end| end.to_string());
        match String::from_utf8_lossy(&self.stderr.lock()).trim() {
            "" => format!("it {end}"),
            said => format!("it {end}, saying: {said}"),
        }
    }
}

async fn reach(
    url: &Url,
    headers: Vec<(String, String)>,
    launch: &Launch,
    home: &Home,
    client: Client,
) -> Result<Session, Failure> {
    let mut parsed = HashMap::new();
    for (name, value) in headers {
        let header = HeaderName::try_from(&name).ok().zip(HeaderValue::try_from(value.trim()).ok());
        let (key, mut value) = header
            .ok_or_else(|| format!("the header {name:?} has a character that HTTP forbids"))?;
        value.set_sensitive(true);
        parsed.insert(key, value);
    }
    let has_own_token = parsed.contains_key(&AUTHORIZATION);
    let http = oauth::http_client(url, &launch.network)?;
    let config = StreamableHttpClientTransportConfig::with_uri(url.as_str())
        .custom_headers(parsed)
        .max_sse_event_size(MAX_MESSAGE_BYTES)
        .max_json_response_size(MAX_MESSAGE_BYTES);
    let signed_in =
        if has_own_token { None } else { oauth::resume(url, &launch.network, home).await? };
    let guard = FloodGuard::new(client.signals.clone());
    let session = match signed_in {
        Some(manager) => {
            let http = AuthClient::new(http, manager);
            client
                .serve(guard.transport(StreamableHttpClientTransport::with_client(http, config)))
                .await
        }
        None => {
            client
                .serve(guard.transport(StreamableHttpClientTransport::with_client(http, config)))
                .await
        }
    };
    session.map_err(|error| match &error {
        _ if error.is_authorization_required() && has_own_token => {
            "it refused the Authorization header".to_owned().into()
        }
        _ if error.is_authorization_required() => Failure::NeedsSignIn,
        ClientInitializeError::TransportError { error, .. } => {
            without_url(&error.error.to_string(), Some(url)).into()
        }
        _ => without_url(&error.to_string(), Some(url)).into(),
    })
}

/// A URL's path and query can hold a secret.
fn without_url(text: &str, url: Option<&Url>) -> String {
    url.map_or_else(
        || text.to_owned(),
        |url| text.replace(url.as_str(), &url.origin().ascii_serialization()),
    )
}
