//! `lusine lsp`: a language server on the compiler's own parser and checker.
//!
//! It is one loop on one thread. A document is analysed when something is asked of it, or when no message is waiting, so
//! a burst of edits costs one analysis.

mod completion;
mod context;
mod diagnostics;
mod locals;
mod protocol;
mod queries;
mod scope;
mod view;
mod workspace;

use std::panic::{AssertUnwindSafe, catch_unwind};

use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use serde_json::{Value, json};

use self::protocol::Params;
use self::workspace::Workspace;
use crate::console;
use crate::failure::{Failure, Outcome, Status};

/// Serves editors over the Language Server Protocol, on the standard streams
#[derive(clap::Args)]
pub struct Lsp {
    /// Some editors pass this; it changes nothing
    #[arg(long, hide = true)]
    stdio: bool,
}

impl Lsp {
    pub fn run(self) -> Outcome {
        let (connection, threads) = Connection::stdio();
        let (id, _) = connection.initialize_start().map_err(broken)?;
        connection.initialize_finish(id, description()).map_err(broken)?;
        Server { connection, workspace: Workspace::default() }.serve()?;
        threads.join().map_err(broken)
    }
}

fn broken(why: impl std::fmt::Display) -> Failure {
    Failure::new(Status::Refused, format!("lost the editor: {why}"))
}

fn description() -> Value {
    json!({
        "serverInfo": { "name": "lusine", "version": env!("CARGO_PKG_VERSION") },
        "capabilities": {
            "positionEncoding": "utf-16",
            "textDocumentSync": { "openClose": true, "change": 2, "save": true },
            "hoverProvider": true,
            "definitionProvider": true,
            "completionProvider": { "triggerCharacters": ["."] },
            "inlayHintProvider": true,
            "documentFormattingProvider": true,
        },
    })
}

struct Server {
    connection: Connection,
    workspace: Workspace,
}

impl Server {
    /// Returns once the editor has asked for a shutdown and then an exit.
    fn serve(mut self) -> Outcome {
        loop {
            if self.connection.receiver.is_empty() {
                self.publish_changes()?;
            }
            match self.connection.receiver.recv().map_err(|_| broken("its messages ended without `shutdown`"))? {
                Message::Request(request) if self.connection.handle_shutdown(&request).map_err(broken)? => {
                    return Ok(());
                }
                Message::Request(request) => {
                    self.publish_changes()?;
                    self.send(self.answer(request))?;
                }
                Message::Notification(notification) => self.take_note(notification)?,
                Message::Response(_) => {}
            }
        }
    }

    fn send(&self, message: impl Into<Message>) -> Outcome {
        self.connection.sender.send(message.into()).map_err(broken)
    }

    fn answer(&self, Request { id, method, params }: Request) -> Response {
        let query = match method.as_str() {
            "textDocument/hover" => queries::hover,
            "textDocument/definition" => queries::definition,
            "textDocument/completion" => completion::complete,
            "textDocument/inlayHint" => queries::inlay_hints,
            "textDocument/formatting" => queries::formatting,
            _ => return Response::new_err(id, ErrorCode::MethodNotFound as i32, format!("`{method}` is not served")),
        };
        let params: Params = match serde_json::from_value(params) {
            Ok(params) => params,
            Err(error) => return Response::new_err(id, ErrorCode::InvalidParams as i32, error.to_string()),
        };
        let view = self.workspace.view(&params.text_document.uri);
        match catch_unwind(AssertUnwindSafe(|| view.and_then(|view| query(view, &params)))) {
            Ok(result) => Response::new_ok(id, result),
            Err(_) => Response::new_err(id, ErrorCode::InternalError as i32, "a bug in lusine".to_owned()),
        }
    }

    fn take_note(&mut self, Notification { method, params }: Notification) -> Outcome {
        let change = match method.as_str() {
            "exit" => return Err(broken("it sent `exit` without `shutdown`")),
            "textDocument/didOpen" => Workspace::open,
            "textDocument/didChange" => Workspace::edit,
            "textDocument/didClose" => Workspace::close,
            "textDocument/didSave" | "workspace/didChangeWatchedFiles" => {
                self.workspace.forget_imports();
                return Ok(());
            }
            _ => return Ok(()),
        };
        match serde_json::from_value(params) {
            Ok(params) => change(&mut self.workspace, params),
            Err(error) => console::error(format_args!("cannot read `{method}`: {error}")),
        }
        Ok(())
    }

    fn publish_changes(&mut self) -> Outcome {
        for (uri, version) in self.workspace.refresh() {
            let diagnostics = self.workspace.view(&uri).map(diagnostics::published).unwrap_or_default();
            let mut params = json!({ "uri": uri, "diagnostics": diagnostics });
            if let Some(version) = version {
                params["version"] = version.into();
            }
            self.send(Notification::new("textDocument/publishDiagnostics".to_owned(), params))?;
        }
        Ok(())
    }
}
