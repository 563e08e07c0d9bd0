//! A conversation as Markdown.

use pinion_protocol::{ItemBody, ToolState};

use super::Conversation;
use crate::fence;

impl Conversation {
    pub fn export(&self) -> String {
        let mut sections = vec![format!("# {}", self.status().title)];
        let mut agent_speaks = false;
        for item in self.read(|transcript| transcript.items.clone()) {
            let from_agent = !matches!(item.body, ItemBody::User(_));
            if from_agent && !agent_speaks {
                sections.push("## Pinion".into());
            }
            agent_speaks = from_agent;
            match item.body {
                ItemBody::User(user) => sections.extend(["## You".into(), user.text]),
                ItemBody::Assistant(reply) => sections.push(reply.text),
                ItemBody::Tool(tool) => {
                    let state = if tool.state == ToolState::Done {
                        String::new()
                    } else {
                        format!(" ({:?})", tool.state)
                    };
                    sections
                        .push(fence::wrap(&format!("{} {}{state}", tool.name, tool.title), "text"));
                    sections.extend(tool.diff.map(|diff| fence::wrap(&diff, "diff")));
                }
                ItemBody::Notice(notice) => {
                    sections.push(format!("> {}", notice.text.replace('\n', "\n> ")))
                }
                ItemBody::TurnEnd(_) => {}
            }
        }
        sections.retain(|section| !section.trim().is_empty());
        sections.join("\n\n") + "\n"
    }
}
