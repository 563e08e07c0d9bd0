//! The protocol's reference server on both transports, and Playwright's with a real Chromium.

use std::path::PathBuf;

use super::{ALL, Site, bare, check_results, in_repository};
use crate::support::*;

const EVERYTHING: &str = "@modelcontextprotocol/server-everything/dist/index.js";

fn needed(path: Option<PathBuf>, advice: &str) -> Option<PathBuf> {
    if path.is_none() {
        skip(advice);
    }
    path
}

fn package(file: &str) -> Option<PathBuf> {
    let path = in_repository("node_modules").join(file);
    needed(path.exists().then_some(path), &format!("{file} is missing; run `npm ci`"))
}

fn check_everything(project: &Project, entry: Value) {
    project.configure(json!({ "mcpServers": { "e": entry } }));
    let resource = |uri: &str| call("mcp__e__read_resource", json!({ "uri": uri }));
    let turns = [
        call("mcp__e__get-sum", json!({ "a": 2, "b": 40 })),
        call("mcp__e__get-sum", json!({ "a": "two" })),
        bare("mcp__e__get-tiny-image"),
        bare("mcp__e__read_resource"),
        resource("demo://resource/dynamic/text/1"),
        resource("demo://resource/dynamic/blob/1"),
    ];
    project.run(ALL, turns).exits(0);
    check_results(
        project,
        &[
            "42",
            "Bad arguments",
            "image/png",
            "demo://resource/dynamic/text/{",
            "Resource 1",
            "not shown]",
        ],
    );
    assert_eq!(project.model.last().images().len(), 1);

    project.pinion(&["run", "/mcp__e__args-prompt 'New Town' Far Shire"]).exits(0);
    assert_has(&project.model.last().text(), "New Town, Far Shire");
    assert_has(&project.pinion(&["run", "/mcp__e__args-prompt"]).exits(2).stderr, "needs `city`");
}

#[test]
fn the_reference_server_works_on_stdio() {
    let Some(server) = package(EVERYTHING) else { return };
    check_everything(&Project::new(&[]), json!({ "command": "node", "args": [server, "stdio"] }));
}

#[test]
fn the_reference_server_works_over_http() {
    let Some(server) = package(EVERYTHING) else { return };
    let project = Project::new(&[]);
    let mut node = project.program("node");
    let site = Site::start(
        node.arg("-r").arg(fixture("plugins/loopback.cjs")).arg(server).arg("streamableHttp"),
    );
    check_everything(&project, json!({ "url": site.url("/mcp") }));
}

#[test]
fn the_agent_reads_a_local_page_in_a_browser() {
    let Some(server) = package("@playwright/mcp/cli.js") else { return };
    let folders = std::env::var_os("PATH").unwrap_or_default();
    let mut places = std::env::split_paths(&folders)
        .flat_map(|folder| ["chromium", "chromium-browser"].map(|name| folder.join(name)));
    let Some(chromium) =
        needed(places.find(|path| path.is_file()), "Chromium is missing; put `chromium` on PATH")
    else {
        return;
    };
    let flags = [
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ];
    let options =
        json!({ "browser": { "browserName": "chromium", "launchOptions": { "args": flags } } });
    let project = Project::new(&[("../browser.json", &options.to_string())]);
    let site = Site::of_pages(&project);
    let arguments = json!([
        server,
        "--headless",
        "--isolated",
        "--no-sandbox",
        "--executable-path",
        chromium,
        "--config",
        project.beside("browser.json")
    ]);
    project.configure(
        json!({ "mcpServers": { "browser": { "command": "node", "args": arguments } } }),
    );
    let open = call("mcp__browser__browser_navigate", json!({ "url": site.url("/page") }));
    project
        .run(ALL, [open, call("use_tool", json!({ "name": "mcp__browser__browser_snapshot" }))])
        .exits(0);
    check_results(&project, &["Shop", "Open until 7"]);
}
