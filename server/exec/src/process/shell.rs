//! Chooses the shell. Models write bash, so the user's fish or nushell is passed over.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shell {
    path: PathBuf,
}

impl Shell {
    /// The `configured` shell if there is one, or else the best on this machine.
    pub fn choose(configured: Option<&str>) -> Self {
        let path = match configured.filter(|name| !name.is_empty()) {
            Some(name) => find_program(name).unwrap_or_else(|| name.into()),
            None if cfg!(windows) => git_bash()
                .or_else(|| env::var_os("ComSpec").map(Into::into))
                .unwrap_or("cmd".into()),
            None => unix_shell(env::var_os("SHELL").map(Into::into)),
        };
        Self { path }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether its command lines can be judged as bash.
    pub fn is_posix(&self) -> bool {
        matches!(name(&self.path).as_str(), "bash" | "zsh" | "sh" | "dash" | "ash" | "ksh")
    }

    /// For the model: "bash", "Git Bash", "cmd.exe".
    pub fn description(&self) -> String {
        match name(&self.path).as_str() {
            "bash" if cfg!(windows) => "Git Bash".into(),
            "cmd" => "cmd.exe".into(),
            "pwsh" | "powershell" => "PowerShell".into(),
            other => other.into(),
        }
    }

    pub(super) fn args<'a>(&self, command: &'a str) -> Vec<&'a str> {
        match name(&self.path).as_str() {
            "cmd" => vec!["/d", "/s", "/c", command],
            "pwsh" | "powershell" => vec!["-NoProfile", "-NonInteractive", "-Command", command],
            // Under ssh, bash would read .bashrc even for one command.
            "bash" => vec!["--norc", "-c", "--", command],
            // As in bash, a pattern that matches nothing is passed on.
            "zsh" => vec!["-o", "nonomatch", "-c", "--", command],
            _ if self.is_posix() => vec!["-c", "--", command],
            _ => vec!["-c", command],
        }
    }
}

pub(super) fn name(program: &Path) -> String {
    program.file_stem().unwrap_or_default().to_string_lossy().to_lowercase()
}

fn unix_shell(login: Option<PathBuf>) -> PathBuf {
    if let Some(login) = login
        && matches!(name(&login).as_str(), "bash" | "zsh")
        && login.is_absolute()
        && login.is_file()
    {
        return login;
    }
    let found = ["bash", "/bin/bash", "zsh", "/bin/zsh"].into_iter().find_map(find_program);
    found.unwrap_or_else(|| "/bin/sh".into())
}

/// Looks beside git, because the `bash` on Windows' PATH is usually WSL's.
fn git_bash() -> Option<PathBuf> {
    let git = find_program("git");
    let near_git =
        git.iter().flat_map(|git| git.ancestors().skip(2).take(2)).map(Path::to_path_buf);
    let usual =
        [("ProgramFiles", "Git"), ("ProgramFiles(x86)", "Git"), ("LOCALAPPDATA", r"Programs\Git")]
            .into_iter()
            .filter_map(|(variable, folder)| Some(Path::new(&env::var_os(variable)?).join(folder)));
    near_git.chain(usual).map(|folder| folder.join(r"bin\bash.exe")).find(|path| path.is_file())
}

pub(super) fn find_program(program: impl AsRef<OsStr>) -> Option<PathBuf> {
    find_in(program.as_ref(), &env::var_os("PATH").unwrap_or_default())
}

/// Searches only the absolute folders of `path`, so that a workspace cannot supply the program.
fn find_in(program: &OsStr, path: &OsStr) -> Option<PathBuf> {
    let folders = env::split_paths(path).filter(|folder| folder.is_absolute());
    // An empty list would stand for the current folder.
    let path = env::join_paths(folders).ok().filter(|path| !path.is_empty());
    which::which_in_global(program, path).ok()?.next()
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn relative_folders_of_path_are_not_searched() {
        use std::os::unix::fs::PermissionsExt;

        let folder = tempfile::tempdir().unwrap();
        let tool = folder.path().join("tool");
        std::fs::write(&tool, "").unwrap();
        std::fs::set_permissions(&tool, PermissionsExt::from_mode(0o755)).unwrap();
        let to_root = "../".repeat(env::current_dir().unwrap().components().count());
        let relative = Path::new(&to_root).join(folder.path().strip_prefix("/").unwrap());
        assert!(relative.join("tool").is_file());

        assert_eq!(find_in("tool".as_ref(), relative.as_ref()), None);
        assert_eq!(find_in(relative.join("tool").as_ref(), "".as_ref()), None);
        let both = env::join_paths([&relative, folder.path()]).unwrap();
        assert_eq!(find_in("tool".as_ref(), &both), Some(tool.clone()));
        assert_eq!(find_in(tool.as_ref(), "".as_ref()), Some(tool));
    }

    #[test]
    fn only_bash_and_zsh_are_taken_from_the_login_shell() {
        let folder = tempfile::tempdir().unwrap();
        for (login, taken) in [("zsh", true), ("bash", true), ("fish", false), ("nu", false)] {
            let path = folder.path().join(login);
            std::fs::write(&path, "").unwrap();
            assert_eq!(unix_shell(Some(path.clone())) == path, taken, "{login}");
        }
        assert!(unix_shell(Some("/gone/zsh".into())).is_file());
    }
}
