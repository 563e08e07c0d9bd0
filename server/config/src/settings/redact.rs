//! Config as it may be printed: what could be a secret is hidden.

use pinion_exec::shell::is_secret_name;
use serde_json::Value;

const HIDDEN: &str = "[hidden]";

pub fn redact(value: &mut Value) {
    match value {
        Value::Object(map) => {
            for (key, value) in map {
                match (key.as_str(), &mut *value) {
                    ("headers" | "env", Value::Object(entries)) => {
                        for entry in entries.values_mut() {
                            *entry = HIDDEN.into();
                        }
                    }
                    // People paste the key itself here.
                    ("apiKeyEnv", Value::String(name))
                        if name.contains(|c: char| c.is_lowercase() || c == '-') =>
                    {
                        *value = HIDDEN.into()
                    }
                    ("apiKey" | "token" | "password", Value::String(_)) => *value = HIDDEN.into(),
                    _ => redact(value),
                }
            }
        }
        Value::Array(items) => {
            let mut follows_secret_flag = false;
            for item in items {
                let is_secret = follows_secret_flag;
                follows_secret_flag = item.as_str().is_some_and(announces_secret);
                if is_secret { *item = HIDDEN.into() } else { redact(item) }
            }
        }
        Value::String(text) => {
            let before = std::iter::once("").chain(text.split(' '));
            let words = before.zip(text.split(' ')).map(|(before, word)| {
                if announces_secret(before) { HIDDEN.into() } else { redact_word(word) }
            });
            *text = words.collect::<Vec<_>>().join(" ");
        }
        _ => {}
    }
}

fn announces_secret(word: &str) -> bool {
    word.ends_with("Bearer")
        || ((word.starts_with("--") || word.ends_with(':'))
            && !word.contains('=')
            && is_secret_name(word))
}

fn redact_word(word: &str) -> String {
    let word = match (word.split_once("://"), word.rsplit_once('@')) {
        (Some((scheme, _)), Some((_, host))) => format!("{scheme}://{HIDDEN}@{host}"),
        (None, Some((login, host))) if login.contains(':') && host.contains(':') => {
            format!("{HIDDEN}@{host}")
        }
        _ => word.to_owned(),
    };
    match (word.split_once('?'), word.split_once('=')) {
        (Some((address, _)), _) if address.contains("://") => format!("{address}?{HIDDEN}"),
        (_, Some((name, _))) if is_secret_name(name) => format!("{name}={HIDDEN}"),
        _ => word,
    }
}
