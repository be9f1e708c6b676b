//! Coerces and validates tool arguments as Pi does.
