//! Budgets, skills and actions, in processes that can be killed.

mod actions;
mod budgets;
mod skills;
mod team;
