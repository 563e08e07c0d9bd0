//! Places outside the workspace that are treated apart: dependencies' sources, and temporary
//! folders.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use pinion_workspace::paths::real_path;

use crate::home::user_dir;

/// A variable that moves a tool's folder, the folder's usual place in the user's home, and the
/// sources under it.
const SOURCES: [(&str, &str, &str); 9] = [
    ("CARGO_HOME", ".cargo", "registry/src"),
    ("CARGO_HOME", ".cargo", "git/checkouts"),
    ("RUSTUP_HOME", ".rustup", "toolchains"),
    ("GOMODCACHE", "go/pkg/mod", ""),
    ("GOROOT", "/usr/local/go", "src"),
    ("NUGET_PACKAGES", ".nuget/packages", ""),
    ("GRADLE_USER_HOME", ".gradle", "caches/modules-2"),
    ("PUB_CACHE", ".pub-cache", "hosted"),
    ("MAVEN_USER_HOME", ".m2", "repository"),
];
const SYSTEM_SOURCES: [&str; 2] = ["/usr/include", "/usr/local/include"];
const PACKAGE_FOLDERS: [&str; 3] = ["node_modules", "site-packages", "dist-packages"];

pub fn is_dependency_source(path: &Path) -> bool {
    static FOLDERS: LazyLock<Vec<PathBuf>> = LazyLock::new(|| {
        let tools = SOURCES.iter().filter_map(|(variable, usual, sources)| {
            let moved =
                std::env::var_os(variable).map(PathBuf::from).filter(|dir| dir.is_absolute());
            Some(moved.or_else(|| Some(user_dir()?.join(usual)))?.join(sources))
        });
        tools.chain(SYSTEM_SOURCES.map(PathBuf::from)).map(|dir| real_path(&dir)).collect()
    });
    let is_library = |dir: &Path| {
        let name = dir.file_name().unwrap_or_default().to_string_lossy();
        let is_in_lib = dir.parent().is_some_and(|parent| parent.ends_with("lib"));
        PACKAGE_FOLDERS.contains(&&*name)
            || (is_in_lib && (name.starts_with("python3") || name == "rustlib"))
    };
    path.ancestors().any(is_library) || FOLDERS.iter().any(|dir| path.starts_with(dir))
}

pub fn is_temporary(path: &Path) -> bool {
    [std::env::temp_dir(), "/tmp".into()].iter().any(|dir| path.starts_with(real_path(dir)))
}
