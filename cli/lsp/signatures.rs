//! The signatures of the function whose call the cursor is in.

use lsp_types::{ParameterInformation, ParameterLabel, SignatureHelp, SignatureInformation};

use super::context::{self, OpenCall};
use super::protocol::{Params, documentation};
use super::scope::Scope;
use super::view::View;
use crate::outline::{Item, Sort};

struct Signature {
    /// All that stands before the opening bracket.
    head: String,
    doc: Option<String>,
    /// Each with its name, its declaration and its comment.
    parameters: Vec<(String, String, Option<String>)>,
}

pub fn help(view: &View, params: &Params) -> Option<SignatureHelp> {
    let call = context::open_call(view, view.cursor(params)?)?;
    let items: Vec<_> =
        Scope::of(view).find(&call.path).into_iter().filter(|item| item.sort == Sort::Function).collect();
    let signatures: Vec<_> = match items.is_empty() {
        true => vec![Signature::built_in(&call.path)?],
        false => items.iter().map(|item| Signature::of(item)).collect(),
    };
    let chosen =
        view.declaration(call.name).and_then(|declared| items.iter().position(|item| item.name.span == declared));
    // The checker's choice may be of the arguments so far, with no room for the one being typed.
    let fits = |&at: &usize| signatures[at].parameter_of(&call).is_some();
    let active = chosen.into_iter().chain(0..signatures.len()).find(fits).or(chosen).unwrap_or(0);
    let signatures: Vec<_> = signatures.into_iter().map(|signature| signature.information(&call)).collect();
    Some(SignatureHelp {
        active_signature: Some(active as u32),
        active_parameter: signatures[active].active_parameter,
        signatures,
    })
}

impl Signature {
    fn of(item: &Item) -> Self {
        let head = item.signature.rfind(&format!(" {}(", item.name.text)).map_or("", |at| &item.signature[..at]);
        let parameter = |it: &Item| (it.name.text.clone(), it.signature.clone(), it.doc.clone());
        let head = format!("{head} {}", item.name.text).trim_start().to_owned();
        Self { head, doc: item.doc.clone(), parameters: item.members.iter().map(parameter).collect() }
    }

    fn built_in(name: &str) -> Option<Self> {
        let parameters = lusine_compiler::built_in_parameters(name)?.iter();
        let parameters = parameters.map(|&name| (name.to_owned(), name.to_owned(), None)).collect();
        Some(Self { head: name.to_owned(), doc: None, parameters })
    }

    fn parameter_of(&self, call: &OpenCall) -> Option<usize> {
        match &call.named {
            Some(named) => self.parameters.iter().position(|(name, ..)| name == named),
            None => Some(call.argument).filter(|&position| position < self.parameters.len()),
        }
    }

    fn information(self, call: &OpenCall) -> SignatureInformation {
        // One past the last marks none.
        let active_parameter = Some(self.parameter_of(call).unwrap_or(self.parameters.len()) as u32);
        let (mut label, mut parameters) = (format!("{}(", self.head), Vec::new());
        for (_, declared, doc) in self.parameters {
            label += if parameters.is_empty() { "" } else { ", " };
            let start = label.encode_utf16().count() as u32;
            label += &declared;
            let offsets = ParameterLabel::LabelOffsets([start, label.encode_utf16().count() as u32]);
            parameters.push(ParameterInformation { label: offsets, documentation: documentation(doc) });
        }
        let (label, documentation) = (label + ")", documentation(self.doc));
        SignatureInformation { label, documentation, parameters: Some(parameters), active_parameter }
    }
}
