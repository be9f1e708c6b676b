use super::report::{At, Flow, GO_ON, Report};
use crate::json::number_text;
use crate::node::{Bounds, NumberRules, StringRules};

pub(super) fn check_string(rules: &StringRules, text: &str, report: &mut Report) -> Flow {
    check_count(&rules.length, || text.chars().count(), "characters", report)?;
    if let Some(pattern) = &rules.pattern {
        report.require(pattern.matches(text), At::Here, format_args!("expected to match {}", pattern.source))?;
    }
    let Some(format) = rules.format else { return GO_ON };
    report.require((format.accepts)(text), At::Here, format_args!("expected format {}", format.name))
}

pub(super) fn check_number(rules: &NumberRules, number: f64, report: &mut Report) -> Flow {
    let broken = [
        (">=", rules.inclusive.min.filter(|min| number < *min)),
        ("<=", rules.inclusive.max.filter(|max| number > *max)),
        (">", rules.exclusive.min.filter(|min| number <= *min)),
        ("<", rules.exclusive.max.filter(|max| number >= *max)),
        ("a multiple of", rules.multiple_of.filter(|step| !is_multiple(number, *step))),
    ];
    broken.into_iter().try_for_each(|(relation, bound)| match bound {
        Some(bound) => report.fail(At::Here, format_args!("expected {relation} {}", number_text(bound))),
        None => GO_ON,
    })
}

pub(super) fn check_count(bounds: &Bounds, count: impl Fn() -> usize, unit: &str, report: &mut Report) -> Flow {
    if let Some(min) = bounds.min.filter(|min| (count() as f64) < *min) {
        report.fail(At::Here, format_args!("expected at least {min} {unit}"))?;
    }
    let Some(max) = bounds.max.filter(|max| count() as f64 > *max) else { return GO_ON };
    report.fail(At::Here, format_args!("expected at most {max} {unit}"))
}

/// Goes by the decimal digits where binary division is inexact: 0.3 is a multiple of 0.1.
fn is_multiple(number: f64, step: f64) -> bool {
    let by_digits = || {
        let ((digits, exponent), (step_digits, step_exponent)) = (decimal(number)?, decimal(step)?);
        let mut remainder = digits.checked_rem(step_digits)?;
        for _ in step_exponent..exponent {
            remainder = remainder * 10 % step_digits;
        }
        Some(remainder == 0 && exponent >= step_exponent)
    };
    (number / step).fract() == 0.0 || by_digits().unwrap_or(false)
}

/// The shortest digits and the power of ten that make up a number's magnitude.
fn decimal(number: f64) -> Option<(u64, i32)> {
    let text = format!("{:e}", number.abs());
    let (mantissa, exponent) = text.split_once('e')?;
    let digits = mantissa.replace('.', "");
    Some((digits.parse().ok()?, exponent.parse::<i32>().ok()? + 1 - digits.len() as i32))
}
