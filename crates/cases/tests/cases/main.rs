//! Cases, on nodes in this process.

mod background;
mod life_cycle;
mod listeners;
mod races;
mod rules;
mod service_levels;
mod support;
mod waits;
mod work;
