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
    Field {
        chart: String,
        quantity: Shown,
        range: ShownRange,
        slice: Option<Setting>,
        pointer: Option<GlobalId>,
    },
    Points {
        chart: String,
        quantity: Shown,
        colour: Option<Setting>,
        radius: Option<Setting>,
        range: ShownRange,
        pointer: Option<GlobalId>,
    },
    Lines {
        chart: String,
        from: Shown,
        to: Shown,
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

/// A place that the page follows.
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
