#![cfg(test)]

mod against_pi;
mod limits;
mod mutations;
