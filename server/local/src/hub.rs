//! Where Hugging Face is, and what its own tools have already downloaded, by the `HF_*` variables.

use std::path::PathBuf;
use std::time::Duration;

pub struct Hub {
    pub endpoint: String,
    pub token: Option<String>,
    pub offline: bool,
    /// How long a download may stay silent.
    pub timeout: Duration,
    cache: Option<PathBuf>,
}

impl Hub {
    pub fn from_environment(variable: impl Fn(&str) -> Option<String>) -> Self {
        let variable = |name| {
            variable(name).map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
        };
        let folder = |name| variable(name).map(expand_home);
        let user_cache =
            folder("XDG_CACHE_HOME").or_else(|| Some(std::env::home_dir()?.join(".cache")));
        let home = folder("HF_HOME").or_else(|| Some(user_cache?.join("huggingface")));
        let endpoint =
            variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".to_owned());
        let is_on =
            |value: String| ["1", "on", "yes", "true"].contains(&value.to_lowercase().as_str());
        let timeout =
            variable("HF_HUB_DOWNLOAD_TIMEOUT").and_then(|seconds| seconds.parse::<u32>().ok());
        Self {
            endpoint: endpoint.trim_end_matches('/').to_owned(),
            token: variable("HF_TOKEN"),
            offline: variable("HF_HUB_OFFLINE").is_some_and(is_on),
            timeout: Duration::from_secs(
                timeout.filter(|&seconds| seconds > 0).unwrap_or(60).into(),
            ),
            cache: folder("HF_HUB_CACHE").or_else(|| Some(home?.join("hub"))),
        }
    }

    /// Mirrors often carry `main` alone, so files are pinned by checksum rather than by revision.
    pub fn url(&self, repository: &str, file: &str) -> String {
        format!("{}/{repository}/resolve/main/{file}", self.endpoint)
    }

    /// The endpoint without any password that it holds.
    pub fn host(&self) -> &str {
        self.endpoint
            .rsplit_once('@')
            .or_else(|| self.endpoint.split_once("://"))
            .map_or(&self.endpoint, |(_, host)| host)
    }

    /// Where `file` would be in each snapshot of the shared cache. That cache is only ever read.
    pub fn cached(&self, repository: &str, file: &str) -> Vec<PathBuf> {
        let Some(cache) = &self.cache else { return Vec::new() };
        let snapshots =
            cache.join(format!("models--{}", repository.replace('/', "--"))).join("snapshots");
        snapshots
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .map(|snapshot| snapshot.path().join(file))
            .collect()
    }
}

fn expand_home(path: String) -> PathBuf {
    match (path.strip_prefix("~/"), std::env::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest),
        _ => path.into(),
    }
}
