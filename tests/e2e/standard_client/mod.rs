//! Clients that know only standard LSP: miniature ones with odd capabilities, and real Neovim and
//! Helix.

mod chat;
mod configs;
mod prompts;
#[cfg(unix)]
mod real_editors;

use lsp_types::Url;

use crate::support::lsp::Editor;
use crate::support::*;

/// A client with prompts and progress.
fn start(project: &Project) -> Editor {
    let window = json!({ "showMessage": {}, "workDoneProgress": true });
    Editor::start(project, json!({ "window": window }), Value::Null)
}

impl Editor {
    /// Runs the code action whose title holds `title`.
    #[track_caller]
    fn choose(&mut self, path: &str, line: u32, title: &str) {
        let mut actions = self.code_actions(path, line, None);
        let all = format!("{actions:#?}");
        actions.retain(|action| action["title"].as_str().unwrap().contains(title));
        let command =
            actions.first().unwrap_or_else(|| panic!("no {title} in {all}"))["command"].clone();
        self.request("workspace/executeCommand", command);
    }

    fn commands_at(&mut self, path: &str, line: u32) -> Vec<String> {
        let actions = self.code_actions(path, line, None);
        actions.iter().map(|action| action["command"]["command"].as_str().unwrap().into()).collect()
    }

    fn execute(&mut self, command: &str) -> Result<Value, String> {
        self.try_request("workspace/executeCommand", json!({ "command": command }))
    }

    /// Answers the next prompt, and gives its message and the titles that it offered.
    #[track_caller]
    fn answer_prompt(&mut self, title: &str) -> (String, Vec<String>) {
        let prompt = self.wait_for_method("window/showMessageRequest");
        self.respond(&prompt, json!({ "title": title }));
        let titles = prompt["params"]["actions"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["title"].as_str().unwrap().into());
        (prompt["params"]["message"].as_str().unwrap().into(), titles.collect())
    }

    #[track_caller]
    fn wait_for_message(&mut self, part: &str) -> Value {
        self.wait_for(part, |it| {
            it["method"] == "window/showMessage"
                && it["params"]["message"].as_str().unwrap().contains(part)
        })
    }

    /// Opens the page that the server asks for, and gives its path.
    #[track_caller]
    fn open_page(&mut self) -> String {
        let request = self.wait_for_method("window/showDocument");
        let path =
            Url::parse(request["params"]["uri"].as_str().unwrap()).unwrap().to_file_path().unwrap();
        self.open(path.to_str().unwrap());
        self.respond(&request, json!({ "success": true }));
        path.to_str().unwrap().into()
    }

    #[track_caller]
    fn wait_for_buffer(&mut self, path: &str, holds: impl Fn(&str) -> bool) {
        while !holds(self.text(path)) {
            let what = format!("a change to {:?}", self.text(path));
            self.wait_for(&what, |message| message["method"] == "workspace/applyEdit");
        }
    }

    #[track_caller]
    fn wait_for_text(&mut self, path: &str, part: &str) {
        self.wait_for_buffer(path, |text| text.contains(part));
    }
}
