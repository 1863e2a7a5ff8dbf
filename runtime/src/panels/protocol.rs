//! The messages between a page and a live simulation. `web/types.d.ts` has the same shapes.
//!
//! A page sends JSON, and each message gets one answer, in order. `null` for a frame means: ask again. Nothing in a request is trusted.

use serde::{Deserialize, Serialize};

use super::problem::Problem;

#[derive(Deserialize)]
pub(super) struct Request {
    /// The edition of the program that the page shows, to which its positions refer.
    pub edition: Option<u32>,
    #[serde(flatten)]
    pub kind: RequestKind,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum RequestKind {
    Describe,
    Frame(FrameRequest),
    Pause {
        paused: bool,
    },
    Pace {
        pace: Option<f64>,
    },
    Step,
    Restart,
    Write(Write),
    /// Has a table's pin follow this row.
    Pin {
        table: u32,
        row: u32,
    },
    /// `offset` is that of a bool among the words of all globals, or in `Point` that of a pointer.
    Key {
        offset: u32,
        change: KeyChange,
    },
    Point {
        offset: u32,
        position: Vec<Word>,
        buttons: u32,
    },
}

/// Tells apart the pages that are open.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct PageId(pub u64);

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum KeyChange {
    Down,
    Up,
    /// Down for one step.
    Tap,
}

#[derive(Deserialize)]
pub(super) struct FrameRequest {
    /// The version of the state that the page has drawn with these reads.
    pub unless: Option<u64>,
    /// The history and the texts that the page has.
    pub run: u32,
    pub steps: u64,
    pub texts: usize,
    pub reads: Vec<Read>,
}

/// A reduction of one column. `web/reduce.wgsl` defines the words that each gives.
#[derive(Deserialize)]
pub(super) struct Read {
    pub column: Column,
    #[serde(flatten)]
    pub kind: ReadKind,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(super) enum ReadKind {
    Cells { float: bool, origin: [u32; 3], stride: u32, size: [u32; 2], axis: Option<u32> },
    Voxels { float: bool, stride: u32, low: f32, high: f32 },
    Rows { first: u32, stride: u32, count: u32 },
    Histogram { float: bool, low: f32, high: f32, bins: u32 },
}

#[derive(Deserialize)]
pub(super) struct Column {
    pub table: u32,
    pub through: Vec<u32>,
    pub offset: u32,
}

/// Writes words of a table's row, or else among the words of all globals.
#[derive(Deserialize)]
pub(super) struct Write {
    pub table: Option<u32>,
    /// `None` is the row that the page has pinned.
    pub row: Option<u32>,
    pub offset: u32,
    pub words: Vec<Word>,
}

#[derive(Deserialize)]
#[serde(untagged)]
pub(super) enum Word {
    Bits(u32),
    Text(String),
}

#[derive(Serialize)]
pub(super) struct Status<'a> {
    pub edition: u32,
    pub version: u64,
    pub run: u32,
    pub steps: u64,
    pub seconds: f64,
    pub paused: bool,
    pub pace: Option<f64>,
    pub failed: &'a [Option<u64>],
    pub stopped: Option<&'a Problem>,
    pub refused: Option<&'a Problem>,
    pub rows: &'a [u32],
    pub texts: &'a [String],
}

/// What to send back to a page.
#[derive(Debug)]
pub enum Answer {
    /// JSON.
    Text(String),
    /// A frame.
    Binary(Vec<u8>),
}

impl Answer {
    pub(super) fn json(value: impl Serialize) -> Self {
        Self::Text(serde_json::to_string(&value).expect("answers have only text for keys"))
    }

    /// Says why a message was refused.
    pub fn error(message: impl std::fmt::Display) -> Self {
        Self::json(serde_json::json!({ "error": message.to_string() }))
    }

    /// A frame is a list of parts, each its length in words and then its words: the status as JSON padded with
    /// spaces, the globals, the history, and the result of each read.
    pub(super) fn frame(mut json: Vec<u8>, parts: &[&[u32]]) -> Self {
        json.resize(json.len().next_multiple_of(4), b' ');
        let mut bytes =
            Vec::with_capacity(4 + json.len() + parts.iter().map(|words| 4 + 4 * words.len()).sum::<usize>());
        let mut add = |part: &[u8]| {
            bytes.extend((part.len() as u32 / 4).to_le_bytes());
            bytes.extend(part);
        };
        add(&json);
        parts.iter().for_each(|words| add(bytemuck::cast_slice(words)));
        Self::Binary(bytes)
    }
}
