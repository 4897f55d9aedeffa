//! The broker sources, against real brokers and stand-ins. A real one starts slowly, so each has one
//! test, which is a row of named steps.

mod activemq;
mod listener;
mod mending;
mod mq;
mod rabbitmq;
mod stomp;
