//! The operating system's store of secrets.

const SERVICE: &str = "pinion";

#[cfg(any(target_os = "macos", windows))]
pub(super) use native::{get, remove, set};
#[cfg(not(any(target_os = "macos", windows)))]
pub(super) use secret_tool::{get, remove, set};

#[cfg(any(target_os = "macos", windows))]
mod native {
    use std::io;

    use keyring::Entry;

    use super::SERVICE;

    pub fn get(provider: &str) -> io::Result<String> {
        Entry::new(SERVICE, provider).and_then(|entry| entry.get_password()).map_err(failure)
    }

    pub fn set(provider: &str, key: &str) -> io::Result<()> {
        Entry::new(SERVICE, provider).and_then(|entry| entry.set_password(key)).map_err(failure)
    }

    pub fn remove(provider: &str) -> io::Result<()> {
        match Entry::new(SERVICE, provider).and_then(|entry| entry.delete_credential()) {
            Ok(()) | Err(keyring::Error::NoEntry) => Ok(()),
            Err(error) => Err(failure(error)),
        }
    }

    fn failure(error: keyring::Error) -> io::Error {
        io::Error::other(error.to_string())
    }
}

/// Linking the Secret Service would cost every Linux user a D-Bus client, and servers have no
/// keyring anyway.
#[cfg(not(any(target_os = "macos", windows)))]
mod secret_tool {
    use std::io::{self, Write};
    use std::process::Stdio;

    use super::SERVICE;

    pub fn get(provider: &str) -> io::Result<String> {
        run(&["lookup"], provider, "")
    }

    pub fn set(provider: &str, key: &str) -> io::Result<()> {
        run(&["store", &format!("--label=Pinion: {provider}")], provider, key).map(drop)
    }

    pub fn remove(provider: &str) -> io::Result<()> {
        run(&["clear"], provider, "").map(drop)
    }

    /// The key goes through standard input, because arguments are visible to other users.
    fn run(action: &[&str], provider: &str, input: &str) -> io::Result<String> {
        let mut child = pinion_workspace::programs::command("secret-tool", ".".as_ref())
            .args(action)
            .args(["service", SERVICE, "username", provider])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;
        let written =
            child.stdin.take().map_or(Ok(()), |mut stdin| stdin.write_all(input.as_bytes()));
        let output = child.wait_with_output()?;
        if !output.status.success() {
            return Err(io::Error::other("secret-tool failed"));
        }
        written.map(|()| String::from_utf8_lossy(&output.stdout).trim().to_owned())
    }
}
