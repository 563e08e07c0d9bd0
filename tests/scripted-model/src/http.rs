//! The little of HTTP/1.1 that the server needs.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;

pub(crate) struct Incoming {
    pub path: String,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

/// Reads one request, or `None` once the client has closed the connection.
pub(crate) fn read(reader: &mut BufReader<TcpStream>) -> io::Result<Option<Incoming>> {
    let mut lines = reader.by_ref().lines();
    let Some(first) = lines.next().transpose()? else { return Ok(None) };
    let target = first.split(' ').nth(1).unwrap_or_default();
    // A client that takes this server for a proxy sends the whole URL.
    let target = target
        .strip_prefix("http://")
        .and_then(|url| url.find('/').map(|at| &url[at..]))
        .unwrap_or(target);
    let path = target.split('?').next().unwrap_or_default().to_owned();
    let mut headers = Vec::new();
    while let Some((name, value)) =
        lines.next().transpose()?.as_ref().and_then(|line| line.split_once(':'))
    {
        headers.push((name.to_ascii_lowercase(), value.trim().to_owned()));
    }
    let length = headers
        .iter()
        .find(|(name, _)| name == "content-length")
        .and_then(|(_, value)| value.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body)?;
    Ok(Some(Incoming { path, headers, body }))
}

pub(crate) fn send(
    socket: &mut TcpStream,
    code: u16,
    headers: &[(String, String)],
    body: &str,
) -> io::Result<()> {
    let mut response = format!("HTTP/1.1 {code} Scripted\r\nContent-Length: {}\r\n", body.len());
    if !headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("content-type")) {
        response += "Content-Type: application/json\r\n";
    }
    for (name, value) in headers {
        response += &format!("{name}: {value}\r\n");
    }
    socket.write_all(format!("{response}\r\n{body}").as_bytes())
}

pub(crate) fn stream_head(content_type: &str) -> Vec<u8> {
    format!("HTTP/1.1 200 OK\r\nContent-Type: {content_type}\r\nTransfer-Encoding: chunked\r\n\r\n")
        .into_bytes()
}

/// Appends one chunk of a streamed body. An empty one ends the body.
pub(crate) fn push_chunk(pending: &mut Vec<u8>, chunk: &[u8]) {
    pending.extend_from_slice(format!("{:x}\r\n", chunk.len()).as_bytes());
    pending.extend_from_slice(chunk);
    pending.extend_from_slice(b"\r\n");
}
