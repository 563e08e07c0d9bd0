//! An editor in miniature: it keeps buffers, applies and saves edits, and records what the server
//! sends.

use std::collections::{HashMap, VecDeque};
use std::io::{BufRead, BufReader, Read, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdin, Stdio};
use std::sync::mpsc::{Receiver, channel};

use lsp_types::Url;

use super::{PATIENCE, Project, Value, json};

pub struct Editor {
    pub server: Child,
    input: Option<ChildStdin>,
    messages: Receiver<Value>,
    /// Received, and not yet taken by a wait.
    backlog: VecDeque<Value>,
    root: PathBuf,
    last_id: u64,
    buffers: HashMap<String, (String, i64)>,
    /// The result of `initialize`.
    pub initialized: Value,
    /// What `pinion/editor/diagnostics` answers.
    pub diagnostics: Vec<Value>,
    /// The files whose problems it calls out of date.
    pub unchecked: Vec<String>,
    /// Every `workspace/applyEdit`.
    pub applied: Vec<Value>,
    /// Leaves the server's requests for the test to answer.
    pub holds_requests: bool,
    /// Runs at every save.
    pub formatter: Option<fn(&str) -> String>,
}

impl Editor {
    /// A client with a panel, as the VS Code extension is.
    pub fn with_panel(project: &Project) -> Editor {
        let capabilities = json!({ "workspace": { "applyEdit": true, "workspaceEdit": { "documentChanges": true } } });
        Editor::start(
            project,
            capabilities,
            json!({ "pinion": { "version": 1, "panel": true, "diagnostics": true, "save": true } }),
        )
    }

    pub fn start(project: &Project, capabilities: Value, options: Value) -> Editor {
        Editor::start_as(project, "test", capabilities, options)
    }

    pub fn start_as(project: &Project, name: &str, capabilities: Value, options: Value) -> Editor {
        let mut server = project
            .command(&["lsp", "--stdio"])
            .stdin(Stdio::piped())
            .stderr(Stdio::inherit())
            .spawn()
            .unwrap();
        let (sender, messages) = channel();
        let mut output = BufReader::new(server.stdout.take().unwrap());
        std::thread::spawn(move || {
            while read_message(&mut output).is_some_and(|message| sender.send(message).is_ok()) {}
        });
        let mut editor = Editor {
            input: server.stdin.take(),
            server,
            messages,
            backlog: VecDeque::new(),
            root: project.root.clone(),
            last_id: 0,
            buffers: HashMap::new(),
            initialized: Value::Null,
            diagnostics: Vec::new(),
            unchecked: Vec::new(),
            applied: Vec::new(),
            holds_requests: false,
            formatter: None,
        };
        let root = Url::from_file_path(&project.root).unwrap();
        let params = json!({ "processId": null, "clientInfo": { "name": name }, "rootUri": root, "capabilities": capabilities, "initializationOptions": options });
        editor.initialized = editor.request("initialize", params);
        editor.notify("initialized", json!({}));
        editor
    }

    pub fn uri(&self, path: &str) -> String {
        if path.starts_with("untitled:") || path.starts_with("vscode-notebook-cell:") {
            path.into()
        } else {
            Url::from_file_path(self.root.join(path)).unwrap().into()
        }
    }

    /// The protocol's `file` for a path.
    pub fn file(&self, path: &str) -> String {
        self.root.join(path).to_string_lossy().into()
    }

    pub fn send_raw(&mut self, bytes: &[u8]) {
        self.input.as_mut().unwrap().write_all(bytes).unwrap();
    }

    pub fn close_input(&mut self) {
        self.input = None;
    }

    fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        let body = message.to_string();
        self.send_raw(format!("Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes());
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.send(json!({ "method": method, "params": params }));
    }

    pub fn respond(&mut self, request: &Value, result: Value) {
        self.send(json!({ "id": request["id"], "result": result }));
    }

    /// Answers that there is no such method.
    pub fn refuse(&mut self, request: &Value) {
        self.send(json!({ "id": request["id"], "error": { "code": -32601, "message": "Method not found" } }));
    }

    /// Sends a request without waiting for its response, and gives its id.
    pub fn start_request(&mut self, method: &str, params: Value) -> String {
        self.last_id += 1;
        let id = format!("client-{}", self.last_id);
        self.send(json!({ "id": id, "method": method, "params": params }));
        id
    }

    /// The result, or the error's message.
    #[track_caller]
    pub fn try_request(&mut self, method: &str, params: Value) -> Result<Value, String> {
        let id = self.start_request(method, params);
        let response = self.wait_for(method, |message| message["id"] == id);
        response["error"]["message"]
            .as_str()
            .map_or(Ok(response["result"].clone()), |message| Err(message.into()))
    }

    #[track_caller]
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        self.try_request(method, params).unwrap_or_else(|error| panic!("{method}: {error}"))
    }

    /// Takes the first message that matches, serving the server's routine requests meanwhile.
    #[track_caller]
    pub fn wait_for(&mut self, what: &str, matches: impl Fn(&Value) -> bool) -> Value {
        if let Some(index) = self.backlog.iter().position(&matches) {
            return self.backlog.remove(index).unwrap();
        }
        loop {
            let Ok(message) = self.messages.recv_timeout(PATIENCE) else {
                panic!(
                    "{what} never came. The last messages: {:#?}",
                    self.backlog.iter().rev().take(6).collect::<Vec<_>>()
                );
            };
            if !self.holds_requests {
                self.serve(&message);
            }
            if matches(&message) {
                return message;
            }
            self.backlog.push_back(message);
        }
    }

    #[track_caller]
    pub fn wait_for_method(&mut self, method: &str) -> Value {
        self.wait_for(method, |message| message["method"] == method)
    }

    /// What has come and not been waited for.
    pub fn backlog(&self) -> impl Iterator<Item = &Value> {
        self.backlog.iter()
    }

    fn serve(&mut self, message: &Value) {
        let params = &message["params"];
        let result = match message["method"].as_str().unwrap_or_default() {
            "workspace/applyEdit" => {
                self.applied.push(params["edit"].clone());
                json!({ "applied": self.apply(&params["edit"]) })
            }
            "pinion/editor/save" => {
                params["files"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .for_each(|file| self.save(file.as_str().unwrap()));
                json!({})
            }
            "pinion/editor/reformats" if self.formatter.is_some() => params.clone(),
            "pinion/editor/diagnostics" => {
                json!({ "diagnostics": self.diagnostics, "unchecked": self.unchecked })
            }
            "window/workDoneProgress/create" => Value::Null,
            _ => return,
        };
        self.respond(message, result);
    }

    fn apply(&mut self, edit: &Value) -> bool {
        let versioned = edit["documentChanges"].as_array().into_iter().flatten();
        let versioned = versioned.map(|it| {
            (
                it["textDocument"]["uri"].as_str().unwrap(),
                it["textDocument"]["version"].as_i64(),
                &it["edits"],
            )
        });
        let unversioned = edit["changes"]
            .as_object()
            .into_iter()
            .flatten()
            .map(|(uri, edits)| (uri.as_str(), None, edits));
        let documents: Vec<_> = versioned.chain(unversioned).collect();
        if documents
            .iter()
            .any(|(uri, version, _)| version.is_some_and(|version| self.buffers[*uri].1 != version))
        {
            return false;
        }
        for (uri, _, edits) in documents {
            let changes = edits
                .as_array()
                .unwrap()
                .iter()
                .rev()
                .map(|it| json!({ "range": it["range"], "text": it["newText"] }));
            self.change(uri, changes.collect());
        }
        true
    }

    fn counts_bytes(&self) -> bool {
        self.initialized["capabilities"]["positionEncoding"] == "utf-8"
    }

    fn change(&mut self, uri: &str, changes: Vec<Value>) {
        let counts_bytes = self.counts_bytes();
        let (text, version) = self.buffers.get_mut(uri).expect("the document is open");
        for change in &changes {
            let [start, end] =
                ["start", "end"].map(|side| offset(text, &change["range"][side], counts_bytes));
            text.replace_range(start..end, change["text"].as_str().unwrap());
        }
        *version += 1;
        let params = json!({ "textDocument": { "uri": uri, "version": version }, "contentChanges": changes });
        self.notify("textDocument/didChange", params);
    }

    pub fn open(&mut self, path: &str) {
        self.open_with(path, &std::fs::read_to_string(self.root.join(path)).unwrap());
    }

    pub fn open_with(&mut self, path: &str, text: &str) {
        let uri = self.uri(path);
        self.buffers.insert(uri.clone(), (text.into(), 1));
        self.notify(
            "textDocument/didOpen",
            json!({ "textDocument": { "uri": uri, "languageId": "", "version": 1, "text": text } }),
        );
    }

    pub fn text(&self, path: &str) -> &str {
        &self.buffers[&self.uri(path)].0
    }

    /// Types `new` over the first `old`, without saving.
    pub fn type_over(&mut self, path: &str, old: &str, new: &str) {
        let text = self.text(path);
        let start = text.find(old).expect("the old text is in the buffer");
        let [start, end] = [start, start + old.len()].map(|at| {
            let line = text[..at].rsplit('\n').next().unwrap();
            let character =
                if self.counts_bytes() { line.len() } else { line.encode_utf16().count() };
            json!({ "line": text[..at].matches('\n').count(), "character": character })
        });
        self.change(
            &self.uri(path),
            vec![json!({ "range": { "start": start, "end": end }, "text": new })],
        );
    }

    pub fn save(&mut self, path: &str) {
        if let Some(format) = self.formatter {
            let text = self.text(path).to_owned();
            self.type_over(path, &text, &format(&text));
        }
        std::fs::write(self.root.join(path), self.text(path)).unwrap();
        self.notify("textDocument/didSave", json!({ "textDocument": { "uri": self.uri(path) } }));
    }

    /// The code actions at a line, with a diagnostic there if `problem` is given.
    pub fn code_actions(&mut self, path: &str, line: u32, problem: Option<&str>) -> Vec<Value> {
        let range = json!({ "start": { "line": line, "character": 0 }, "end": { "line": line, "character": 0 } });
        let diagnostics: Vec<_> =
            problem.iter().map(|message| json!({ "range": range, "message": message })).collect();
        let params = json!({ "textDocument": { "uri": self.uri(path) }, "range": range, "context": { "diagnostics": diagnostics } });
        self.request("textDocument/codeAction", params).as_array().cloned().unwrap_or_default()
    }

    /// Runs the action that has this command.
    #[track_caller]
    pub fn run_action(&mut self, actions: &[Value], command: &str) {
        let action = actions.iter().find(|action| action["command"]["command"] == command);
        let action = action.unwrap_or_else(|| panic!("no {command} in {actions:#?}"));
        self.request(
            "workspace/executeCommand",
            json!({ "command": command, "arguments": action["command"]["arguments"] }),
        );
    }

    /// Runs an action on code to the end of its turn, and gives its conversation.
    #[track_caller]
    pub fn act(&mut self, action: Value) -> String {
        let id = self.request("pinion/turn/action", action)["conversation"].take();
        self.turn_end();
        id.as_str().unwrap().into()
    }

    /// Begins a conversation, and gives its id.
    pub fn begin(&mut self) -> String {
        self.request("pinion/conversation/open", json!({}))["conversation"].as_str().unwrap().into()
    }

    pub fn snapshot(&mut self, conversation: &str) -> Value {
        self.request("pinion/conversation/open", json!({ "conversation": conversation }))
    }

    pub fn prompt(&mut self, conversation: &str, text: &str) {
        self.request("pinion/turn/prompt", json!({ "conversation": conversation, "text": text }));
    }

    #[track_caller]
    pub fn wait_for_event(&mut self, what: &str, matches: impl Fn(&Value) -> bool) -> Value {
        self.wait_for(what, |message| {
            message["method"] == "pinion/conversation/event" && matches(&message["params"])
        })["params"]
            .take()
    }

    /// The next question.
    #[track_caller]
    pub fn question(&mut self) -> Value {
        self.wait_for_event("a question", |event| event["type"] == "questionAsked")["question"]
            .take()
    }

    pub fn answer(&mut self, conversation: &str, question: &Value, choice: &str) {
        self.request(
            "pinion/question/answer",
            json!({ "conversation": conversation, "question": question["id"], "choice": choice }),
        );
    }

    /// The result of the next turn that ends.
    #[track_caller]
    pub fn turn_end(&mut self) -> Value {
        self.wait_for_event("a turn's end", |event| {
            event["type"] == "itemAdded" && event["item"]["kind"] == "turnEnd"
        })["item"]
            .take()
    }

    /// Sends a message and waits for its turn's result.
    #[track_caller]
    pub fn turn(&mut self, conversation: &str, text: &str) -> Value {
        self.prompt(conversation, text);
        self.turn_end()
    }

    /// Accepts or rejects all that is under review.
    #[track_caller]
    pub fn decide_all(&mut self, conversation: &str, decision: &str) {
        self.request(
            "pinion/review/decide",
            json!({ "conversation": conversation, "decision": decision }),
        );
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        self.server.kill().ok();
        self.server.wait().ok();
    }
}

fn offset(text: &str, position: &Value, counts_bytes: bool) -> usize {
    let [line, character] =
        ["line", "character"].map(|part| position[part].as_u64().unwrap() as usize);
    let start: usize = text.split_inclusive('\n').take(line).map(str::len).sum();
    let mut units = 0;
    let before = text[start..].chars().take_while(|letter| {
        units += if counts_bytes { letter.len_utf8() } else { letter.len_utf16() };
        units <= character
    });
    start + before.map(char::len_utf8).sum::<usize>()
}

fn read_message(output: &mut impl BufRead) -> Option<Value> {
    let mut length = 0;
    loop {
        let mut line = String::new();
        output.read_line(&mut line).ok().filter(|count| *count > 0)?;
        match line.trim().strip_prefix("Content-Length: ") {
            Some(value) => length = value.parse().ok()?,
            None if line.trim().is_empty() => break,
            None => {}
        }
    }
    serde_json::from_reader(output.take(length)).ok()
}
