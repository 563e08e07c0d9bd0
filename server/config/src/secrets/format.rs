//! Which files may hold secrets, by their names.

use std::path::Path;

use super::rating::is_listed;

/// Tools keep credentials in these, and little else that could be taken for one.
const CONFIG_NAMES: &str = ".npmrc .yarnrc .yarnrc.yml bunfig.toml .gitconfig .gitmodules \
    .git-credentials .netrc _netrc .pgpass .pypirc .my.cnf pip.conf pip.ini gradle.properties \
    local.properties nuget.config .dockercfg .mcp.json mcp.json credentials credentials.json \
    credentials.toml secrets.json secrets.toml secrets.yml secrets.yaml terraform.tfvars .s3cfg \
    .boto .vault-token .htpasswd";
const ENV_NAMES: &str = ".flaskenv .secret .secrets .renviron dotenv .dotenv";
const SETTINGS_EXTENSIONS: &str = "ini cfg cnf conf tfvars tfstate kubeconfig";
const DATA_EXTENSIONS: &str = "json jsonc json5 yml yaml toml xml properties config sh";
const DATA_WORDS: &str = "config configuration settings appsettings application database compose \
    values env setenv launch kubeconfig uv key keys keystore auth token secret secrets credential \
    credentials";
const SOURCE_EXTENSIONS: &str = "py php rb js cjs mjs ts ps1";
const SOURCE_WORDS: &str = "config settings env secret secrets credentials";
const EXAMPLE_WORDS: &str = "example sample template schema";
/// A file with one of these in its name holds credentials under any key, or under none.
const VAULT_WORDS: &str = "secret secrets credentials auth token htpasswd";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Format {
    Env,
    /// A tool's config, where any value with a secret name counts.
    Config,
    /// An application's settings. They may as well be translations, or the defaults for a
    /// developer's own database, so a value counts only if it looks random too.
    Settings,
    /// Settings in a programming language, where only a string is a value.
    Source,
    Other,
}

/// A file that may hold secrets.
#[derive(Clone, Copy)]
pub(crate) struct SecretFile {
    pub format: Format,
    pub is_denied: bool,
}

impl Format {
    /// The format of a file that is not named as a `.env` file is.
    pub fn of(path: &Path) -> Format {
        let name = name_of(path);
        let (stem, extension) = name.rsplit_once('.').unwrap_or((&name, ""));
        // Maven's, and not an Android resource.
        let is_mavens = name == "settings.xml" && !path.iter().any(|part| part == "res");
        if is_mavens || is_listed(&name, CONFIG_NAMES) {
            return Format::Config;
        }
        let format = if is_listed(&name, ENV_NAMES) || name.starts_with(".dev.vars") {
            Format::Env
        } else if is_listed(extension, SETTINGS_EXTENSIONS)
            || (is_listed(extension, DATA_EXTENSIONS) && has_word(stem, DATA_WORDS))
            || (stem.is_empty() && extension.ends_with("rc"))
            // Git's own config is a tool's.
            || (is_listed(&name, "config kubeconfig env") && !path.ends_with(".git/config"))
        {
            Format::Settings
        } else if is_listed(extension, SOURCE_EXTENSIONS) && has_word(stem, SOURCE_WORDS) {
            Format::Source
        } else {
            return Format::Other;
        };
        if has_word(&name, EXAMPLE_WORDS) { Format::Other } else { format }
    }
}

/// Whether every long random word in this config or settings file is a secret.
pub(super) fn is_vault(path: &Path) -> bool {
    has_word(&name_of(path), VAULT_WORDS) || path.ends_with(".bundle/config")
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase()
}

fn has_word(name: &str, list: &str) -> bool {
    name.split(['.', '-', '_']).any(|word| is_listed(word, list))
}
