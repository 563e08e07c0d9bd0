//! Who may use the API: no web page, and nobody without the token.

use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderName, StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;

use super::failure::Failure;

const LOOPBACK: [&str; 3] = ["127.0.0.1", "localhost", "[::1]"];

#[derive(Clone)]
pub struct Guard {
    port: u16,
    /// Hashes are compared in constant time.
    token: Option<blake3::Hash>,
}

impl Guard {
    pub fn new(port: u16, token: Option<&str>) -> Guard {
        Guard { port, token: token.map(|token| blake3::hash(token.as_bytes())) }
    }

    fn check(&self, headers: &HeaderMap) -> Result<(), Failure> {
        let values = |name: HeaderName| -> Vec<String> {
            headers
                .get_all(name)
                .iter()
                .map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned())
                .collect()
        };
        // A page whose name was pointed at this machine still sends that name. Any port will do,
        // for forwarding.
        if !matches!(values(header::HOST).as_slice(), [host] if is_loopback(host)) {
            return Err(Failure(
                StatusCode::FORBIDDEN,
                "The Host header is foreign. Use 127.0.0.1 or localhost.".into(),
            ));
        }
        let is_own = |origin: &String| {
            LOOPBACK.iter().any(|name| *origin == format!("http://{name}:{}", self.port))
        };
        if !values(header::ORIGIN).iter().all(is_own) {
            return Err(Failure(
                StatusCode::FORBIDDEN,
                "The Origin is foreign: web pages can't use this API.".into(),
            ));
        }
        let is_right = |credentials: &String| {
            credentials.split_once(' ').is_some_and(|(scheme, token)| {
                scheme.eq_ignore_ascii_case("bearer")
                    && Some(blake3::hash(token.trim().as_bytes())) == self.token
            })
        };
        if self.token.is_some() && !values(header::AUTHORIZATION).first().is_some_and(is_right) {
            let message = "The token is missing or wrong. Send `Authorization: Bearer TOKEN` with the server's token.";
            return Err(Failure(StatusCode::UNAUTHORIZED, message.into()));
        }
        Ok(())
    }
}

pub async fn admit(
    State(guard): State<Guard>,
    request: Request,
    next: Next,
) -> Result<Response, Failure> {
    guard.check(request.headers())?;
    Ok(next.run(request).await)
}

fn is_loopback(host: &str) -> bool {
    let name = host
        .rsplit_once(':')
        .filter(|(_, port)| port.parse::<u16>().is_ok())
        .map_or(host, |(name, _)| name);
    LOOPBACK.iter().any(|known| known.eq_ignore_ascii_case(name))
}
