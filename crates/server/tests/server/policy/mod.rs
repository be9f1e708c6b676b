//! Budgets, skills and actions, in processes that can be killed.

mod actions;
mod budgets;
mod errands;
mod skills;
mod team;
