#![cfg(test)]

mod incoming;
mod send_file;
