//! Against a real Ollama, on each of the four formats that it serves:
//!
//! ```sh
//! LIVE_OLLAMA=http://127.0.0.1:11434 LIVE_MODEL=smollm3 cargo test -p pinion-model live -- --ignored --nocapture
//! ```

use pinion_scripted_model::json;

use super::{Talk, arguments};
use crate::{Format, Message};

#[tokio::test]
#[ignore = "needs a running Ollama with a model that calls tools"]
async fn a_real_server_answers_and_calls_a_tool() {
    let [address, id] = ["LIVE_OLLAMA", "LIVE_MODEL"].map(|name| std::env::var(name).expect(name));
    for with_tools in [false, true] {
        for format in
            [Format::OpenaiChat, Format::OpenaiResponses, Format::Anthropic, Format::Ollama]
        {
            let mut talk = Talk::with(format, [], |endpoint, info, settings| {
                (endpoint.base_url, endpoint.key, info.id) =
                    (format!("{address}/v1"), None, id.clone());
                // The window that the other routes get, since a change would load the model again.
                (info.context_window, info.max_output_tokens, settings.temperature) =
                    (4_096, Some(48), Some(0.0));
            });
            talk.system = "";
            if with_tools {
                talk.tools[0].description = "Read a file in the workspace".into();
                let path =
                    json!({"type": "string", "description": "Path relative to the workspace"});
                talk.tools[0].parameters["properties"] = json!({"path": path});
                talk.messages = vec![Message::user("Read the file src/calc.py.")];
            } else {
                talk.tools.clear();
                talk.messages =
                    vec![Message::user("What is the capital of France? Answer in one word.")];
            }
            let reply = talk.ask().await.unwrap();
            println!(
                "{format:?}: {:?} {:?} {:?}, {} retries",
                reply.message.parts,
                reply.stop,
                reply.usage,
                talk.waits().len()
            );
            assert!(if with_tools {
                arguments(&reply) == [r#"{"path":"src/calc.py"}"#]
            } else {
                reply.message.text().contains("Paris")
            });
        }
    }
}
