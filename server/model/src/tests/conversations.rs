//! One suite of conversations, held in every format.

use pinion_scripted_model::{KEY, call, call_with_text, calls, json, say, truncated};

use super::{Talk, arguments};
use crate::{Assistant, Content, Format, Message, Part, Progress, Stop, ToolCall, ToolResult};

fn read(path: &str) -> pinion_scripted_model::Turn {
    call("read_file", json!({"path": path}))
}

fn image(data: &str) -> Content {
    Content::Image { media_type: "image/png".into(), data: data.into() }
}

#[tokio::test]
async fn text_is_streamed_and_counted() {
    for format in Format::ALL {
        let mut talk = Talk::new(format, [say("héllo 🌍 \"world\"\n").usage(30, 7)]);
        let reply = talk.ask().await.unwrap();
        let usage = reply.usage.unwrap();
        assert_eq!(
            (reply.message.text().as_str(), &reply.stop),
            ("héllo 🌍 \"world\"\n", &Stop::Complete)
        );
        assert_eq!((usage.input_tokens, usage.output_tokens), (30, 7));
        assert!(matches!(talk.progress[..], [Progress::Text(_), Progress::Text(_)]), "{format:?}");
        let request = talk.server.last();
        assert_eq!(
            (request.system(), request.user_texts(), request.tools()),
            ("Be brief.".into(), vec!["Hello".into()], vec!["read_file".into()])
        );
        assert!(
            ["authorization", "x-goog-api-key"]
                .iter()
                .any(|name| request.header(name).is_some_and(|value| value.ends_with(KEY)))
        );
        assert!(!request.body().to_string().contains("temperature"));
    }
}

#[tokio::test]
async fn parallel_calls_are_answered_and_each_request_extends_the_last() {
    for format in Format::ALL {
        let mut talk = Talk::new(
            format,
            [calls([say("Looking."), read("a"), read("b")]), read("c"), say("Done.")],
        );
        assert_eq!(arguments(&talk.ask().await.unwrap()), [r#"{"path":"a"}"#, r#"{"path":"b"}"#]);
        talk.ask().await.unwrap();
        assert_eq!(talk.ask().await.unwrap().message.text(), "Done.");
        assert_eq!(
            talk.server.last().results(),
            ["a", "b", "c"].map(|path| format!(r#"read {{"path":"{path}"}}"#))
        );
        let bodies: Vec<_> =
            talk.server.requests().iter().map(|request| request.body().to_string()).collect();
        assert!(
            bodies.windows(2).all(|pair| pair[1].starts_with(pair[0].trim_end_matches("]}"))),
            "{format:?}"
        );
    }
}

#[tokio::test]
async fn reasoning_goes_back_to_its_own_model_and_to_no_other() {
    for format in Format::ALL {
        let mut talk = Talk::new(format, [calls([read("a"), read("b")]).thinking("private plan")]);
        assert_eq!(talk.ask().await.unwrap().message.reasoning(), "private plan");
        let history = talk.messages.clone();
        talk.ask().await.unwrap();
        assert_eq!(talk.server.refusals(), [""; 0], "{format:?}");
        for other_format in Format::ALL {
            let mut other =
                Talk::with(other_format, [], |_, info, _| info.provider = "other".into());
            other.messages = history.clone();
            other.ask().await.unwrap();
            let sent = other.server.requests()[0].body().to_string();
            assert!(
                !sent.contains("private plan") && !sent.contains("signature+"),
                "{format:?} to {other_format:?}"
            );
            assert_eq!(
                (other.server.refusals().len(), other.server.last().results().len()),
                (0, 2)
            );
        }
    }
}

#[tokio::test]
async fn a_signature_that_is_refused_is_not_sent_again() {
    for format in [Format::Anthropic, Format::Gemini, Format::OpenaiResponses] {
        let mut first = Talk::new(format, [read("a").thinking("plan")]);
        first.ask().await.unwrap();
        let mut second = Talk {
            messages: first.messages.clone(),
            ..Talk::new(format, [read("b").thinking("new plan")])
        };
        second.ask().await.unwrap();
        second.ask().await.unwrap();
        assert_eq!(
            (second.server.refusals().len(), second.server.requests().len()),
            (1, 3),
            "{format:?}"
        );

        let mut compacted = Talk { messages: first.messages.clone(), ..Talk::new(format, []) };
        compacted.messages.iter_mut().for_each(Message::drop_reasoning);
        compacted.ask().await.unwrap();
        assert_eq!(compacted.server.refusals(), [""; 0]);
    }
}

#[tokio::test]
async fn a_damaged_history_is_repaired() {
    let call = |id: &str, name: &str, arguments: &str| Part::Call {
        call: ToolCall { id: id.into(), name: name.into(), arguments: arguments.into() },
        opaque: None,
    };
    let long = "x".repeat(80);
    let parts = vec![
        call("fn.read:0", "read_file", "{\"path\":"),
        call("fn.read:0", "no such!", "[]"),
        call(&long, "", "{}"),
    ];
    for format in Format::ALL {
        let mut talk = Talk::new(format, []);
        talk.messages = vec![
            Message::tool("orphan", "lost", false),
            Message::Assistant(Assistant { parts: parts.clone(), origin: None }),
            Message::user("Steering"),
            Message::tool("fn.read:0", "first", true),
            Message::tool("fn.read:0", " ", false),
            Message::assistant(" "),
            Message::user(""),
            Message::assistant("Half an answer"),
        ];
        talk.ask().await.unwrap();
        let results = talk.server.last().results();
        assert_eq!(
            results,
            ["first", "(no output)", "The call was interrupted before it gave a result."],
            "{format:?}"
        );
        assert!(
            talk.server.last().text().contains("Steering") && talk.server.refusals().is_empty()
        );
    }
}

#[tokio::test]
async fn a_reply_at_the_token_limit_has_no_call_that_could_run() {
    for format in Format::ALL {
        let mut talk =
            Talk::new(format, [truncated(calls([read("a"), read("b")])), truncated(say("Half"))]);
        let reply = talk.ask().await.unwrap();
        assert!(reply.calls_cut_off() && arguments(&reply) == ["{}", "{}"], "{format:?}");
        let reply = talk.ask().await.unwrap();
        assert!(reply.stop == Stop::TokenLimit && !reply.calls_cut_off());
    }
}

#[tokio::test]
async fn arguments_that_are_not_json_reach_the_caller_and_are_not_replayed() {
    for format in Format::ALL {
        let mut talk = Talk::new(format, [call_with_text("read_file", "{path: a}")]);
        assert_eq!(arguments(&talk.ask().await.unwrap()), ["{path: a}"]);
        talk.ask().await.unwrap();
        assert_eq!(talk.server.refusals(), [""; 0], "{format:?}");
    }
}

#[tokio::test]
async fn images_go_only_to_a_model_that_sees() {
    for (format, vision) in
        Format::ALL.into_iter().flat_map(|format| [(format, true), (format, false)])
    {
        let mut talk = Talk::with(format, [read("shot.png")], |_, info, _| info.vision = vision);
        talk.messages =
            vec![Message::User { content: vec![Content::text("Compare"), image("Zmlyc3Q=")] }];
        talk.ask().await.unwrap();
        let Some(Message::Tool(ToolResult { content, .. })) = talk.messages.last_mut() else {
            panic!()
        };
        content.push(image("c2Vjb25k"));
        talk.ask().await.unwrap();
        let request = talk.server.last();
        assert_eq!(
            request.images(),
            if vision { vec!["Zmlyc3Q=", "c2Vjb25k"] } else { vec![] },
            "{format:?}"
        );
        assert_eq!(request.text().contains("can't see images"), !vision);
    }
}

#[tokio::test]
async fn a_model_without_tools_is_told_of_earlier_calls_in_words() {
    for format in Format::ALL {
        let mut first = Talk::new(format, [read("a")]);
        first.ask().await.unwrap();
        let mut talk = Talk {
            messages: first.messages.clone(),
            ..Talk::with(format, [], |_, info, _| info.tools = false)
        };
        talk.ask().await.unwrap();
        let request = talk.server.last();
        assert!(
            request.tools().is_empty()
                && request.results().is_empty()
                && request.text().contains("read {\"path\"")
        );
    }
}

#[tokio::test]
async fn ollama_is_told_its_window_and_a_cut_prompt_is_noticed() {
    let mut talk =
        Talk::with(Format::Ollama, [say("whole"), say("cut").usage(2048, 1)], |_, info, _| {
            info.context_window = 16_000
        });
    talk.messages = vec![Message::user("word ".repeat(4_800))];
    assert!(talk.ask().await.unwrap().usage.unwrap().input_tokens > 6_000);
    let body = talk.server.last().body().clone();
    assert_eq!(
        json!([body["options"]["num_ctx"], body["truncate"], body["shift"]]),
        json!([16_000, false, false])
    );
    let warnings = |talk: &Talk| {
        talk.progress.iter().filter(|progress| matches!(progress, Progress::Warning(_))).count()
    };
    assert_eq!(warnings(&talk), 0);
    talk.ask().await.unwrap();
    assert_eq!(warnings(&talk), 1);
}

#[tokio::test]
async fn a_connection_serves_many_requests() {
    let mut talk = Talk::new(Format::OpenaiChat, []);
    for _ in 0..10 {
        talk.ask().await.unwrap();
    }
    // A request may set off before the last connection is back in the pool.
    assert!(talk.server.connections() < 10);
}
