//! Errors and warnings about source.

use crate::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Diagnostic {
    pub severity: Severity,
    /// Short and in lower case, with code in backticks and no full stop.
    pub message: String,
    /// The place that `FILE:LINE:COLUMN` names.
    pub span: Span,
    /// Words to put beside places, in any file. One of them may be `span`, which is underlined either way.
    pub labels: Vec<Label>,
    /// What to do about it.
    pub hints: Vec<Hint>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Hint {
    pub text: String,
    /// The edits that it names, any one of which an editor may make.
    pub fixes: Vec<Fix>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Fix {
    /// What `text` replaces. Without it, `text` is a declaration to add to the diagnostic's file.
    pub span: Option<Span>,
    pub text: String,
}

impl Hint {
    /// A hint that is some words and then the code to write at `span`: "write `integer`".
    pub fn naming(words: &str, span: Span, code: &str) -> Self {
        Self::from(format!("{words} `{code}`")).fix(span, code)
    }

    pub fn did_you_mean(span: Span, name: &str) -> Self {
        Self::from(format!("did you mean `{name}`?")).fix(span, name)
    }

    /// A hint that is some words and then a declaration to add.
    pub fn declaring(words: &str, declaration: String) -> Self {
        Self { text: format!("{words} `{declaration}`"), fixes: vec![Fix { span: None, text: declaration }] }
    }

    #[must_use]
    pub fn fix(self, span: Span, text: impl Into<String>) -> Self {
        self.fix_if(Some((span, text)))
    }

    #[must_use]
    pub fn fix_if(mut self, fix: Option<(Span, impl Into<String>)>) -> Self {
        self.fixes.extend(fix.map(|(span, text)| Fix { span: Some(span), text: text.into() }));
        self
    }
}

impl<T: Into<String>> From<T> for Hint {
    fn from(text: T) -> Self {
        Self { text: text.into(), fixes: Vec::new() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Label {
    pub span: Span,
    pub message: String,
}

impl Diagnostic {
    pub fn error(span: Span, message: impl Into<String>) -> Self {
        Self { severity: Severity::Error, message: message.into(), span, labels: Vec::new(), hints: Vec::new() }
    }

    pub fn warning(span: Span, message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(span, message) }
    }

    #[must_use]
    pub fn label(mut self, span: Span, message: impl Into<String>) -> Self {
        self.labels.push(Label { span, message: message.into() });
        self
    }

    #[must_use]
    pub fn hint(mut self, hint: impl Into<Hint>) -> Self {
        self.hints.push(hint.into());
        self
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}
