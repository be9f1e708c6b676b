// Numbers and times, as people read them.

const CENTS = new Intl.NumberFormat("en-US", { style: "currency", currency: "USD" });
const FRACTIONS = new Intl.NumberFormat("en-US", { style: "currency", currency: "USD", maximumFractionDigits: 4 });
const COUNT = new Intl.NumberFormat("en-US");
const MOMENT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

export function dollars(amount: number): string {
  if (amount > 0 && amount < 0.0001) return "<$0.0001";
  return (amount < 0.1 ? FRACTIONS : CENTS).format(amount);
}

export const count = (number: number): string => COUNT.format(number);

export const counted = (number: number, noun: string): string => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

export const moment = (time: string | number): string => MOMENT.format(new Date(time));

export function duration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  if (ms < 60_000) return `${(ms / 1000).toFixed(1)} s`;
  return `${Math.floor(ms / 60_000)} min ${Math.floor(ms / 1000) % 60} s`;
}

export function ago(time: string | number): string {
  const minutes = Math.floor((Date.now() - new Date(time).getTime()) / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  return minutes < 24 * 60 ? `${Math.floor(minutes / 60)} h ago` : `${counted(Math.floor(minutes / 1440), "day")} ago`;
}

export const capitalised = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

/** The API's messages are clauses. One that starts with a name or a path keeps its case. */
export function sentence(clause: string): string {
  const text = /^[a-z]+ /.test(clause) ? capitalised(clause) : clause;
  return /[.?!…]$/.test(text) ? text : `${text}.`;
}
