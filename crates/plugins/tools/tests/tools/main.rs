#![cfg(test)]

mod against_pi;
mod bash;
mod changes;
mod fixture;
mod images;
mod reading;
mod searching;
mod secrets;
