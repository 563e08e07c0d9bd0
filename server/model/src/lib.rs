//! One message model over every provider's wire format.
