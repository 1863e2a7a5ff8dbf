//! `lusine lsp`: a language server on the compiler's own parser and checker.
//!
//! It is one loop on one thread. A document is analysed when something is asked of it, or when no message is waiting, so
//! a burst of edits costs one analysis.

mod completion;
mod context;
mod diagnostics;
mod fixes;
mod highlighting;
mod locals;
mod protocol;
mod queries;
mod references;
mod rename;
mod scope;
mod signatures;
mod symbols;
mod view;
mod workspace;

use std::panic::{AssertUnwindSafe, catch_unwind};

use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use lsp_types::{
    CompletionOptions, InitializeParams, InitializeResult, OneOf, PositionEncodingKind, PublishDiagnosticsParams,
    RenameOptions, ServerCapabilities, ServerInfo, SignatureHelpOptions, TextDocumentSyncKind, TextDocumentSyncOptions,
};
use serde_json::{Value, json};

use self::protocol::{Params, path_of};
use self::view::View;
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
        let (id, params) = connection.initialize_start().map_err(broken)?;
        connection.initialize_finish(id, json!(description())).map_err(broken)?;
        let folders = serde_json::from_value::<InitializeParams>(params).ok().and_then(|it| it.workspace_folders);
        let folders = folders.iter().flatten().filter_map(|folder| path_of(&folder.uri)).collect();
        Server { connection, workspace: Workspace::new(folders), is_shut_down: false }.serve()?;
        threads.join().map_err(broken)
    }
}

fn broken(why: impl std::fmt::Display) -> Failure {
    Failure::new(Status::Refused, format!("lost the editor: {why}"))
}

fn description() -> InitializeResult {
    let letters = |letters: &str| Some(letters.chars().map(String::from).collect());
    let sync = TextDocumentSyncOptions {
        open_close: Some(true),
        change: Some(TextDocumentSyncKind::INCREMENTAL),
        save: Some(true.into()),
        ..Default::default()
    };
    let rename = RenameOptions { prepare_provider: Some(true), work_done_progress_options: Default::default() };
    let capabilities = ServerCapabilities {
        position_encoding: Some(PositionEncodingKind::UTF16),
        text_document_sync: Some(sync.into()),
        hover_provider: Some(true.into()),
        definition_provider: Some(OneOf::Left(true)),
        references_provider: Some(OneOf::Left(true)),
        rename_provider: Some(OneOf::Right(rename)),
        completion_provider: Some(CompletionOptions { trigger_characters: letters("."), ..Default::default() }),
        signature_help_provider: Some(SignatureHelpOptions { trigger_characters: letters("(,"), ..Default::default() }),
        inlay_hint_provider: Some(OneOf::Left(true)),
        document_symbol_provider: Some(OneOf::Left(true)),
        semantic_tokens_provider: Some(highlighting::options().into()),
        code_action_provider: Some(true.into()),
        document_formatting_provider: Some(OneOf::Left(true)),
        ..Default::default()
    };
    let version = Some(env!("CARGO_PKG_VERSION").to_owned());
    InitializeResult { capabilities, server_info: Some(ServerInfo { name: "lusine".to_owned(), version }) }
}

/// Answers a request about a document. The error is a sentence for the user.
type Query = fn(&Workspace, &View, &Params) -> Result<Value, String>;

fn query(method: &str) -> Option<Query> {
    Some(match method.strip_prefix("textDocument/")? {
        "hover" => |_, view, params| Ok(json!(queries::hover(view, params))),
        "definition" => |_, view, params| Ok(json!(queries::definition(view, params))),
        "references" => |workspace, view, params| Ok(json!(references::references(workspace, view, params))),
        "prepareRename" => |_, view, params| Ok(json!(rename::prepare(view, params)?)),
        "rename" => |workspace, view, params| Ok(json!(rename::rename(workspace, view, params)?)),
        "completion" => |_, view, params| Ok(json!(completion::complete(view, params))),
        "signatureHelp" => |_, view, params| Ok(json!(signatures::help(view, params))),
        "inlayHint" => |_, view, params| Ok(json!(queries::inlay_hints(view, params))),
        "documentSymbol" => |_, view, _| Ok(json!(symbols::symbols(view))),
        "semanticTokens/full" => |_, view, _| Ok(json!(highlighting::tokens(view))),
        "codeAction" => |workspace, view, params| Ok(json!(fixes::quick_fixes(workspace, view, params))),
        "formatting" => |_, view, _| Ok(json!(queries::formatting(view))),
        _ => return None,
    })
}

struct Server {
    connection: Connection,
    workspace: Workspace,
    is_shut_down: bool,
}

impl Server {
    /// Returns once the editor has asked for a shutdown and then an exit.
    fn serve(mut self) -> Outcome {
        loop {
            if self.connection.receiver.is_empty() {
                self.publish_changes()?;
            }
            match self.connection.receiver.recv() {
                Ok(Message::Request(request)) => {
                    self.publish_changes()?;
                    let id = request.id.clone();
                    let refuse = |(code, why): (ErrorCode, _)| Response::new_err(id.clone(), code as i32, why);
                    let response =
                        self.answer(request).map_or_else(refuse, |result| Response::new_ok(id.clone(), result));
                    self.send(response)?;
                }
                Ok(Message::Notification(notification)) if notification.method != "exit" => {
                    self.take_note(notification)
                }
                Ok(Message::Response(_)) => {}
                Ok(Message::Notification(_)) | Err(_) if self.is_shut_down => return Ok(()),
                Ok(Message::Notification(_)) | Err(_) => return Err(broken("its messages ended without `shutdown`")),
            }
        }
    }

    fn send(&self, message: impl Into<Message>) -> Outcome {
        self.connection.sender.send(message.into()).map_err(broken)
    }

    fn answer(&mut self, Request { method, params, .. }: Request) -> Result<Value, (ErrorCode, String)> {
        if self.is_shut_down {
            return Err((ErrorCode::InvalidRequest, "the server has been shut down".to_owned()));
        }
        if method == "shutdown" {
            self.is_shut_down = true;
            return Ok(Value::Null);
        }
        let query = query(&method).ok_or_else(|| (ErrorCode::MethodNotFound, format!("`{method}` is not served")))?;
        let params: Params =
            serde_json::from_value(params).map_err(|error| (ErrorCode::InvalidParams, error.to_string()))?;
        let Some(view) = self.workspace.view(&params.text_document.uri) else { return Ok(Value::Null) };
        match catch_unwind(AssertUnwindSafe(|| query(&self.workspace, view, &params))) {
            Ok(result) => result.map_err(|why| (ErrorCode::RequestFailed, why)),
            Err(_) => Err((ErrorCode::InternalError, "a bug in lusine".to_owned())),
        }
    }

    fn take_note(&mut self, Notification { method, params }: Notification) {
        let change = match method.as_str() {
            _ if self.is_shut_down => return,
            "textDocument/didOpen" => Workspace::open,
            "textDocument/didChange" => Workspace::edit,
            "textDocument/didClose" => Workspace::close,
            "textDocument/didSave" | "workspace/didChangeWatchedFiles" => return self.workspace.forget_imports(),
            _ => return,
        };
        match serde_json::from_value(params) {
            Ok(params) => change(&mut self.workspace, params),
            Err(error) => console::error(format_args!("cannot read `{method}`: {error}")),
        }
    }

    fn publish_changes(&mut self) -> Outcome {
        for (uri, version) in self.workspace.refresh() {
            let diagnostics = self.workspace.view(&uri).map(diagnostics::published).unwrap_or_default();
            let params = PublishDiagnosticsParams { uri, diagnostics, version };
            self.send(Notification::new("textDocument/publishDiagnostics".to_owned(), params))?;
        }
        Ok(())
    }
}
