//! The models in use, and the way to them.

use pinion_agent::Engine;
use pinion_config::models::summary;

use super::{Finding, Health};

const NETWORK_VARIABLES: [&str; 9] = [
    "HTTPS_PROXY",
    "https_proxy",
    "HTTP_PROXY",
    "http_proxy",
    "ALL_PROXY",
    "all_proxy",
    "PINION_CA_FILE",
    "NODE_EXTRA_CA_CERTS",
    "SSL_CERT_FILE",
];

pub async fn in_use(engine: &Engine, asks: bool) -> Vec<Finding> {
    let config = engine.config().current();
    let models = engine.models();
    let fallback = config.fallback_model.as_deref().map(|name| ("fallback", Some(name)));
    let mut findings = Vec::new();
    for (subject, name) in [("model", None)].into_iter().chain(fallback) {
        let examined = async {
            let model = models.choose(&config, name, None).await?;
            let reached = if asks {
                models.test(&config, name).await.map(|()| true)
            } else {
                models.reach(&config, &model).await
            };
            reached.map(|is_sure| (summary(model.info()), is_sure))
        };
        findings.push(match examined.await {
            Ok((model, is_sure)) => {
                let doubt = if is_sure {
                    ""
                } else {
                    ". No server lists it; `pinion doctor --ask` tries it"
                };
                Health::Ok.of(
                    subject,
                    format!(
                        "{}: {} tokens, {}{doubt}",
                        model.id, model.context_window, model.detail
                    ),
                )
            }
            Err(error) => Health::Problem.of(subject, error),
        });
    }
    for task_type in config
        .routing
        .keys()
        .filter(|_| findings[0].health == Health::Ok)
        .cloned()
        .collect::<Vec<_>>()
    {
        findings.push(match models.choose(&config, None, Some(&task_type)).await {
            Ok(model) => {
                Health::Ok.of("routing", format!("{task_type}: {}", model.info().qualified_id()))
            }
            Err(error) => Health::Problem.of("routing", format!("{task_type}: {error}")),
        });
    }
    findings
}

/// Names the settings and not their values, since a proxy's address can hold a password.
pub fn network(engine: &Engine) -> Option<Finding> {
    let http = &engine.config().current().http;
    let in_config = [("http.proxy", http.proxy.is_some()), ("http.caFile", http.ca_file.is_some())];
    let in_environment = NETWORK_VARIABLES
        .map(|name| (name, std::env::var_os(name).is_some_and(|value| !value.is_empty())));
    let set: Vec<_> = in_config
        .into_iter()
        .chain(in_environment)
        .filter_map(|(name, is_set)| is_set.then_some(name))
        .collect();
    (!set.is_empty()).then(|| Health::Ok.of("network", format!("Using {}", set.join(", "))))
}
