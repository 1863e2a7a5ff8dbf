//! The server's two routes: the page at `/`, and its WebSocket at `/socket`.
//!
//! Any site that the user has open can send requests to loopback, so a request must name this server as its `Host`,
//! which defeats DNS rebinding, and a browser's must come from this server's own page.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use lusine_runtime::internal::{Remote, live_page};
use tungstenite::handshake::derive_accept_key;

use super::socket;

const MOST_HEAD_BYTES: usize = 32 << 10;
const MOST_HEADERS: usize = 100;
const MOST_CONNECTIONS: usize = 128;
const PATIENCE: Duration = Duration::from_secs(10);
const POLICY: &str = "default-src 'none'; script-src 'unsafe-inline' data:; style-src 'unsafe-inline'; \
                      img-src data:; connect-src 'self'; frame-ancestors 'none'";

pub struct Server {
    page: String,
    remote: Remote,
}

enum Route {
    Page { with_body: bool },
    Socket { accept: String },
    Refused { status: &'static str, why: &'static str },
}

impl Server {
    pub fn new(remote: Remote) -> Arc<Self> {
        Arc::new(Self { page: live_page(), remote })
    }

    /// Gives each connection a thread, so that none can hold up another.
    pub fn accept(self: Arc<Self>, listener: &TcpListener) {
        for stream in listener.incoming().flatten() {
            if Arc::strong_count(&self) <= MOST_CONNECTIONS {
                let server = self.clone();
                // A connection that fails has only itself to tell.
                let _ = thread::Builder::new().spawn(move || server.converse(stream));
            }
        }
    }

    fn converse(&self, mut stream: TcpStream) -> io::Result<()> {
        stream.set_read_timeout(Some(PATIENCE))?;
        stream.set_nodelay(true)?;
        let (route, rest) = read_route(&mut stream)?;
        match route {
            Route::Page { with_body } => respond(stream, "200 OK", "text/html", &self.page, with_body),
            Route::Refused { status, why } => respond(stream, status, "text/plain", why, true),
            Route::Socket { accept } => {
                let head = "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket";
                stream.write_all(format!("{head}\r\nSec-WebSocket-Accept: {accept}\r\n\r\n").as_bytes())?;
                stream.set_read_timeout(None)?;
                socket::converse(stream, rest, &self.remote);
                Ok(())
            }
        }
    }
}

/// Reads a request's head, and gives its route with the bytes that came after it.
fn read_route(stream: &mut TcpStream) -> io::Result<(Route, Vec<u8>)> {
    let (mut bytes, mut length) = (vec![0; MOST_HEAD_BYTES], 0);
    while length < MOST_HEAD_BYTES {
        match stream.read(&mut bytes[length..])? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            more => length += more,
        }
        let mut headers = [httparse::EMPTY_HEADER; MOST_HEADERS];
        let mut request = httparse::Request::new(&mut headers);
        match request.parse(&bytes[..length]) {
            Ok(httparse::Status::Complete(end)) => return Ok((route(&request), bytes[end..length].to_vec())),
            Ok(httparse::Status::Partial) => {}
            Err(_) => return Ok((Route::Refused { status: "400 Bad Request", why: "this is not HTTP" }, Vec::new())),
        }
    }
    Ok((Route::Refused { status: "431 Request Header Fields Too Large", why: "the request is too long" }, Vec::new()))
}

fn route(request: &httparse::Request) -> Route {
    let header = |name: &str| {
        let header = request.headers.iter().find(|header| header.name.eq_ignore_ascii_case(name))?;
        Some(String::from_utf8_lossy(header.value))
    };
    let host = header("Host").unwrap_or_default().to_ascii_lowercase();
    let is_own_origin = header("Origin").is_none_or(|origin| origin.eq_ignore_ascii_case(&format!("http://{host}")));
    if !is_loopback(&host) || !is_own_origin {
        return Route::Refused { status: "403 Forbidden", why: "lusine answers only its own page, on loopback" };
    }
    let path = request.path.and_then(|path| path.split('?').next()).unwrap_or_default();
    match (request.method.unwrap_or_default(), path, header("Sec-WebSocket-Key")) {
        (method @ ("GET" | "HEAD"), "/", _) => Route::Page { with_body: method == "GET" },
        ("GET", "/socket", Some(key)) => Route::Socket { accept: derive_accept_key(key.as_bytes()) },
        _ => Route::Refused { status: "404 Not Found", why: "there is only the page, at /" },
    }
}

/// Any port will do, since a forwarded one may differ from the server's own.
fn is_loopback(host: &str) -> bool {
    let name = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(host, |(name, _)| name);
    matches!(name, "127.0.0.1" | "localhost" | "[::1]")
}

fn respond(mut stream: TcpStream, status: &str, media: &str, body: &str, with_body: bool) -> io::Result<()> {
    let head = format!(
        "HTTP/1.1 {status}\r\nContent-Type: {media}; charset=utf-8\r\nContent-Length: {}\r\nConnection: close\r\n\
         Cache-Control: no-store\r\nX-Content-Type-Options: nosniff\r\nContent-Security-Policy: {POLICY}\r\n\r\n",
        body.len()
    );
    stream.set_write_timeout(Some(PATIENCE))?;
    stream.write_all((head + if with_body { body } else { "" }).as_bytes())?;
    hang_up(&stream)
}

/// Closing with input unread would reset the connection, and could lose what was last sent.
pub fn hang_up(stream: &TcpStream) -> io::Result<()> {
    stream.shutdown(Shutdown::Write)?;
    stream.set_read_timeout(Some(Duration::from_secs(1)))?;
    io::copy(&mut stream.take(4 << 20), &mut io::sink()).map(drop)
}
