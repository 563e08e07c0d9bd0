//! The files and variables in which people keep credentials.

use super::made_up;
use crate::support::*;

/// `@` stands for a secret.
const FILES: [(&str, &str); 31] = [
    ("env.local", "ANYTHING=@"),
    (".envrc.private", "export ANYTHING=@"),
    ("prod.env.bak", "ANYTHING=@"),
    (".dev.vars.staging", "ANYTHING=@"),
    (".Renviron", "ANYTHING=@"),
    ("setenv.sh", "export API_TOKEN=@"),
    ("appsettings.Development.json", r#"{"Db": "Server=db;Password=@;"}"#),
    ("application-prod.properties", "spring.datasource.password=@"),
    ("config/database.yml", "production:\n  password: @"),
    ("docker-compose.yml", "environment:\n  - POSTGRES_PASSWORD=@"),
    ("wp-config.php", "define( 'DB_PASSWORD', '@' );"),
    ("config.php", "return ['password' => '@'];"),
    ("local_settings.py", "SECRET_KEY = \"@\""),
    ("prod.auto.tfvars", "db_password = \"@\""),
    ("terraform.tfstate", r#"{"password": "@"}"#),
    ("values.yaml", "tls: |\n  -----BEGIN PRIVATE KEY-----\n  @\n  -----END PRIVATE KEY-----"),
    ("kubeconfig", "user:\n  token: @"),
    (".sentryclirc", "[auth]\ntoken=@"),
    (".s3cfg", "secret_key = @"),
    (".bundle/config", "BUNDLE_GEMS__TEST: \"me:@\""),
    (".docker/config.json", r#"{"auths": {"a.test": {"auth": "@"}}}"#),
    (".cargo/config.toml", "[registry]\ntoken = \"@\""),
    (".gem/credentials", ":rubygems_api_key: @"),
    (".vault-token", "@"),
    (".yarnrc", "\"//a.test/:_authToken\" \"@\""),
    (".yarnrc.yml", "npmAuthIdent: \"me:@\""),
    ("nuget.config", r#"<add key="ClearTextPassword" value="@" />"#),
    ("auth.json", r#"{"github-oauth": {"github.com": "@"}}"#),
    (".streamlit/secrets.toml", "openai = \"@\""),
    (".vscode/launch.json", r#"{"env": {"API_TOKEN": "@"}}"#),
    (".cursor/mcp.json", r#"{"args": ["--api-key", "@"]}"#),
];

#[test]
fn a_credential_is_masked_wherever_tools_keep_it() {
    let random = &mut fastrand::Rng::with_seed(1);
    let mut project = Project::new(&[]);
    let mut log = Vec::new();
    for (name, text) in FILES {
        let secret = made_up(random) + &made_up(random);
        project.write(name, text.replace('@', &secret));
        // There the user's name is part of the value.
        let user = if name == ".yarnrc.yml" { "me:" } else { "" };
        log.push(format!("{name} {user}{secret}"));
    }
    for (name, value) in
        [("SSHPASS", "*"), ("DSN", "app:*@tcp(db)/app"), ("DB", "jdbc:oracle:thin:app/*@db")]
    {
        let secret = made_up(random);
        project.set_env(name, value.replace('*', &secret));
        log.push(format!("{name} {secret}"));
    }
    project.write("a.log", log.join("\n"));
    project.run(&[], [read("a.log")]).exits(0);
    let result = &project.results()[0];
    let unmasked: Vec<_> = result.lines().filter(|line| !line.ends_with(" [masked]")).collect();
    assert!(unmasked.is_empty() && result.lines().count() == log.len(), "{result}");
}

#[test]
fn ordinary_settings_and_translations_are_no_secrets() {
    let files = [
        (".env", "DATABASE_URL=postgres://bookshelf:bookshelf@localhost/bookshelf"),
        (
            "compose.yml",
            "PASSWORD: test1234\nURL: postgres://app:warehouse@db\nAPI_TOKEN: ${API_TOKEN}",
        ),
        (
            "locales/de/auth.json",
            r#"{"password": "Kennwort", "forgotPassword": "Kennwort vergessen?"}"#,
        ),
        ("res/values/settings.xml", r#"<string name="password">Contrasena</string>"#),
        (
            "settings.py",
            "SECRET_KEY = b64decode(raw)\ntoken = sha256hasher\nFIELDS = ['token', 'birthdate']",
        ),
        ("config.xml", "<add type=\"Web, PublicKeyToken=b77a5c561934e089\" />"),
        ("env.py", "import os"),
    ];
    let code = "import bookshelf, warehouse; test1234 Kennwort vergessen? Contrasena b64decode(raw) sha256hasher birthdate b77a5c561934e089";
    let project = Project::new(&files);
    project.write("a.py", code);
    project.run(&[], [read("a.py"), read("env.py")]).exits(0);
    assert_eq!(project.results(), [code, "import os"]);
}
