//! A scripted model server for tests and benchmarks.
