//! The formats, and what each can hold.

use std::path::Path;

use lusine_compiler::program::{Number, Type};
use lusine_runtime::Result;
use lusine_runtime::internal::usage;

use crate::target::Target;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Format {
    /// With the delimiter to save with. A file being loaded shows its own.
    Delimited(u8),
    Json,
    Parquet,
    Arrow,
    Npy,
    Png,
    Vti,
}

impl Format {
    pub fn of(path: &Path) -> Option<Self> {
        Some(match path.extension()?.to_str()?.to_lowercase().as_str() {
            "csv" => Self::Delimited(b','),
            "tsv" | "tab" | "txt" | "dat" => Self::Delimited(b'\t'),
            "json" => Self::Json,
            "parquet" | "pq" => Self::Parquet,
            "arrow" | "feather" | "ipc" => Self::Arrow,
            "npy" => Self::Npy,
            "png" => Self::Png,
            "vti" => Self::Vti,
            _ => return None,
        })
    }

    /// The format of a file that is to hold `target`.
    pub fn for_target(path: &Path, target: &Target) -> Result<Self> {
        const KNOWN: &str = "`.csv`, `.tsv`, `.json`, `.parquet`, `.arrow`, `.npy`, `.png` or `.vti`";
        let (file, place) = (path.display(), &target.place.name);
        let unknown = || usage(format!("cannot tell the format of {file}: its name must end in {KNOWN}"));
        let format = Self::of(path).ok_or_else(unknown)?;
        format.obstacle(target).map_or(Ok(format), |why| Err(usage(format!("{file} cannot hold `{place}`: {why}"))))
    }

    fn obstacle(self, target: &Target) -> Option<&'static str> {
        use Type::{Bool, Enum, Float, Integer, Relation, Struct, Text, Vector};
        match (self, target.place.ty) {
            (Self::Npy | Self::Png, Struct(_)) => Some("this format takes one column, so name a field"),
            (Self::Npy | Self::Png | Self::Vti, Text) => Some("this format holds no text"),
            (Self::Png, _) if target.sides().len() != 2 => Some("a picture needs a lattice of 2 dimensions"),
            (Self::Png, Bool | Integer | Float(_) | Enum(_) | Relation(_) | Vector(Number::Float(_), 3 | 4)) => None,
            (Self::Png, _) => Some("a picture takes a scalar, or a colour of 3 or 4 floats"),
            (Self::Vti, _) if target.sides().is_empty() => Some("`.vti` is for lattices"),
            _ => None,
        }
    }
}
