//! Replies that a real server sent.

use std::fs;
use std::path::Path;

use super::{arguments, decode};
use crate::{Format, Message, Stop};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/fixtures");

#[test]
fn every_capture_replays_under_any_split() {
    let mut replayed = 0;
    for (folder, format, file) in [
        ("ollama-chat", Format::Ollama, "response.ndjson"),
        ("openai-chat", Format::OpenaiChat, "response.sse"),
        ("openai-responses", Format::OpenaiResponses, "response.sse"),
        ("anthropic-messages", Format::Anthropic, "response.sse"),
    ] {
        for case in fs::read_dir(Path::new(FIXTURES).join("captures").join(folder))
            .unwrap()
            .map(Result::unwrap)
        {
            let (text, calls, stop, tokens): (_, &[&str], _, _) =
                match case.file_name().to_str().unwrap() {
                    "text" => ("The capital of France is Paris.", &[], Stop::Complete, (21, 8)),
                    "tool-call" => ("", &[r#"{"path":"src/calc.py"}"#], Stop::Complete, (178, 23)),
                    "tool-call-as-text" => ("<tool_response>\n{", &[], Stop::Complete, (178, 23)),
                    "after-tool-result" => {
                        ("The content of the file", &[], Stop::TokenLimit, (228, 40))
                    }
                    other => panic!("{other} has no expectation"),
                };
            let reply = decode(format, &fs::read(case.path().join(file)).unwrap()).unwrap();
            let usage = reply.usage.unwrap();
            assert!(reply.message.text().starts_with(text), "{case:?}: {reply:?}");
            assert!(
                reply
                    .message
                    .calls()
                    .all(|call| call.name == "read_file" && call.id.starts_with("call_"))
            );
            assert_eq!(
                (&arguments(&reply)[..], &reply.stop, (usage.input_tokens, usage.output_tokens)),
                (calls, &stop, tokens)
            );
            replayed += 1;
        }
    }
    assert_eq!(replayed, 10);
}

#[test]
fn stored_messages_keep_their_shape() {
    let stored = fs::read_to_string(Path::new(FIXTURES).join("formats/messages-v1.jsonl")).unwrap();
    for line in stored.lines() {
        assert_eq!(
            serde_json::to_string(&serde_json::from_str::<Message>(line).unwrap()).unwrap(),
            line
        );
    }
}
