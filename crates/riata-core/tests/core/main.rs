//! Tests of the public interface, in one binary so that it links once.

mod cross_validation;
mod input;
mod penalised;
mod support;
