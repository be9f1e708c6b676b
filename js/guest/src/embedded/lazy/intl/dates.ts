// Dates and times in American English, in the local zone or in UTC.

import { checkFormat, refuse } from "./locale.ts";

type Options = Record<string, string | boolean | undefined>;

const DATE_FIELDS = ["weekday", "year", "month", "day"];
const TIME_FIELDS = ["hour", "minute", "second"];
const KNOWN = [...DATE_FIELDS, ...TIME_FIELDS, "dateStyle", "timeStyle", "hour12", "hourCycle", "timeZone"];
const MONTHS = "January February March April May June July August September October November December".split(" ");
const WEEKDAYS = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday".split(" ");

const DATE = { year: "numeric", month: "numeric", day: "numeric" };
const TIME = { hour: "numeric", minute: "numeric", second: "numeric" };
const STYLES: Record<string, Record<string, Options>> = {
  dateStyle: {
    full: { ...DATE, month: "long", weekday: "long" },
    long: { ...DATE, month: "long" },
    medium: { ...DATE, month: "short" },
    short: { ...DATE, year: "2-digit" },
  },
  timeStyle: { medium: TIME, short: { ...TIME, second: undefined } },
};

const number = (value: number, width: unknown) =>
  width && (width === "2-digit" ? String(value % 100).padStart(2, "0") : String(value));
const word = (name = "", width: unknown) =>
  width && name.slice(0, width === "long" ? undefined : width === "short" ? 3 : 1);
const join = (separator: string, ...parts: unknown[]) => parts.filter(Boolean).join(separator);

/** `clock` shows the wanted zone's time as UTC. */
function datePart(clock: Date, options: Options): string {
  const weekday = word(WEEKDAYS[clock.getUTCDay()], options.weekday);
  const [year, day] = [number(clock.getUTCFullYear(), options.year), number(clock.getUTCDate(), options.day)];
  if (!options.month) return join(" ", year, day, weekday);
  if (options.month === "numeric" || options.month === "2-digit") {
    return join(", ", weekday, join("/", number(clock.getUTCMonth() + 1, options.month), day, year));
  }
  const month = word(MONTHS[clock.getUTCMonth()], options.month);
  return day ? join(", ", weekday, `${month} ${day}`, year) : join(" ", month, year, weekday);
}

function timePart(clock: Date, { hour, minute, second, hour12, hourCycle = "h12" }: Options): string {
  const hours = clock.getUTCHours();
  const isTwelve = hour12 ?? hourCycle === "h12";
  const shown = isTwelve ? number(hours % 12 || 12, hour) : number(hours, hour && "2-digit");
  const padded = [hour, minute, second].filter(Boolean).length > 1 ? "2-digit" : "numeric";
  const time = join(
    ":",
    shown,
    number(clock.getUTCMinutes(), minute && padded),
    number(clock.getUTCSeconds(), second && padded),
  );
  return hour && isTwelve ? `${time} ${hours < 12 ? "AM" : "PM"}` : time;
}

/** `defaults` apply unless the options name one of the `fields`. */
function formatter(fields: string[], defaults: Options) {
  return (date: Date, locales?: unknown, given: Options = {}): string => {
    checkFormat(locales, given, KNOWN);
    if (Number.isNaN(date.getTime())) return "Invalid Date";
    if (given.timeZone && !/^(Etc\/)?(UTC|GMT)$/i.test(`${given.timeZone}`))
      throw refuse(`the time zone ${given.timeZone}`);
    const styles = Object.entries(STYLES)
      .filter(([name]) => given[name])
      .map(([name, forms]) => {
        const style = forms[`${given[name]}`];
        if (!style) throw refuse(`the ${name} ${given[name]}`);
        return style;
      });
    const isPlain = styles.length === 0 && !fields.some((field) => given[field]);
    const options: Options = Object.assign({}, given, isPlain && defaults, ...styles);
    const clock = new Date(date.getTime() - (given.timeZone ? 0 : date.getTimezoneOffset() * 60_000));
    const isWeekdayAlone = !options.year && !options.month && !options.day;
    const separator = options.month === "long" ? " at " : isWeekdayAlone ? " " : ", ";
    return join(separator, datePart(clock, options), timePart(clock, options));
  };
}

export const formatDate = formatter(DATE_FIELDS, DATE);
export const formatTime = formatter(TIME_FIELDS, TIME);
export const formatDateAndTime = formatter([...DATE_FIELDS, ...TIME_FIELDS], { ...DATE, ...TIME });
