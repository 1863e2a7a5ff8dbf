//! The standard library of lusine, as lusine source.
//!
//! A name that starts with `_` is private to the library. `lusine.elementary` defines the built-in functions such as
//! `exp`, and only the compiler reaches it. Every other name is promised to users for good.

/// One file of the library.
pub struct File {
    /// The namespace that the file declares. Several files may share one.
    pub namespace: &'static str,
    /// Its path within this package.
    pub path: &'static str,
    pub text: &'static str,
}

macro_rules! library_file {
    ($namespace:literal, $path:literal) => {
        File { namespace: $namespace, path: $path, text: include_str!(concat!("../", $path)) }
    };
}

/// Every file of the library, in the order of their paths.
pub const FILES: &[File] = &[
    library_file!("lusine.atmosphere", "atmosphere.lus"),
    library_file!("lusine.colours", "colours/maps.lus"),
    library_file!("lusine.colours", "colours/spaces.lus"),
    library_file!("lusine.constants", "constants.lus"),
    library_file!("lusine.derivatives", "derivatives.lus"),
    library_file!("lusine.elementary", "elementary/binary.lus"),
    library_file!("lusine.elementary", "elementary/circular.lus"),
    library_file!("lusine.elementary", "elementary/error_function.lus"),
    library_file!("lusine.elementary", "elementary/exponential.lus"),
    library_file!("lusine.elementary", "elementary/hyperbolic.lus"),
    library_file!("lusine.elementary", "elementary/hypotenuse.lus"),
    library_file!("lusine.elementary", "elementary/inverse_circular.lus"),
    library_file!("lusine.elementary", "elementary/inverse_hyperbolic.lus"),
    library_file!("lusine.elementary", "elementary/logarithm.lus"),
    library_file!("lusine.elementary", "elementary/power.lus"),
    library_file!("lusine.fluids", "fluids/drag.lus"),
    library_file!("lusine.fluids", "fluids/flow.lus"),
    library_file!("lusine.geometry", "geometry/distances.lus"),
    library_file!("lusine.geometry", "geometry/rotations.lus"),
    library_file!("lusine.ground", "ground.lus"),
    library_file!("lusine.heat", "heat.lus"),
    library_file!("lusine.integrators", "integrators.lus"),
    library_file!("lusine.lattices", "lattices/advection.lus"),
    library_file!("lusine.lattices", "lattices/derivatives.lus"),
    library_file!("lusine.lattices", "lattices/laplacian.lus"),
    library_file!("lusine.matrices", "matrices/changes.lus"),
    library_file!("lusine.matrices", "matrices/jacobi.lus"),
    library_file!("lusine.matrices", "matrices/singular.lus"),
    library_file!("lusine.matrices", "matrices/symmetric.lus"),
    library_file!("lusine.mechanics", "mechanics/contact.lus"),
    library_file!("lusine.mechanics", "mechanics/orbits.lus"),
    library_file!("lusine.particles", "particles.lus"),
    library_file!("lusine", "precision.lus"),
    library_file!("lusine.properties", "properties/gases.lus"),
    library_file!("lusine.properties", "properties/mixtures.lus"),
    library_file!("lusine.properties", "properties/water.lus"),
    library_file!("lusine.random", "random/draws.lus"),
    library_file!("lusine.random", "random/noise.lus"),
    library_file!("lusine.roots", "roots.lus"),
    library_file!("lusine.solvers", "solvers/adjoint.lus"),
    library_file!("lusine.solvers", "solvers/bicgstab.lus"),
    library_file!("lusine.solvers", "solvers/conjugate_gradients.lus"),
    library_file!("lusine.solvers", "solvers/multigrid.lus"),
    library_file!("lusine.solvers", "solvers/solve.lus"),
    library_file!("lusine.spectral", "spectral.lus"),
];

#[cfg(test)]
mod tests {
    use super::FILES;
    use std::path::{Path, PathBuf};

    fn sources_under(directory: &Path) -> Vec<PathBuf> {
        let paths = directory.read_dir().unwrap().map(|entry| entry.unwrap().path());
        paths
            .flat_map(|path| if path.is_dir() { sources_under(&path) } else { vec![path] })
            .filter(|path| path.extension().is_some_and(|extension| extension == "lus"))
            .collect()
    }

    #[test]
    fn no_file_is_left_out() {
        let root = Path::new(env!("CARGO_MANIFEST_DIR"));
        let mut on_disk = sources_under(root);
        on_disk.retain(|path| !path.starts_with(root.join("tests")));
        on_disk.sort();
        let mut listed: Vec<_> = FILES.iter().map(|file| root.join(file.path)).collect();
        listed.sort();
        assert_eq!(listed, on_disk);
    }

    #[test]
    fn each_file_declares_the_namespace_it_is_listed_under() {
        for file in FILES {
            let declaration = format!("namespace {};", file.namespace);
            assert!(file.text.lines().any(|line| line == declaration), "{} lacks `{declaration}`", file.path);
        }
    }
}
