//! The standard library of lusine, as lusine source.

/// One file of the library.
pub struct File {
    /// The namespace that the file declares. Several files may share one.
    pub namespace: &'static str,
    /// Its path within this package.
    pub path: &'static str,
    pub text: &'static str,
}

pub const FILES: &[File] = &[];
