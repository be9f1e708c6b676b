import { checkFormat, refuse } from "./locale.ts";

interface Options {
  style?: string;
  currency?: string;
  notation?: string;
  useGrouping?: boolean;
  minimumIntegerDigits?: number;
  minimumFractionDigits?: number;
  maximumFractionDigits?: number;
}

const KNOWN = [
  "style",
  "currency",
  "notation",
  "useGrouping",
  "minimumIntegerDigits",
  "minimumFractionDigits",
  "maximumFractionDigits",
];
const CURRENCIES: Record<string, string> = { USD: "$", EUR: "€", GBP: "£" };
const COMPACT_SUFFIXES = ["", "K", "M", "B", "T"];

/** The digits of a magnitude times 10 ** `shift`, rounded half up to a whole number. */
function scaled(magnitude: number | bigint, shift: number): string {
  // From the shortest decimal form, so that 1.005 rounds as it reads.
  const [mantissa = "", exponent = 0] = String(magnitude).split("e");
  const [whole = "", fraction = ""] = mantissa.split(".");
  const power = shift + Number(exponent) - fraction.length;
  const [digits, unit] = [BigInt(whole + fraction), 10n ** BigInt(Math.abs(power))];
  return String(power >= 0 ? digits * unit : (digits + unit / 2n) / unit);
}

function decimal(magnitude: number | bigint, shift: number, least: number, most: number, options: Options): string {
  const digits = scaled(magnitude, shift + most).padStart(most + (options.minimumIntegerDigits ?? 1), "0");
  const whole = digits.slice(0, digits.length - most);
  const fraction = digits.slice(whole.length).replace(/0+$/, "").padEnd(least, "0");
  return (
    (options.useGrouping === false ? whole : whole.replace(/\B(?=(\d{3})+$)/g, ",")) + (fraction && `.${fraction}`)
  );
}

function compact(magnitude: number | bigint, options: Options): string {
  const { minimumFractionDigits: least = 0, maximumFractionDigits: most } = options;
  for (let step = 0; ; step++) {
    const size = Number(magnitude) / 1000 ** step;
    const twoDigits = size >= 10 || size === 0 ? 0 : 1 - Math.floor(Math.log10(size));
    const text = decimal(magnitude, -3 * step, least, most ?? Math.max(least, twoDigits), { useGrouping: false });
    if (Number(text) < 1000 || step === COMPACT_SUFFIXES.length - 1) return text + COMPACT_SUFFIXES[step];
  }
}

export function formatNumber(boxed: number | bigint, locales?: unknown, options: Options = {}): string {
  checkFormat(locales, options, KNOWN);
  const { style = "decimal", currency = "", notation = "standard" } = options;
  const symbol = style === "currency" ? CURRENCIES[currency.toUpperCase()] : "";
  if (symbol === undefined) throw refuse(`the currency ${currency}`);
  if (!/^(standard|compact)$/.test(notation)) throw refuse(`the notation ${notation}`);

  const [usualLeast, usualMost] = style === "currency" ? [2, 2] : [0, style === "percent" ? 0 : 3];
  const least = options.minimumFractionDigits ?? Math.min(usualLeast, options.maximumFractionDigits ?? usualLeast);
  const most = options.maximumFractionDigits ?? Math.max(least, usualMost);
  if (least > most) throw new RangeError("maximumFractionDigits value is out of range.");

  const value = boxed.valueOf();
  const magnitude = value < 0 ? -value : value;
  let text = Number.isNaN(value) ? "NaN" : "∞";
  if (typeof value === "bigint" || Number.isFinite(value)) {
    text =
      notation === "compact"
        ? compact(magnitude, options)
        : decimal(magnitude, style === "percent" ? 2 : 0, least, most, options);
  }
  return (value < 0 || Object.is(value, -0) ? "-" : "") + symbol + text + (style === "percent" ? "%" : "");
}
