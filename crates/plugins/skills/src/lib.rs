//! Skills from `SKILL.md` files.
