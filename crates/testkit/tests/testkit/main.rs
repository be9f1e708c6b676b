#![cfg(test)]

mod pi;
mod rules;
