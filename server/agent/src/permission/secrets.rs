//! The files that are denied by default, known by their names.

use std::path::Path;

const EXAMPLES: [&str; 7] = ["example", "examples", "sample", "template", "tmpl", "dist", "defaults"];
/// A source file such as `.env.d.ts` holds no values.
const SOURCE_EXTENSIONS: [&str; 5] = ["ts", "js", "mjs", "cjs", "md"];
const KEY_EXTENSIONS: [&str; 8] = ["pem", "key", "p8", "p12", "pfx", "ppk", "jks", "keystore"];
const SSH_KEYS: [&str; 4] = ["id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"];
const CREDENTIAL_FILES: [&str; 5] = [".netrc", "_netrc", ".git-credentials", ".pgpass", ".pypirc"];
const CREDENTIAL_FOLDERS: [&str; 3] = [".ssh", ".gnupg", ".aws"];

fn lowercase_name(path: &Path) -> String {
    // Windows drops dots and spaces at the end of a name.
    path.file_name().unwrap_or_default().to_string_lossy().trim_end_matches(['.', ' ', '~']).to_lowercase()
}

pub fn is_env_file(path: &Path) -> bool {
    let name = lowercase_name(path);
    let is_named_so = name.ends_with(".env")
        || name == ".envrc"
        || [".env.", ".env-", ".env_"].iter().any(|start| name.starts_with(start));
    is_named_so
        && !name.split(['.', '-', '_']).any(|word| EXAMPLES.contains(&word))
        && !name.rsplit('.').next().is_some_and(|extension| SOURCE_EXTENSIONS.contains(&extension))
        // `.env` is also a common name for a Python environment.
        && !path.is_dir()
}

pub fn is_key_file(path: &Path) -> bool {
    let name = lowercase_name(path);
    let is_named_so = CREDENTIAL_FILES.contains(&name.as_str())
        || name.rsplit_once('.').is_some_and(|(_, extension)| KEY_EXTENSIONS.contains(&extension))
        || (SSH_KEYS.iter().any(|key| name.starts_with(key)) && !name.ends_with(".pub"));
    (is_named_so && !path.is_dir()) || path.iter().any(|part| CREDENTIAL_FOLDERS.iter().any(|folder| part == *folder))
}
