//! The folders outside the workspace that every command may write to, or must not see.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};

/// Relative to the home folder.
const CREDENTIALS: &[&str] = &[
    ".ssh",
    ".gnupg",
    ".aws",
    ".azure",
    ".kube",
    ".oci",
    ".docker/config.json",
    ".netrc",
    ".git-credentials",
    ".pypirc",
    ".pgpass",
    ".my.cnf",
    ".vault-token",
    ".password-store",
    ".Xauthority",
    ".bash_history",
    ".zsh_history",
    ".gem/credentials",
    ".terraform.d/credentials.tfrc.json",
    ".cache/huggingface/token",
    ".local/share/keyrings",
    ".local/share/kwalletd",
    ".claude/.credentials.json",
    ".codex/auth.json",
    ".gemini/oauth_creds.json",
    ".mozilla",
    "Library/Keychains",
    "Library/Cookies",
    "Library/Application Support/Google/Chrome",
    "Library/Application Support/Firefox",
];

/// Relative to the folder of configuration files.
const CONFIG_CREDENTIALS: &[&str] = &[
    "gcloud",
    "gh",
    "glab-cli",
    "hub",
    "git/credentials",
    "github-copilot",
    "op",
    "rclone",
    "chromium",
    "google-chrome",
];

/// Files that choose a package registry, and are hidden only if they also hold one of the words.
const REGISTRY_SETTINGS: [(&str, &[&str]); 4] = [
    (".npmrc", &["_auth", "_password"]),
    (".yarnrc.yml", &["npmAuth"]),
    (".m2/settings.xml", &["<password>"]),
    (".gradle/gradle.properties", &["assword", "oken"]),
];

/// Programs, and their caches relative to the home folder. None holds a program on PATH or a
/// setting.
const CACHES: [(&[&str], &[&str]); 8] = [
    (&["npm", "npx"], &[".npm"]),
    (&["pnpm"], &[".local/share/pnpm/store"]),
    (&["yarn"], &[".yarn/berry"]),
    (&["bun", "bunx"], &[".bun/install/cache"]),
    (&["go"], &["go/pkg"]),
    (&["mvn", "mvnw"], &[".m2/repository", ".m2/wrapper"]),
    (
        &["gradle", "gradlew"],
        &[".gradle/caches", ".gradle/wrapper", ".gradle/daemon", ".gradle/native", ".gradle/.tmp"],
    ),
    (&["dotnet"], &[".nuget/packages"]),
];
const SHARED_CACHE_USERS: [&str; 10] =
    ["go", "pip", "pip3", "uv", "poetry", "yarn", "pnpm", "deno", "zig", "composer"];

pub(super) struct Places {
    pub home: Option<PathBuf>,
    pub temporary: Vec<PathBuf>,
}

impl Places {
    pub fn of_user() -> Self {
        let mut temporary =
            vec!["/tmp".into(), "/var/tmp".into(), "/dev/shm".into(), env::temp_dir()];
        if cfg!(target_os = "macos") {
            // Compilers keep their module caches beside the user's temporary folder.
            temporary.extend(env::temp_dir().parent().map(|folder| folder.join("C")));
        }
        Self { home: env::home_dir().filter(|home| home.is_absolute()), temporary }
    }

    pub fn credentials(&self) -> Vec<PathBuf> {
        let Some(home) = &self.home else { return Vec::new() };
        let config = variable("XDG_CONFIG_HOME").unwrap_or_else(|| home.join(".config"));
        let mut paths: Vec<_> = CREDENTIALS.iter().map(|name| home.join(name)).collect();
        paths.extend(CONFIG_CREDENTIALS.iter().map(|name| config.join(name)));
        paths.extend(["credentials", "credentials.toml"].map(|name| cargo_home(home).join(name)));
        for (name, words) in REGISTRY_SETTINGS {
            let path = home.join(name);
            if holds_any(&path, words) {
                paths.push(path);
            }
        }
        paths
    }

    /// A command cannot make its cache in the read-only home folder, so those of the programs it
    /// names are made here.
    pub fn caches(&self, is_named: impl Fn(&str) -> bool) -> Vec<PathBuf> {
        let Some(home) = &self.home else { return Vec::new() };
        let mut paths = Vec::new();
        let mut add = |path: PathBuf, programs: &[&str]| {
            if programs.iter().any(|program| is_named(program)) {
                // If it cannot be made, the program says so itself.
                let _ = fs::create_dir_all(&path);
            }
            paths.push(path);
        };
        for (programs, folders) in CACHES {
            for folder in folders {
                add(home.join(folder), programs);
            }
        }
        add(variable("XDG_CACHE_HOME").unwrap_or_else(|| home.join(".cache")), &SHARED_CACHE_USERS);
        for name in ["registry", "git"] {
            add(cargo_home(home).join(name), &["cargo"]);
        }
        for name in [".package-cache", ".package-cache-mutate"] {
            add(cargo_home(home).join(name), &[]);
        }
        for (name, program) in [
            ("CARGO_TARGET_DIR", "cargo"),
            ("CARGO_BUILD_BUILD_DIR", "cargo"),
            ("npm_config_cache", "npm"),
            ("NPM_CONFIG_CACHE", "npm"),
            ("GOCACHE", "go"),
            ("GOMODCACHE", "go"),
            ("PIP_CACHE_DIR", "pip"),
            ("UV_CACHE_DIR", "uv"),
            ("SCCACHE_DIR", "sccache"),
            ("CCACHE_DIR", "ccache"),
        ] {
            if let Some(path) = variable(name) {
                add(path, &[program]);
            }
        }
        if cfg!(target_os = "macos") {
            paths.extend(["Library/Caches", "Library/pnpm/store"].map(|name| home.join(name)));
        }
        paths
    }
}

/// A temporary folder for when the usual one cannot be granted, because it holds something that
/// must not be.
#[cfg(unix)]
pub(super) fn spare_temporary_folder() -> Option<PathBuf> {
    use std::os::unix::fs::{DirBuilderExt, MetadataExt};

    let user = crate::sys::user_id();
    let folder = fs::canonicalize("/tmp").ok()?.join(format!("pinion-{user}"));
    let _ = fs::DirBuilder::new().mode(0o700).create(&folder);
    let metadata = folder.symlink_metadata().ok()?;
    if metadata.is_dir() && metadata.uid() == user { Some(folder) } else { None }
}

#[cfg(not(unix))]
pub(super) fn spare_temporary_folder() -> Option<PathBuf> {
    None
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute())
}

fn cargo_home(home: &Path) -> PathBuf {
    variable("CARGO_HOME").unwrap_or_else(|| home.join(".cargo"))
}

fn holds_any(path: &Path, words: &[&str]) -> bool {
    small_text(path).is_some_and(|text| words.iter().any(|word| text.contains(word)))
}

/// None for a pipe, which would block, and for a file too big to be a setting.
pub(super) fn small_text(path: &Path) -> Option<String> {
    let metadata = path.metadata().ok()?;
    if !metadata.is_file() || metadata.len() >= 1 << 20 {
        return None;
    }
    Some(String::from_utf8_lossy(&fs::read(path).ok()?).into_owned())
}
