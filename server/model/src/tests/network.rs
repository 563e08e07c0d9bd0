//! Proxies and certificates, against a proxy on loopback that answers for a made-up host itself.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, mpsc};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::pki_types::PrivateKeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use super::Talk;
use crate::{ErrorKind, Format};

const HOST: &str = "model.invalid";

struct Proxy {
    address: String,
    authority: String,
    /// The first line of each request to the proxy.
    asked: mpsc::Receiver<String>,
}

fn start_proxy() -> Proxy {
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.distinguished_name.push(DnType::CommonName, "Test authority");
    let authority = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
    let key = KeyPair::generate().unwrap();
    let certificate =
        CertificateParams::new([HOST.to_owned()]).unwrap().signed_by(&key, &authority).unwrap();
    let key = PrivateKeyDer::try_from(key.serialize_der()).unwrap();
    let builder = ServerConfig::builder_with_provider(Arc::new(crate::http::cryptography()));
    let tls = builder
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![certificate.der().clone()], key);
    let (tls, listener) = (Arc::new(tls.unwrap()), TcpListener::bind("127.0.0.1:0").unwrap());
    let (address, (tell, asked)) =
        (format!("http://{}", listener.local_addr().unwrap()), mpsc::channel());
    std::thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            // A client that does not trust the certificate hangs up.
            let _ = tunnel(socket, &tls, &tell);
        }
    });
    Proxy { address, authority: authority.pem(), asked }
}

fn tunnel(
    mut socket: TcpStream,
    tls: &Arc<ServerConfig>,
    tell: &mpsc::Sender<String>,
) -> std::io::Result<()> {
    tell.send(read_request(&mut socket)?).ok();
    socket.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
    let mut secure = StreamOwned::new(ServerConnection::new(Arc::clone(tls)).unwrap(), socket);
    read_request(&mut secure)?;
    let body = r#"data: {"choices":[{"delta":{"content":"through"},"finish_reason":"stop"}]}"#;
    write!(
        secure,
        "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    )?;
    secure.flush()
}

fn read_request(source: impl Read) -> std::io::Result<String> {
    let mut reader = BufReader::new(source);
    let head = reader
        .by_ref()
        .lines()
        .take_while(|line| !matches!(line.as_deref(), Ok("")))
        .collect::<Result<Vec<_>, _>>()?;
    let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    reader.read_exact(&mut vec![0; length.unwrap_or(0)])?;
    Ok(head.into_iter().next().unwrap_or_default())
}

#[tokio::test]
async fn a_proxy_with_its_own_authority_works_once_that_is_named() {
    let (proxy, folder) = (start_proxy(), tempfile::tempdir().unwrap());
    let with_authority = |name: &str, text: &str| {
        std::fs::write(folder.path().join(name), text).unwrap();
        Talk::with(Format::OpenaiChat, [], |endpoint, _, _| {
            endpoint.base_url = format!("https://{HOST}/v1");
            endpoint.network.proxy = Some(proxy.address.clone());
            endpoint.network.ca_file = Some(folder.path().join(name));
        })
    };
    let mut stranger =
        with_authority("other.pem", &rcgen::generate_simple_self_signed([]).unwrap().cert.pem());
    let error = stranger.ask().await.unwrap_err();
    assert!(
        error.message.contains("certificate") && error.message.contains("PINION_CA_FILE"),
        "{error}"
    );
    assert!(stranger.waits().is_empty());

    let saved_on_windows = format!("\u{feff}{}", proxy.authority.replace('\n', "\r\n"));
    assert_eq!(
        with_authority("own.pem", &saved_on_windows).ask().await.unwrap().message.text(),
        "through"
    );
    assert_eq!(proxy.asked.try_iter().last().unwrap(), format!("CONNECT {HOST}:443 HTTP/1.1"));

    let error = with_authority("notes.txt", "not a certificate").ask().await.unwrap_err();
    assert!(error.kind == ErrorKind::Config && error.message.contains("notes.txt"), "{error}");
}

#[tokio::test]
async fn loopback_is_never_proxied() {
    let proxy = start_proxy();
    let mut talk = Talk::with(Format::OpenaiChat, [], |endpoint, _, _| {
        endpoint.network.proxy = Some(proxy.address.clone())
    });
    talk.ask().await.unwrap();
    assert!(proxy.asked.try_recv().is_err());
}

#[tokio::test]
async fn a_dead_server_is_soon_given_up() {
    // Bound and never listening, so the port stays ours and refuses connections.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let address = format!("http://{}/v1", socket.local_addr().unwrap());
    let mut talk =
        Talk::with(Format::OpenaiChat, [], |endpoint, _, _| endpoint.base_url = address.clone());
    let error = talk.ask().await.unwrap_err();
    assert!(
        error.kind == ErrorKind::Unreachable
            && error.message.contains(&address)
            && talk.waits().len() == 2,
        "{error}"
    );
}
