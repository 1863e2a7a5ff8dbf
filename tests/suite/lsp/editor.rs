//! A client that speaks the protocol to `lusine lsp` through its standard streams.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{command, folder_with};

/// Marks the cursor in a text.
const CURSOR: char = '§';

pub struct Editor {
    server: Child,
    replies: BufReader<ChildStdout>,
    folder: TempDir,
    requests: u32,
    /// The latest for each URI.
    diagnostics: HashMap<String, Vec<Value>>,
}

impl Editor {
    pub fn start(files: &[(&str, &str)]) -> Self {
        let folder = folder_with(files);
        let mut lsp = command(folder.path());
        lsp.arg("lsp").env("XDG_CACHE_HOME", folder.path().join("cache")).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut server = lsp.spawn().unwrap();
        let replies = BufReader::new(server.stdout.take().unwrap());
        let mut editor = Self { server, replies, folder, requests: 0, diagnostics: HashMap::new() };
        let reply = editor.request("initialize", json!({ "capabilities": {} }));
        assert_eq!(reply["result"]["capabilities"]["positionEncoding"], "utf-16");
        editor.notify("initialized", json!({}));
        editor
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn uri(&self, name: &str) -> String {
        format!("file://{}/{}", self.folder().canonicalize().unwrap().display(), name.replace(' ', "%20"))
    }

    fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        let body = message.to_string();
        write!(self.server.stdin.as_mut().unwrap(), "Content-Length: {}\r\n\r\n{body}", body.len()).unwrap();
    }

    fn receive(&mut self) -> Value {
        let headers: Vec<String> =
            (&mut self.replies).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
        let length =
            headers.iter().find_map(|header| header.strip_prefix("Content-Length: ")).expect("the server has gone");
        let mut body = vec![0; length.parse().unwrap()];
        self.replies.read_exact(&mut body).unwrap();
        serde_json::from_slice(&body).unwrap()
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.send(json!({ "method": method, "params": params }));
    }

    /// The whole reply.
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        self.requests += 1;
        self.send(json!({ "id": self.requests, "method": method, "params": params }));
        loop {
            let message = self.receive();
            if message["id"] == self.requests {
                return message;
            }
            self.keep(&message);
        }
    }

    fn keep(&mut self, message: &Value) {
        assert_eq!(message["method"], "textDocument/publishDiagnostics");
        let params = &message["params"];
        self.diagnostics
            .insert(params["uri"].as_str().unwrap().into(), params["diagnostics"].as_array().unwrap().clone());
    }

    pub fn open(&mut self, name: &str, text: &str) {
        let document = json!({ "uri": self.uri(name), "languageId": "lusine", "version": 1, "text": text });
        self.notify("textDocument/didOpen", json!({ "textDocument": document }));
    }

    /// Waits, asking nothing, for the server to publish a document's diagnostics.
    pub fn next_diagnostics(&mut self, name: &str) -> Vec<Value> {
        let uri = self.uri(name);
        loop {
            if let Some(diagnostics) = self.diagnostics.remove(&uri) {
                return diagnostics;
            }
            let message = self.receive();
            self.keep(&message);
        }
    }

    /// Opens a text, and makes a request about all of it and about the cursor that is marked in it.
    pub fn ask(&mut self, method: &str, marked: &str) -> Value {
        let reply = self.reply(method, marked, json!({}));
        assert_eq!(reply.get("error"), None, "{marked}");
        reply["result"].clone()
    }

    /// The same with more parameters, and the whole reply.
    pub fn reply(&mut self, method: &str, marked: &str, mut more: Value) -> Value {
        self.open("asked.lus", &marked.replace(CURSOR, ""));
        let before = marked.split(CURSOR).next().unwrap();
        let character = before.rsplit('\n').next().unwrap().encode_utf16().count();
        let mut params = json!({
            "textDocument": { "uri": self.uri("asked.lus") },
            "position": { "line": before.matches('\n').count(), "character": character },
            "range": range([0, 0], [1000, 0]),
        });
        params.as_object_mut().unwrap().append(more.as_object_mut().unwrap());
        self.request(&format!("textDocument/{method}"), params)
    }

    /// Sends `exit`, and gives the server's exit status.
    pub fn exit(mut self) -> Option<i32> {
        self.notify("exit", Value::Null);
        self.server.wait().unwrap().code()
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

pub fn range(start: [u32; 2], end: [u32; 2]) -> Value {
    json!({ "start": { "line": start[0], "character": start[1] }, "end": { "line": end[0], "character": end[1] } })
}
