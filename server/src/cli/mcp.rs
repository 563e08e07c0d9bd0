//! `pinion mcp`: signing in to MCP servers that use OAuth.

use pinion_agent::Result;

use super::flags::TurnFlags;
use super::{Exit, output};

#[derive(clap::Subcommand)]
pub enum Mcp {
    /// Sign in to a server in the browser
    Login {
        /// Its name in the config
        server: String,
        /// The client that you registered, for a server that does not register clients by itself
        #[arg(long, value_name = "ID")]
        client_id: Option<String>,
        /// The port on 127.0.0.1 that the browser comes back to; by default any free one
        #[arg(long)]
        port: Option<u16>,
    },
    /// Forget a server's tokens
    Logout {
        /// Its name in the config
        server: String,
    },
}

impl Mcp {
    pub async fn execute(self) -> Result<Exit> {
        let engine = TurnFlags::default().open_engine()?;
        match self {
            Mcp::Login { server, client_id, port } => {
                let sign_in = engine.sign_in_to_mcp(&server, client_id, port.unwrap_or(0)).await?;
                output::progress("Open this address in your browser:");
                output::answer(&sign_in.address);
                sign_in.finish().await?;
                output::progress(&format!("Signed in to {server}."));
            }
            Mcp::Logout { server } => {
                engine.sign_out_of_mcp(&server)?;
                output::progress(&format!("Signed out of {server}."));
            }
        }
        Ok(Exit::Done)
    }
}
