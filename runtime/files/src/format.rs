//! The formats, and what each can hold.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use lusine_compiler::program::{Number, Type};
use lusine_runtime::Result;
use lusine_runtime::internal::{refused, usage};

use crate::mesh::MeshFormat;
use crate::mesh::saved::table_of_points;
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
    Mesh(MeshFormat),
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
            "obj" => Self::Mesh(MeshFormat::Obj),
            "ply" => Self::Mesh(MeshFormat::Ply),
            "stl" => Self::Mesh(MeshFormat::Stl),
            "msh" => Self::Mesh(MeshFormat::Gmsh),
            "vtu" => Self::Mesh(MeshFormat::Vtu),
            _ => return None,
        })
    }

    /// The format of a file that is to hold `target`.
    pub fn for_saving(path: &Path, target: &Target) -> Result<Self> {
        const KNOWN: &str = "`.csv`, `.tsv`, `.json`, `.parquet`, `.arrow`, `.npy`, `.png`, `.vti`, `.vtu` or `.ply`";
        let unknown = || usage(format!("cannot tell the format of {}: its name must end in {KNOWN}", path.display()));
        match Self::of(path).ok_or_else(unknown)? {
            Self::Mesh(MeshFormat::Obj | MeshFormat::Stl | MeshFormat::Gmsh) => {
                Err(usage(format!("cannot write {}: a mesh is saved as `.vtu` or `.ply`", path.display())))
            }
            Self::Mesh(_) if table_of_points(target).is_none() => {
                let why =
                    "a mesh is a table with a `position` of 2 or 3 floats, or with `corners` that name rows of one";
                Err(usage(format!("{} cannot hold `{}`: {why}", path.display(), target.place.name)))
            }
            format => format.holding(path, target),
        }
    }

    /// The format of a file that is to give `target`: by its first bytes, or else by its name, or else delimited text.
    pub fn for_loading(path: &Path, target: &Target) -> Result<Self> {
        let mut start = Vec::new();
        // A pipe can be read only once. If a file cannot be read, its reader says why.
        if path.is_file() {
            let _ = File::open(path).and_then(|file| file.take(8).read_to_end(&mut start));
        }
        let foreign = |what: &str| Err(refused(format!("{}: it is {what}", path.display())));
        let format = match start[..] {
            [b'P', b'K', 3, 4, ..] | [0xd0, 0xcf, 0x11, 0xe0, ..] => {
                return foreign("a spreadsheet's workbook or an archive; export the sheet as CSV, or unpack it");
            }
            [0x1f, 0x8b, ..] => return foreign("compressed with gzip; unpack it"),
            [b'P', b'A', b'R', b'1', 0..32, ..] => Self::Parquet,
            [b'A', b'R', b'R', b'O', b'W', b'1', 0, ..] | [0xff, 0xff, 0xff, 0xff, ..] => Self::Arrow,
            [0x93, b'N', b'U', b'M', ..] => Self::Npy,
            [0x89, b'P', b'N', b'G', ..] => Self::Png,
            _ => Self::of(path).unwrap_or(Self::Delimited(b',')),
        };
        format.holding(path, target)
    }

    fn holding(self, path: &Path, target: &Target) -> Result<Self> {
        let (file, place) = (path.display(), &target.place.name);
        self.obstacle(target).map_or(Ok(self), |why| Err(usage(format!("{file} cannot hold `{place}`: {why}"))))
    }

    fn obstacle(self, target: &Target) -> Option<&'static str> {
        use Type::{Bool, Double, Enum, Float, Integer, Relation, Struct, Text, Vector};
        match (self, target.place.ty) {
            (Self::Mesh(_), _) if target.declared().is_vast() => Some("a mesh takes at most 2³¹ - 1 points"),
            (Self::Npy | Self::Png, Struct(_)) => Some("this format takes one column, so name a field"),
            (Self::Npy | Self::Png | Self::Vti, Text) => Some("this format holds no text"),
            (Self::Png, _) if target.sides().len() != 2 => Some("a picture needs a lattice of 2 dimensions"),
            (Self::Png, Bool | Integer | Float(_) | Double(_) | Enum(_) | Relation(_)) => None,
            (Self::Png, Vector(Number::Float(_) | Number::Double(_), 3 | 4)) => None,
            (Self::Png, _) => Some("a picture takes a scalar, or a colour of 3 or 4 floats"),
            (Self::Vti, _) if target.sides().is_empty() => Some("`.vti` is for lattices"),
            _ => None,
        }
    }
}
