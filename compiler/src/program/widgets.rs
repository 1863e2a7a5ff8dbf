//! What the page shows.

use super::{GlobalId, Program, TableId, Type};

#[derive(Clone, Debug)]
pub struct Widget {
    pub panel: String,
    /// As written, or else the name of the widget's place.
    pub label: String,
    pub kind: WidgetKind,
}

/// A `chart` that was not written is empty, and is shared with no other widget.
#[derive(Clone, Debug)]
pub enum WidgetKind {
    Value {
        quantity: Shown,
    },
    Series {
        chart: String,
        quantity: Shown,
        steps: u32,
        against: Option<Shown>,
    },
    Layer {
        chart: String,
        layer: Box<Layer>,
    },
    Histogram {
        quantity: Shown,
        bins: u32,
        range: ShownRange,
    },
    Rows {
        table: TableId,
    },
    Slider {
        quantity: Shown,
        low: Setting,
        high: Setting,
    },
    Toggle {
        quantity: Shown,
    },
    Button {
        quantity: Shown,
    },
    Key {
        quantity: Shown,
        /// In lower case.
        key: String,
    },
    /// In hertz.
    Pace {
        rate: f32,
    },
}

/// A widget that draws in a chart.
#[derive(Clone, Debug)]
pub struct Layer {
    /// Its name in `lusine.`.
    pub kind: &'static str,
    /// Its places and constants, by the names of their fields.
    pub settings: Vec<(&'static str, Setting)>,
    /// For a mesh, the relation to each corner of a face.
    pub corners: Vec<Shown>,
    pub slice_axis: Option<u32>,
    pub view: View,
    pub pointer: Option<GlobalId>,
}

/// What a layer says of its whole chart. Axes count from 0 for x.
#[derive(Clone, Debug, Default)]
pub struct View {
    pub up: Option<u32>,
    /// Whether x and y are logarithmic.
    pub log: [bool; 2],
    /// Floats and vectors that together are the low corner and then the high one, or none.
    pub bounds: Vec<Setting>,
}

#[derive(Clone, Debug)]
pub struct ShownRange {
    pub low: Option<Setting>,
    pub high: Option<Setting>,
}

/// A widget's option that is a constant or a place.
#[derive(Clone, Debug)]
pub enum Setting {
    Constant { ty: Type, words: Vec<u32> },
    Place(Shown),
}

/// A place that the page follows: part of the state, or the result of a [`Watch`](super::Watch).
#[derive(Clone, Debug)]
pub struct Shown {
    /// As written.
    pub name: String,
    pub ty: Type,
    pub root: ShownRoot,
    /// Where the value starts among the words of the global, or of the last row reached.
    pub offset: u32,
}

#[derive(Clone, Debug)]
pub enum ShownRoot {
    Global(GlobalId),
    /// A value for each row of `table`, reached through the relations at the word offsets `through`, in turn.
    Column {
        table: TableId,
        through: Vec<u32>,
    },
}

impl Program {
    pub fn is_pointer(&self, ty: Type) -> bool {
        matches!(ty, Type::Struct(id) if self.structs[id].name == "lusine.pointer")
    }

    /// Whether a struct's field is one that `lusine.pointer` has gained since its first release. Digests leave those
    /// out, and typed values may, so that both stay as they were.
    pub fn is_added_field(&self, ty: Type, position: usize) -> bool {
        self.is_pointer(ty) && position >= 3
    }
}
