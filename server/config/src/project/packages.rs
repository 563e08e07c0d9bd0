//! Fills in `{packages}` in a build or test command.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::dependents::{self, package_name};

pub(super) const PLACEHOLDER: &str = "{packages}";
/// With more than this, naming them saves nothing.
const MOST_PACKAGES: usize = 20;

struct Tool {
    program: &'static str,
    manifest: &'static str,
    /// The arguments for every package.
    all: &'static str,
    /// What goes before and after one package's folder or name.
    one: (&'static str, &'static str),
}

const TOOLS: [Tool; 5] = [
    Tool { program: "cargo", manifest: "Cargo.toml", all: "--workspace", one: ("-p ", "") },
    Tool { program: "npm", manifest: "package.json", all: "--workspaces", one: ("-w ./", "") },
    Tool { program: "pnpm", manifest: "package.json", all: "-r", one: ("--filter ./", "") },
    Tool { program: "go", manifest: "", all: "./...", one: ("./", "/...") },
    Tool { program: "pytest", manifest: "pyproject.toml", all: "", one: ("./", "") },
];

/// The command for the packages that hold `changed`. It is for all of them when nothing changed, when
/// something did that belongs to no one package, or when another package uses a changed one.
pub fn narrow(command: &str, root: &Path, changed: &[PathBuf]) -> String {
    let mut pieces = command.split(PLACEHOLDER).peekable();
    let mut narrowed = String::new();
    let mut tool = None;
    while let Some(piece) = pieces.next() {
        narrowed += piece;
        tool = piece
            .split_whitespace()
            .rev()
            .find_map(|word| TOOLS.iter().find(|tool| tool.program == word))
            .or(tool);
        if let Some(tool) = tool
            && pieces.peek().is_some()
        {
            narrowed += &tool.arguments(root, changed);
        }
    }
    narrowed.trim_end().to_owned()
}

impl Tool {
    fn arguments(&self, root: &Path, changed: &[PathBuf]) -> String {
        self.narrowed(root, changed).unwrap_or_else(|| self.all.to_owned())
    }

    fn narrowed(&self, root: &Path, changed: &[PathBuf]) -> Option<String> {
        let folders: BTreeSet<&Path> =
            changed.iter().map(|path| self.folder(root, path)).collect::<Option<_>>()?;
        if !(1..=MOST_PACKAGES).contains(&folders.len()) {
            return None;
        }
        let mut arguments = Vec::new();
        for folder in &folders {
            arguments.push([self.one.0, &self.name(root, folder)?, self.one.1].concat());
        }
        if dependents::exist(root, self.manifest, &folders) {
            return None;
        }
        Some(arguments.join(" "))
    }

    /// The folder of the package that holds `path`, from the root.
    fn folder<'a>(&self, root: &Path, path: &'a Path) -> Option<&'a Path> {
        // In Go, each folder of source is a package.
        let is_package = |folder: &&Path| match self.manifest {
            "" => {
                path.extension().is_some_and(|extension| extension == "go")
                    && root.join(folder).is_dir()
            }
            manifest => root.join(folder).join(manifest).is_file(),
        };
        path.strip_prefix(root).ok()?.ancestors().skip(1).find(is_package)
    }

    fn name(&self, root: &Path, folder: &Path) -> Option<String> {
        let name = match self.program {
            "cargo" if folder != Path::new("") => {
                package_name(&root.join(folder).join(self.manifest))?
            }
            _ => folder.to_str()?.replace(std::path::MAIN_SEPARATOR, "/"),
        };
        // The name goes into a shell command that runs unasked, and the model may have chosen it.
        let is_plain =
            name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-./".contains(&byte));
        if !is_plain || name.is_empty() || name.starts_with('-') {
            return None;
        }
        Some(name)
    }
}
