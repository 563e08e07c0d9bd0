//! The types that Pinion's core and its front ends exchange.
