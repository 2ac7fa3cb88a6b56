// Numbers, times and codes, as people read them.

const NUMBER = new Intl.NumberFormat("en");
const PERCENT = new Intl.NumberFormat("en", {
  style: "percent",
  maximumFractionDigits: 1,
  roundingMode: "floor",
});
const TIME = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export const number = (value) => NUMBER.format(value);

/** Rounded down, so that 100% means all. */
export const percent = (share) => PERCENT.format(share);

export const count = (value, one, many = `${one}s`) =>
  `${number(value)} ${value === 1 ? one : many}`;

export function time(stamp) {
  const date = new Date(stamp);
  return Number.isNaN(date.getTime()) ? stamp : TIME.format(date);
}

/** `DOMAIN_OWNER` and `domain-owner` both read "domain owner". */
export const words = (code) => code.toLowerCase().replace(/[_-]+/g, " ");

export const sentence = (code) => words(code).replace(/^./, (first) => first.toUpperCase());

export const place = ({ file, line }) => file && (line ? `${file}:${line}` : file);
