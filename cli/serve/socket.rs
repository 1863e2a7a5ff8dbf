//! One page's WebSocket: each message is passed to the simulation, and its answer sent back.

use std::net::TcpStream;

use lusine_runtime::internal::{Answer, Conversation, Remote};
use tungstenite::protocol::frame::coding::CloseCode;
use tungstenite::protocol::{CloseFrame, Role, WebSocketConfig};
use tungstenite::{Error, Message, WebSocket};

use super::http::hang_up;

const MOST_MESSAGE_BYTES: usize = 1 << 20;

/// `read` holds the bytes that came with the handshake.
pub fn converse(stream: TcpStream, read: Vec<u8>, remote: &Remote) {
    let most = Some(MOST_MESSAGE_BYTES);
    let config = WebSocketConfig::default().max_message_size(most).max_frame_size(most);
    let mut socket = WebSocket::from_partially_read(stream, read, Role::Server, Some(config));
    let mut conversation = remote.converse();
    let error = loop {
        if let Err(error) = answer_one(&mut socket, &mut conversation) {
            break error;
        }
    };
    let (code, reason) = match error {
        Error::Capacity(_) => (CloseCode::Size, "the message is too large"),
        _ => (CloseCode::Protocol, "the message is malformed"),
    };
    // Both fail if the page has gone already.
    let _ = socket.close(Some(CloseFrame { code, reason: reason.into() }));
    let _ = hang_up(socket.get_ref());
}

fn answer_one(socket: &mut WebSocket<TcpStream>, conversation: &mut Conversation) -> Result<(), Error> {
    let answer = match socket.read()? {
        Message::Text(text) => conversation.ask(&text),
        Message::Binary(_) => Answer::error("a message must be JSON text"),
        Message::Ping(_) | Message::Pong(_) | Message::Close(_) | Message::Frame(_) => return Ok(()),
    };
    socket.send(match answer {
        Answer::Text(text) => Message::text(text),
        Answer::Binary(bytes) => Message::binary(bytes),
    })
}
