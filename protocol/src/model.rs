//! Choosing a model, the first set-up, and models that the editor relays.

wire! {
    pub struct ModelSummary {
        /// `provider/model`, as `--model` and `pinion/conversation/configure` take it.
        pub id: String,
        pub name: String,
        pub provider: String,
        pub context_window: u32,
        /// Its price, or what it is good for.
        pub detail: String,
    }

    pub struct ModelsResponse {
        pub models: Vec<ModelSummary>,
        /// What a new conversation uses. Absent until a model is set up.
        pub default: Option<String>,
    }

    /// One way to get a model.
    pub struct SetupOption {
        /// A preset's name, or `local` for the built-in model.
        pub provider: String,
        pub name: String,
        pub needs_key: bool,
        /// Its key was found, or its server answers.
        pub found: bool,
        pub detail: String,
    }

    pub struct SetupOptionsResponse {
        pub options: Vec<SetupOption>,
    }

    /// Tests a provider and, if it works, stores its key and makes it the user's default.
    #[ts(optional_fields)]
    pub struct SetupParams {
        pub provider: String,
        pub key: Option<String>,
        pub base_url: Option<String>,
        pub model: Option<String>,
    }

    pub struct RelayModel {
        pub id: String,
        pub name: String,
        pub max_input_tokens: u32,
    }

    /// Replaces the editor's models, which Pinion offers under the provider `editor`.
    pub struct RelayModelsParams {
        pub models: Vec<RelayModel>,
    }

    /// One model call. The client streams `pinion/relay/part` and responds when the reply has ended.
    pub struct RelayRequestParams {
        pub request: u32,
        pub model: String,
        pub messages: Vec<RelayMessage>,
        pub tools: Vec<RelayTool>,
    }

    pub struct RelayMessage {
        pub role: RelayRole,
        pub parts: Vec<RelayPart>,
    }

    #[derive(Copy, Eq)]
    pub enum RelayRole {
        User,
        Assistant,
    }

    #[serde(tag = "kind")]
    pub enum RelayPart {
        Text { text: String },
        Call { id: String, name: String, arguments: serde_json::Value },
        Result { id: String, text: String },
    }

    pub struct RelayTool {
        pub name: String,
        pub description: String,
        pub schema: serde_json::Value,
    }

    pub struct RelayPartParams {
        pub request: u32,
        pub part: RelayPart,
    }

    pub struct RelayCancelParams {
        pub request: u32,
    }
}
