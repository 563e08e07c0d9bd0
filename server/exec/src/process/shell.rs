//! Chooses the shell. Models write bash, so the user's fish or nushell is passed over.

use std::env;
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
    login
        .filter(|path| {
            matches!(name(path).as_str(), "bash" | "zsh") && path.is_absolute() && path.is_file()
        })
        .or_else(|| ["bash", "/bin/bash", "zsh", "/bin/zsh"].into_iter().find_map(find_program))
        .unwrap_or_else(|| "/bin/sh".into())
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

/// Searches the absolute folders of PATH, so that a workspace cannot supply the program.
pub(super) fn find_program(program: impl AsRef<Path>) -> Option<PathBuf> {
    let program = program.as_ref();
    if program.is_absolute() {
        return program.is_file().then(|| program.into());
    }
    let endings: &[&str] = if cfg!(windows) && program.extension().is_none() {
        &[".exe", ".cmd", ".bat"]
    } else {
        &[""]
    };
    let path = env::var_os("PATH")?;
    let folders = env::split_paths(&path).filter(|folder| folder.is_absolute());
    let mut candidates = folders.flat_map(|folder| {
        endings.iter().map(move |ending| {
            let mut file = folder.join(program).into_os_string();
            file.push(ending);
            PathBuf::from(file)
        })
    });
    candidates.find(|file| file.is_file())
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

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
