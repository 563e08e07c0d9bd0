//! `pinion serve`.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Child;

use crate::support::*;

struct Server {
    child: Child,
    /// `127.0.0.1:PORT`
    address: String,
    token: String,
}

impl Server {
    fn start(project: &Project, flags: &[&str]) -> Server {
        let mut child = project.spawn(&[&["serve", "--port", "0"], flags].concat());
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
        let address =
            lines.next().unwrap().strip_prefix("Listening on http://").unwrap().to_owned();
        let token = lines.next().unwrap().strip_prefix("Token: ").unwrap_or_default().to_owned();
        Server { child, address, token }
    }

    fn usual_headers(&self) -> String {
        format!("Host: {}\r\nAuthorization: Bearer {}", self.address, self.token)
    }

    /// In HTTP/1.0, whose responses are not chunked and end with the connection.
    fn open(&self, line: &str, headers: &str, body: &str) -> TcpStream {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        let request =
            format!("{line} HTTP/1.0\r\n{headers}\r\nContent-Length: {}\r\n\r\n{body}", body.len());
        stream.write_all(request.as_bytes()).unwrap();
        stream
    }

    fn exchange(&self, line: &str, headers: &str, body: &str) -> (u16, Value) {
        let mut response = String::new();
        self.open(line, headers, body).read_to_string(&mut response).unwrap();
        let (head, body) = response.split_once("\r\n\r\n").unwrap();
        assert_has(head, "content-type: application/json");
        (head.split(' ').nth(1).unwrap().parse().unwrap(), serde_json::from_str(body).unwrap())
    }

    #[track_caller]
    fn expect(&self, code: u16, line: &str, body: Value) -> Value {
        let (got, response) = self.exchange(line, &self.usual_headers(), &body.to_string());
        assert_eq!(got, code, "{line}: {response}");
        response
    }

    #[track_caller]
    fn answer(&self, code: u16, task: &Value, choice: &str) -> Value {
        let body = json!({ "question": task["question"]["id"], "choice": choice });
        self.expect(code, &route("POST", task, "/answer"), body)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

fn route(method: &str, task: &Value, rest: &str) -> String {
    format!("{method} /api/task/{}{rest}", task["id"].as_str().unwrap())
}

#[test]
fn a_task_is_sent_with_its_file_and_answered_as_the_openapi_document_says() {
    let project = Project::new(&[("src/date.ts", "export const epoch = 1970;\n")]);
    project.model.push(say("Here it is."));
    let server = Server::start(&project, &[]);
    let mut request = json!({
        "type": "code-generation",
        "prompt": "Write a formatter.",
        "context": { "file": "src/date.ts", "language": "typescript" },
        "options": { "model": "default", "maxTokens": 2048 },
    });
    let task = server.expect(200, "POST /api/task", request.clone());
    assert_eq!((&task["status"], &task["result"]), (&json!("done"), &json!("Here it is.")));
    assert_has(&project.model.last().text(), "epoch = 1970");
    assert_has(&project.model.last().body().to_string(), "tokens\":2048");

    let (mut schemas, mut compiler) = (boon::Schemas::new(), boon::Compiler::new());
    compiler
        .add_resource("urn:api", server.expect(200, "GET /api/openapi.json", Value::Null))
        .unwrap();
    let schema =
        compiler.compile("urn:api#/components/schemas/TaskResponse", &mut schemas).unwrap();
    assert!(schemas.validate(&task, schema).is_ok() && schemas.validate(&request, schema).is_err());

    request["context"]["file"] = "src/new.ts".into();
    server.expect(200, "POST /api/task", request);
    assert_has(&project.model.last().text(), "src/new.ts, which does not exist yet");
}

#[test]
fn commands_and_edits_wait_for_an_answer() {
    let project = Project::new(&[("a.txt", "one\n")]);
    project.model.extend([
        edit("a.txt", "one", "two"),
        shell("touch made"),
        say("done"),
        write("unwanted", "x"),
    ]);
    let server = Server::start(&project, &[]);
    let command = server.expect(200, "POST /api/task", json!({ "prompt": "Go." }));
    assert_eq!(
        (&command["status"], &command["question"]["subject"]),
        (&json!("needs-approval"), &json!("touch made"))
    );
    server.answer(400, &command, "perhaps");
    let edits = server.answer(200, &command, "once");
    server.answer(409, &command, "once");
    assert_eq!(
        (&edits["status"], project.read("a.txt").as_str()),
        (&json!("needs-approval"), "one\n")
    );
    assert_has(edits["diff"].as_str().unwrap(), "-one\n+two\n");
    let done = server.answer(200, &edits, "apply");
    assert_eq!((&done["status"], &done["changed"]), (&json!("done"), &json!(["a.txt", "made"])));
    assert_eq!(project.read("a.txt"), "two\n");
    server.answer(409, &edits, "apply");

    let unwanted = server.expect(200, "POST /api/task", json!({ "prompt": "Go." }));
    assert_eq!(server.answer(200, &unwanted, "reject")["status"], "done");
    assert!(!project.exists("unwanted"));
}

#[test]
fn edits_in_conflict_are_reported_and_can_be_rejected_restored_and_redone() {
    let project = Project::new(&[("a.txt", "one\n"), ("b.txt", "one\n")]);
    project.model.extend([edit("a.txt", "one", "two"), say("done"), edit("b.txt", "one", "three")]);
    let server = Server::start(&project, &[]);
    let [first, second] =
        [(); 2].map(|()| server.expect(200, "POST /api/task", json!({ "prompt": "Go." })));
    assert_eq!(first["warnings"], json!([]));
    project.write("a.txt", "mine\n");
    project.write("b.txt", "mine\n");
    let applied = server.answer(200, &first, "apply");
    assert_eq!((&applied["changed"], project.read("a.txt").as_str()), (&json!([]), "mine\n"));
    assert_has(applied["warnings"][0].as_str().unwrap(), "Conflict in a.txt");
    let applied = project.pinion(&["tasks", "apply", second["id"].as_str().unwrap()]).exits(0);
    assert_has(&applied.stderr, "Conflict in b.txt");

    let waiting = server.expect(200, &route("GET", &first, ""), Value::Null);
    assert_eq!(
        (&waiting["status"], &waiting["conflicts"][0]["newText"]),
        (&json!("needs-approval"), &json!("two\n"))
    );
    assert_eq!(server.answer(200, &waiting, "reject")["status"], "done");
    let restored = server.expect(200, &route("POST", &first, "/restore"), Value::Null);
    assert_eq!(restored["conflicts"], waiting["conflicts"]);
    server.expect(409, &route("POST", &first, "/restore"), Value::Null);

    project.model.push(edit("a.txt", "mine", "mine, two"));
    let redone = server.answer(200, &restored, "rework");
    assert_eq!(redone["conflicts"], json!([]));
    assert_eq!(server.answer(200, &redone, "apply")["status"], "done");
    assert_eq!(project.read("a.txt"), "mine, two\n");
}

#[test]
fn a_task_can_be_left_to_run_and_followed() {
    let (project, gate) = (Project::new(&[]), Gate::new());
    project.model.extend([write("a.txt", "new\n").after(&gate), say("Written.")]);
    let server = Server::start(&project, &["--approve", "edits"]);
    let task = server.expect(202, "POST /api/task?wait=false", json!({ "prompt": "Go." }));
    let mut lines =
        BufReader::new(server.open(&route("GET", &task, "/events"), &server.usual_headers(), ""))
            .lines();
    assert!(lines.any(|line| line.unwrap() == "event: snapshot"));
    assert_eq!(server.expect(200, &route("GET", &task, ""), Value::Null)["status"], "running");
    gate.open();
    let events: Vec<Value> = lines
        .filter_map(|line| serde_json::from_str(line.unwrap().strip_prefix("data: ")?).ok())
        .collect();
    assert!(events.iter().any(|event| event["type"] == "textDelta"));
    assert_eq!(
        (&events.last().unwrap()["result"], project.read("a.txt").as_str()),
        (&json!("Written."), "new\n")
    );
}

#[test]
fn events_and_diffs_hold_no_secret() {
    let (token, password) = ("q7Zt4mXw9Kd2Rb8Vn3Lp", "Wj5hY8cF1sGe");
    let code = format!("name = 'old'\ntoken = '{token}'\nurl = 'https://me:{password}@a.test'\n");
    let project = Project::new(&[(".env", &format!("TOKEN={token}")), ("a.py", &code)]);
    let gate = Gate::new();
    project.model.extend([shell("cat a.py").after(&gate), edit("a.py", "old", "new")]);
    let server = Server::start(&project, &[]);
    let task = server.expect(202, "POST /api/task?wait=false", json!({ "prompt": "Go." }));
    let events = server.open(&route("GET", &task, "/events"), &server.usual_headers(), "");
    let mut lines = BufReader::new(events).lines().map(Result::unwrap);
    assert!(lines.any(|line| line == "event: snapshot"));
    gate.open();
    let mut sent = String::new();
    while !sent.contains("needs-approval") {
        sent += &lines.next().unwrap();
    }
    let task = server.expect(200, &route("GET", &task, ""), Value::Null).to_string();
    for text in [sent, task] {
        assert_has(&text, "token = '[masked]'");
        assert_lacks(&text, token);
        assert_lacks(&text, password);
    }
}

#[test]
fn a_full_queue_refuses_until_a_task_is_cancelled() {
    let project = Project::new(&[]);
    project.model.otherwise(hang(say("wait")));
    let server = Server::start(&project, &[]);
    let submit = |code| {
        server.expect(
            code,
            "POST /api/task?wait=false",
            json!({ "prompt": "Go.", "type": "explain" }),
        )
    };
    let tasks: Vec<Value> = (0..1000).map(|_| submit(202)).collect();
    submit(429);
    for task in [&tasks[999], &tasks[0]] {
        assert_eq!(
            server.expect(200, &route("POST", task, "/cancel"), Value::Null)["status"],
            "cancelled"
        );
        submit(202);
    }
}

#[test]
fn strangers_and_web_pages_are_refused() {
    let mut project = Project::new(&[]);
    project.set_env("PINION_SERVE_TOKEN", "made-up");
    for (flags, without_token) in [(&[][..], 401), (&["--no-token"], 200)] {
        let server = Server::start(&project, flags);
        let (host, token) = (format!("Host: {}", server.address), "Authorization: Bearer made-up");
        let cases = [
            (format!("{host}\r\n{token}"), 200),
            (format!("Host: LOCALHOST\r\n{token}\r\nOrigin: http://{}", server.address), 200),
            (host.clone(), without_token),
            (format!("{host}\r\n{token}x"), without_token),
            (token.into(), 403),
            (format!("Host: example.invalid\r\n{token}"), 403),
            (format!("Host: 127.0.0.1.example.invalid:80\r\n{token}"), 403),
            (format!("{host}\r\n{token}\r\nOrigin: https://example.invalid"), 403),
            (format!("{host}\r\n{token}\r\nOrigin: http://localhost:1"), 403),
            (format!("{host}\r\nOrigin: null"), 403),
        ];
        for (headers, code) in cases {
            assert_eq!(server.exchange("GET /api/task", &headers, "").0, code, "{headers}");
        }
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_result_has_its_checks_and_offers_to_run_outdated_ones_again() {
    if pinion_exec::sandbox::Level::current() != pinion_exec::sandbox::Level::Full {
        return skip("the shadow's tests need the sandbox's full level");
    }
    let project = Project::new(&[("a.txt", "one\n2\n3\n"), ("test.sh", "! grep -q mine a.txt\n")]);
    project.model.push(edit("a.txt", "one", "ONE"));
    let task =
        Server::start(&project, &[]).expect(200, "POST /api/task", json!({ "prompt": "Go." }));
    project.configure(json!({ "project": { "testCommand": "sh test.sh" } }));
    let server = Server::start(&project, &[]);
    let checks = |passed, is_current| json!([{ "command": "sh test.sh", "passed": passed, "isCurrent": is_current }]);
    assert_eq!(server.answer(200, &task, "check")["checks"], checks(true, true));

    project.write("a.txt", "one\n2\nmine\n");
    let task = server.expect(200, &route("GET", &task, ""), json!({}));
    assert_eq!(task["checks"], checks(true, false));
    assert_eq!(task["question"]["choices"][2]["id"], "check");
    assert_eq!(server.answer(200, &task, "check")["checks"], checks(false, true));
    assert_eq!(server.answer(200, &task, "apply")["changed"], json!(["a.txt"]));
}

#[test]
fn a_bad_request_gets_a_json_error_that_names_the_cause() {
    let project = Project::new(&[(".env", "KEY=made-up\n"), ("src/a.ts", "")]);
    let server = Server::start(&project, &[]);
    let about = |file: &str| json!({ "prompt": "Go.", "context": { "file": file } }).to_string();
    let cases = [
        ("POST /api/task", "{".to_owned(), 400, "JSON"),
        ("POST /api/task", "[".repeat(100_000), 400, "JSON"),
        ("POST /api/task", "{}".into(), 400, "prompt"),
        ("POST /api/task", r#"{"prompt": " "}"#.into(), 400, "prompt"),
        ("POST /api/task", r#"{"prompt": "Go.", "type": "poem"}"#.into(), 400, "poem"),
        (
            "POST /api/task",
            r#"{"prompt": "Go.", "options": {"maxTokens": 0}}"#.into(),
            400,
            "options.maxTokens",
        ),
        ("POST /api/task", about(".env"), 400, "denied"),
        ("POST /api/task", about("../beside.txt"), 400, "outside the workspace"),
        ("POST /api/task", about("src"), 400, "context.file"),
        ("POST /api/task", " ".repeat((1 << 20) + 1), 413, "limit"),
        ("POST /api/task?wait=perhaps", "{}".into(), 400, "wait"),
        ("GET /api/task/none", String::new(), 404, "no task"),
        ("GET /elsewhere", String::new(), 404, "no such route"),
        ("DELETE /api/task", String::new(), 405, "no such route"),
    ];
    for (line, body, code, cause) in cases {
        let (got, response) = server.exchange(line, &server.usual_headers(), &body);
        assert_eq!(got, code, "{line}: {response}");
        assert_has(response["error"].as_str().unwrap(), cause);
    }
    assert!(project.model.requests().is_empty());
    let port = server.address.rsplit(':').next().unwrap();
    assert_has(&project.pinion(&["serve", "--port", port]).exits(2).stderr, "--port");
}
