//! The statistics of riata.
