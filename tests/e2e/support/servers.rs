//! Small servers on loopback ports.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;

use super::{Project, json};

/// Serves on a loopback port until the tests end. `reply` gets the port and the request's path.
pub fn serve(reply: impl Fn(u16, &str) -> Vec<u8> + Send + 'static) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        listener.incoming().flatten().for_each(|client| answer(client, |path| reply(port, path)))
    });
    port
}

pub fn answer(mut client: impl Read + Write, reply: impl Fn(&str) -> Vec<u8>) {
    let head: Vec<_> = BufReader::new(&mut client)
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect();
    let body = reply(head.first().and_then(|line| line.split(' ').nth(1)).unwrap_or_default());
    let head =
        format!("HTTP/1.1 200 OK\r\nContent-Length: {}\r\nConnection: close\r\n\r\n", body.len());
    // A client may hang up first.
    let _ = client.write_all(&[head.as_bytes(), &body].concat());
}

/// An npm registry with one package, `greeting`.
pub fn registry() -> u16 {
    let manifest = r#"{"name": "greeting", "version": "1.0.0"}"#;
    let source = Project::new(&[
        ("package/package.json", manifest),
        ("package/index.js", "module.exports = 'hello';"),
    ]);
    let tarball = source.program("tar").args(["czf", "-", "package"]).output().unwrap().stdout;
    serve(move |port, path| {
        let dist = json!({"tarball": format!("http://127.0.0.1:{port}/greeting.tgz")});
        let versions = json!({"1.0.0": {"name": "greeting", "version": "1.0.0", "dist": dist}});
        let listing =
            json!({"name": "greeting", "dist-tags": {"latest": "1.0.0"}, "versions": versions});
        if path.ends_with(".tgz") { tarball.clone() } else { listing.to_string().into() }
    })
}
