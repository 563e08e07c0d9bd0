//! What each format implements to read its replies.

use serde_json::Value;

use crate::fault::Fault;
use crate::partial_reply::PartialReply;

pub(crate) trait Decoder: Send {
    /// Takes an event that is not an error. Unknown events and fields are ignored.
    fn event(&mut self, event: &Value, partial: &mut PartialReply<'_>) -> Result<(), Fault>;

    /// Takes `[DONE]`, which gateways add to formats that have an end of their own.
    fn done(&mut self, _partial: &mut PartialReply<'_>) {}

    /// Adds what was held back.
    fn finish(&mut self, _partial: &mut PartialReply<'_>) {}
}
