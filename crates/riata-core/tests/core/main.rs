//! Tests of the public interface, in one binary so that it links once.

mod calibration;
mod collinearity;
mod contest;
mod cross_validation;
mod exact_posterior;
mod glm_fits;
mod glm_paths;
mod inference;
mod input;
mod laplace_posterior;
mod lars;
mod least_squares;
mod modes;
mod penalised;
mod polya_gamma;
mod priors;
mod residuals;
mod samplers;
mod separation;
mod separation_exact;
mod solvers;
mod stability;
mod support;
mod survey;
